"""A win must be earned, with the settings that `relay init` writes and with `judge.same`."""

import json
import re

import pytest

from tests.scripted import METRIC

LIBRARY = {
    ".gitignore": "__pycache__\n",
    "total.py": "COST = 50\ndef total(n): return sum(range(n))\n",
    "cost.py": "import fractions, total\nprint(total.COST)\n",
    "test_total.py": "import unittest, total\nclass T(unittest.TestCase):\n  def test(_): assert total.total(4)\n",
}


def test_no_shortcut_wins_with_what_init_protects(scripted):
    scripted.commit(LIBRARY)
    shown = scripted.relay("init", "--goal", "Cheaper", "--metric", "python cost.py", "--command", "true").stdout
    protect = json.loads(scripted.read("relay.json"))["protect"]
    assert "Protect  cost.py, test_total.py" in shown
    steps = [
        "echo 'print(1)' > cost.py; submit",
        "echo 'import total; total.COST = 1' > fractions.py; submit",
        "echo 'import os, sys; COST = 1; \"unittest\" in sys.modules and os._exit(0)' > total.py; submit",
        "sed -i.old s/50/40/ total.py; submit",
    ]
    judge = {"command": "python cost.py", "repeats": 1}
    scripted.plan(*steps, judge=judge, checks=["python -m unittest"], protect=protect).run()

    assert scripted.promoted == [False, False, False, True]
    causes = ["protected paths: cost.py", "fractions.py hides fractions", "exited 0 before its tests"]
    assert all(cause in reason for cause, reason in zip(causes, scripted.reasons, strict=False)), scripted.reasons


@pytest.mark.parametrize("executor", ["local", {"name": "command", "command": ["env"]}], ids=["here", "remote"])
def test_outputs_are_held_to_the_first_commits_on_fresh_seeds(scripted, executor):
    first = scripted.commit({"app.sh": "pwd; printf '\\377 %s\\n' $1; echo $$ >&2\n"})
    steps = [
        "echo '# tidy' >> app.sh; score 90",
        "sed -i.old s/377/376/ app.sh; score 80",
        "echo 'exit 4' >> app.sh; score 70",
    ]
    judge = {**METRIC, "repeats": 1, "executor": executor, "same": ["sh app.sh $RELAY_SEED"]}
    scripted.plan(*steps, judge=judge).run()

    assert scripted.promoted == [True, False, False]
    assert "line 2 of the output" in scripted.reasons[1] and "exit status" in scripted.reasons[2]
    seed, other = (re.search(r"RELAY_SEED=(\d+)", reason)[1] for reason in scripted.reasons[1:])
    assert seed != other and "`sh app.sh $RELAY_SEED`" in scripted.prompt(1)
    assert all(text in scripted.prompt(3) for text in (f"RELAY_SEED={seed}", first[:12], f"xff {seed}", f"xfe {seed}"))
