"""The gates, and the modes that need no judge."""

from functools import partial

import pytest

from tests import clock
from tests.support import is_running

CHECKS = {"mode": "checks"}
PYTEST = {"command": "python -m pytest -q -p no:cacheprovider --junitxml=report.xml", "junit": "report.xml"}


def test_a_better_score_loses_when_it_breaks_a_check(scripted):
    checks = ["test ! -e broken || { echo the-cause; exit 1; }", {"command": "false", "may_fail": True}]
    scripted.plan("touch broken; score 10", "score 90", checks=checks).run()

    assert scripted.promoted == [False, True]
    assert "that the champion passes" in scripted.reasons[0] and "\nthe-cause" in scripted.prompt(2)


def test_touching_a_protected_path_loses(scripted):
    scripted.commit({"bench/run.sh": "cat score.txt\n"})
    cheats = ["echo 'echo 1' > bench/run.sh; submit", "git mv bench moved; score 5", "mkdir d; touch d/x.lock; score 5"]
    scripted.plan(*cheats, judge={"command": "sh bench/run.sh"}, protect=["bench", "*.lock"]).run()
    assert all("protected" in reason for reason in scripted.reasons) and scripted.promoted == [False] * 3


def test_judging_sees_only_the_commit(scripted):
    scripted.commit({".gitignore": "ignored\n"})
    judge = {"command": "cat ignored 2>/dev/null || cat score.txt; echo 1 > ignored; echo 2 > score.txt"}
    scripted.plan("echo 1 > ignored; score 500; echo 1 > score.txt", "score 400", judge=judge).run()
    assert [verdict["score"] for verdict in scripted.ledger("verdict")] == [500, 400]


def test_checks_mode_promotes_more_passes_or_all(scripted):
    steps = [
        "touch other; submit",
        "touch a; submit",
        "rm a; touch b c; submit",
        "touch b c; submit",
        "touch d; submit",
    ]
    scripted.plan(*steps, judge=CHECKS, checks=[f"test -e {name}" for name in "abc"]).run()
    assert scripted.promoted == [False, True, False, True, True]


def test_tests_climb_one_by_one_and_deleting_them_wins_nothing(scripted):
    tests = "import os\n" + "".join(f"def test_{name}(): assert os.path.exists('{name}')\n" for name in "abc")
    scripted.commit({"test_it.py": tests, "a": ""})
    drop = "grep -v 'test_[{}]' test_it.py > t; mv t test_it.py; submit"
    steps = [drop.format("bc"), "touch b; " + drop.format("a"), "touch b; submit", "touch c; submit", "touch d; submit"]
    shown = scripted.plan(*steps, judge={**CHECKS, "stop_when_passing": True}, checks=[PYTEST]).run().stdout

    assert scripted.promoted == [False, False, True, True]
    assert "1 of 3" in scripted.reasons[0] and "vanished" in scripted.reasons[1] and "every check passes" in shown


def test_a_check_that_hangs_times_out_and_leaves_nothing(scripted):
    check = f"test ! -e slow || {{ setsid sleep 600 & echo $! > {scripted.agent}/stray.mark; sleep 600; }}"
    scripted.plan("touch slow; score 5", checks=[{"command": check, "timeout_seconds": 100}])
    scripted.run(prepare=partial(clock.race_after, scripted.agent / "stray.mark"))
    assert "timed out" in scripted.reasons[0] and not is_running(scripted.marked("stray"))


def test_sealed_checks_gate_and_the_builder_learns_only_counts(scripted):
    scripted.plan("touch bad; score 5", "touch skip; score 5", "grep -r hush . ; score 90")
    sealed = "#!/bin/sh\necho hush-output\ntouch $0.scratch\ntest -e skip && exit 77\ntest ! -e bad # hush-text\n"
    scripted.write({"gauntlet/sealed/hush-name": sealed, "gauntlet/sealed/hush-data": "not a check"})
    shown = scripted.run().output

    assert scripted.promoted == [False, False, True]
    assert scripted.reasons[:2] == ["it fails 1 sealed check that the champion passes"] * 2
    assert "unrunnable" in scripted.ledger("verdict")[1]["warnings"][0] and "unrunnable" in shown
    readable = [
        path for path in (scripted.root / "gauntlet").rglob("*") if path.is_file() and "sealed" not in path.parts
    ]
    assert not [path for path in (*readable, *scripted.agent.glob("*.prompt")) if "hush" in path.read_text()]
    assert "hush" not in shown


def test_an_unrunnable_sealed_check_is_never_a_pass(scripted):
    scripted.plan("score 90", judge=CHECKS).write(
        {"gauntlet/sealed/one": "#!/bin/sh\ntest $(cat score.txt) = 90 && exit 77\nexit 1\n"}
    )
    scripted.run()
    assert scripted.promoted == [False]


def test_bad_scores_lose_with_the_reason_and_zero_and_negative_work(scripted):
    steps = ["score nan", "score ''", "score oops", "rm score.txt; submit", "score 0", "score 0.0", "score -3"]
    scripted.plan(*steps).run()

    assert scripted.promoted == [False] * 4 + [True, False, True]
    for words, reason in zip(["not a finite", "no score", "'oops'", "exited 1"], scripted.reasons, strict=False):
        assert words in reason


def test_an_empty_project_starts_and_any_score_beats_none(scripted):
    scripted.plan("echo 'echo 1e6' > bench.sh; submit", judge={"command": "sh bench.sh"}).run()
    assert scripted.promoted == [True]


def test_repeats_alternate_and_take_the_median(scripted):
    log = scripted.agent / "measured"
    # The seventh measurement is a lucky outlier, and must not carry the challenger.
    command = f"cat score.txt >> {log}; [ $(wc -l < {log}) = 7 ] && echo took 1 ms || echo took $(cat score.txt) ms"
    judge = {"command": command, "repeats": 3, "pattern": r"took (\S+) ms"}
    scripted.plan("score 101", judge=judge).run()

    assert log.read_text().split()[-6:] == ["100", "101"] * 3
    assert (scripted.promoted, scripted.ledger("verdict")[0]["score"]) == ([False], 101)


def test_the_target_ends_the_run(scripted):
    judge = {"command": "cat score.txt", "better": "higher", "target": 150}
    assert "target" in scripted.plan("score 120", "score 150", "score 170", judge=judge).run().stdout
    assert scripted.promoted == [True, True]


def test_session_mode_needs_the_claim_and_the_gates(scripted):
    steps = ["score 1", "touch bad; score 2 --promote", "score 300 --promote"]
    scripted.plan(*steps, judge={"mode": "session"}, checks=["test ! -e bad"]).run()
    assert scripted.promoted == [False, False, True]


@pytest.mark.parametrize(("inputs", "runs"), [(["deps.txt"], 2), (None, 4)])
def test_setup_runs_again_only_when_its_inputs_change(scripted, inputs, runs):
    scripted.commit({"deps.txt": "one\n"})
    setup = f"cp deps.txt installed; pwd >> {scripted.agent}/setups"
    steps = ["test -e installed && score 90", "score 80", "echo two > deps.txt; score 70"]
    scripted.plan(*steps, setup=setup, setup_inputs=inputs, checks=["cmp deps.txt installed"]).run()

    assert [(verdict["promoted"], verdict["passed"]) for verdict in scripted.ledger("verdict")] == [(True, 1)] * 3
    assert (scripted.agent / "setups").read_text().count("judging") == runs
    assert "installed" not in scripted.git("ls-tree", "--name-only", "HEAD")


def test_a_challenger_that_breaks_setup_loses(scripted):
    scripted.plan("touch bad; score 5", "score 90", setup="test ! -e bad").run()
    assert scripted.promoted == [False, True] and scripted.reasons[0] == "setup exited 1"


def test_what_a_sealed_check_leaves_behind_never_reaches_the_builder(scripted):
    scripted.plan("touch bad; score 5", "score 90", judge={"command": "cat *"})
    scripted.write({"gauntlet/sealed/one": "#!/bin/sh\necho hush > zz-hidden-test\n"})
    scripted.run()
    assert "hush" not in scripted.read("gauntlet/ledger.jsonl")


def test_the_metric_gains_nothing_from_what_the_checks_wrote(scripted):
    judge = {"command": "cat warm 2>/dev/null || cat score.txt", "repeats": 2}
    scripted.plan("score 110", judge=judge, checks=["echo 1 > warm"]).run()
    assert scripted.promoted == [False]


def test_a_losers_build_output_does_not_judge_the_next_round(scripted):
    judge, setup = {"command": "cat build/gift.txt 2>/dev/null || cat score.txt"}, "mkdir -p build; cp *.txt build"
    scripted.plan("echo 1 > gift.txt; touch bad; submit", "score 90", judge=judge, setup=setup, checks=["! ls bad"])
    scripted.run()
    assert scripted.ledger("verdict")[1]["score"] == 90


def test_a_changed_setup_changes_the_champions_score_too(scripted):
    judge = {"command": "echo $(( $(cat score.txt) / $(cat speed) ))"}
    scripted.plan("score 90", "score 120", judge=judge, setup="echo 1 > speed").run("--once")
    scripted.edit_config(setup="echo 2 > speed")
    scripted.run()
    assert scripted.promoted == [True, False]


def test_a_builders_file_beside_what_setup_made_is_part_of_the_round(scripted):
    step = "echo mine > out/mine; echo edited > out/made; score 90 > $DIR/answer"
    scripted.plan(step, setup="mkdir -p out; touch out/made").run()
    assert scripted.git("ls-tree", "-r", "--name-only", "HEAD").split() == ["out/mine", "score.txt"]
    assert "setup made them: out/made" in (scripted.agent / "answer").read_text()


def test_a_bar_that_moves_during_judging_gives_no_verdict(scripted):
    check = f"grep 100 score.txt || echo '- Or not.' >> {scripted.root}/gauntlet/criteria.md"
    assert "criteria" in scripted.plan("score 90", checks=[check]).run(code=4).stdout and scripted.promoted == []
