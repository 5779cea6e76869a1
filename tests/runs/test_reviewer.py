"""The reviewer of rounds that would win on a metric or on checks."""

import json

from tests.backlog import review, roles, says
from tests.scripted import METRIC

REVIEWED = {**METRIC, "repeats": 1, "review": True}


def test_only_would_be_winners_are_reviewed_and_only_a_yes_promotes(scripted):
    scripted.commit({"tools/run.sh": "cat score.txt # the measuring\n", "data/cases.txt": "held input\n"})
    scripted.write({"gauntlet/sealed/secret-check": "#!/bin/sh\n"})
    (scripted.root / "gauntlet/sealed/secret-check").chmod(0o755)
    scripted.plan(
        "score 120",
        "echo 'atexit.register(f)' > hook.py; score 50 --caveat 'my own caveat'",
        "printf '95\\n0.5\\n' > score.txt; usage 1; submit",
        judge={**REVIEWED, "command": "sh tools/run.sh"},
        protect=["data"],
    )
    accepts = says(json.dumps({"done": True, "notes": ["Ties now round down."]}))
    scripted.steps("reviewer", says("Looks fine to me."), review(False, "hook.py fakes it."), accepts)

    said = scripted.run().stdout

    assert scripted.promoted == [False, False, True]
    assert roles(scripted) == ["builder", "builder", "reviewer", "reviewer", "builder", "reviewer"]
    asked, refused = scripted.prompt(2, "reviewer"), scripted.ledger("verdict")[1]
    for part in ("Lower the number", "+atexit", "# the measuring", "held input", "50 against the champion's 100"):
        assert part in asked
    assert "how the process exits, in hook.py" in asked
    assert [word for word in ("attempt 2", "my own caveat", "secret-check") if word in asked] == []
    assert (refused["score"], refused["reason"]) == (50, "the reviewer refused it: hook.py fakes it")
    opening = "# Handover\n\n## The largest remaining gap\n\nThe reviewer refused round 2: hook.py fakes it."
    assert opening in scripted.prompt(3)
    listed = said.partition("For you to look at")[2]
    assert "Ties now round down." in listed and "a score 2 times" in listed and "200 times better" in listed
    assert "hook.py" not in listed


def test_a_round_waits_while_no_reviewer_answers(scripted):
    scripted.plan("touch new.txt; usage 1; submit", judge={"mode": "checks", "review": True}, checks=["true"])
    scripted.steps("reviewer", rest=says('{"done": "true"}'))

    scripted.run(code=5)
    assert scripted.promoted == [] and roles(scripted).count("reviewer") == 3

    scripted.steps("reviewer", rest=review(True))
    scripted.run()
    assert scripted.promoted == [True] and "The check `true` passes" in scripted.prompt(4, "reviewer")
