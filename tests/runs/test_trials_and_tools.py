"""What a builder is lent: `relay round try` and $RELAY_TOOLS."""

import pytest

from relay.supervisor.ratchet.builder import tools
from tests import backlog
from tests.scripted import METRIC


def test_a_trial_on_this_machine_meets_the_gates_and_the_metric_but_nothing_hidden(scripted):
    seen = f"cat score.txt >> {scripted.agent}/hidden"
    scripted.commit({"bench.txt": "kept\n"})
    scripted.write({"gauntlet/sealed/check": f"#!/bin/sh\n{seen}\n"})
    (scripted.root / "gauntlet/sealed/check").chmod(0o755)
    judge = {**METRIC, "constraints": [{"name": "held out", "command": f"{seen}; echo 1", "hidden": True}]}
    steps = [
        "echo 95 | tee score.txt > bench.txt; relay round try > $DIR/protected; git checkout bench.txt",
        "relay round try > $DIR/better; score 90",
    ]

    scripted.plan("; ".join(steps), judge=judge, checks=["true"], protect=["bench.txt"]).run()

    protected, better, hidden = ((scripted.agent / name).read_text() for name in ("protected", "better", "hidden"))
    assert "It would not win: it touches protected paths: bench.txt" in protected
    assert "`true` passed.\nSo far it would win: it scores 95 against the champion's 100" in better
    assert "90" in hidden and "95" not in hidden
    assert [verdict["score"] for verdict in scripted.ledger("verdict")] == [90]


def test_a_trial_runs_the_tasks_proof(scripted):
    backlog.plan(scripted, backlog.item("a"), f"touch other; relay round try > $DIR/tried; {backlog.BUILD}").run()

    assert "It would not win: its Verify fails" in (scripted.agent / "tried").read_text()


@pytest.mark.parametrize("executor", ["local", {"name": "command", "command": ["env"]}], ids=["here", "elsewhere"])
def test_tools_outlive_a_lost_round_and_stay_out_of_commits(scripted, executor):
    scripted.plan(
        'cd "$RELAY_TOOLS"; echo "echo 70" > fuzz; chmod +x fuzz; touch old; truncate -s 11M big; cd -; score 120',
        'rm "$RELAY_TOOLS/old"; score $("$RELAY_TOOLS/fuzz")',
        executor=executor,
        judge={**METRIC, "repeats": 1, "executor": "local"},
    ).run()

    assert scripted.promoted == [False, True] and "Earlier builders left there: fuzz, old." in scripted.prompt(2)
    assert "did not keep big" in scripted.warnings(1)
    assert "fuzz" not in scripted.git("ls-tree", "-r", scripted.champion["commit"])
    assert [path.name for path in (scripted.root / ".git/relay/tools").iterdir()] == ["fuzz"]


def test_sessions_side_by_side_keep_each_others_tools_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "MAX_BYTES", 100)
    run, copies = tools.RunTools(tmp_path / "kept"), [tmp_path / name for name in "abc"]
    sessions = [tools.SessionTools(copy, *run.pack()) for copy in copies]
    first, second, third = copies
    (first / "one").write_text("x" * 60)
    (first / "link").symlink_to(second / "two")
    (second / "two").write_text("x" * 30)
    (second / "three").write_text("x" * 50)
    (tmp_path / "private").mkdir()
    (tmp_path / "private/key").touch()
    third.rmdir()
    third.symlink_to(tmp_path / "private")

    warnings = [run.take(*session.changes()) for session in sessions]

    assert run.names() == ["one", "two"] and [len(one) for one in warnings] == [0, 1, 0]
