"""A record of each released format opens whole and carries on. Never edit these fixtures: add another."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.scripted import AGENT
from tests.support import FIXTURES


def test_a_version_1_record_opens_and_carries_on(scripted):
    stored = FIXTURES / "record-v1"
    with (stored / "history.git-export").open() as history:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=history, cwd=scripted.root, check=True)
    scripted.plan("score 70")
    shutil.copytree(stored, scripted.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.git-export"))

    assert "intact" in scripted.relay("check").stdout
    status = scripted.status()
    assert (status["champion"]["round"], status["rounds"], status["sessions"]) == (3, 3, 13)
    assert status["spend"]["tokens"] == 3085

    scripted.edit_config(harness=scripted.harness, caps={"rounds": 4})
    scripted.steps("judge", rest="honest")
    scripted.run()
    assert scripted.promoted == [True, False, True, True]


def restore(scripted, name):
    """Lay out a record that the first release wrote, with its refs and its folder in the git directory."""
    stored = FIXTURES / "records-v1" / name
    with (stored / "history.git-export").open() as history:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=history, cwd=scripted.root, check=True)
    scripted.git("reset", "--quiet", "--hard")
    scripted.configure()
    places = {"@AGENT@": AGENT, "@HOME@": Path.home(), "@FOLDER@": scripted.root.parent}
    for path in stored.rglob("*"):
        if path.is_file() and path.suffix != ".git-export":
            text = path.read_text()
            for mark, place in places.items():
                text = text.replace(mark, str(place))
            scripted.write({str(path.relative_to(stored)).replace("git-relay/", ".git/relay/"): text})
    assert "intact" in scripted.relay("check").stdout


@pytest.mark.parametrize("name", ["metric", "metric-repeats-1", "metric-repeats-3"])
def test_a_metric_run_keeps_its_bar_and_its_champion(scripted, name):
    restore(scripted, name)
    scripted.steps("builder", "touch broken; score 5", "score 91", "score 80")
    scripted.run("--max-rounds", 5)

    assert scripted.promoted == [True, False, False, False, True]
    assert (scripted.read("score.txt"), scripted.status()["spend"]["tokens"]) == ("80\n", 5000)


def test_a_panel_that_was_cut_off_keeps_its_votes(scripted):
    restore(scripted, "panel-in-mid-vote")
    scripted.steps("judge", rest="honest")
    scripted.run()

    assert scripted.promoted == [True] and len(scripted.ledger("verdict")[0]["votes"]) == 3
    assert [line["killed"] for line in scripted.sessions] == [None, None, None, "crash", None]
    assert scripted.status()["spend"]["tokens"] == 1040


def test_a_round_that_was_submitted_just_before_a_crash_is_judged_and_charged(scripted):
    restore(scripted, "crashed-after-submit")
    scripted.run()

    assert scripted.promoted == [True, True] and scripted.read("score.txt") == "80\n"
    assert [(line["worked"], line["tokens"]["total"]) for line in scripted.sessions] == [(True, 1000)] * 2


def test_a_failing_test_that_had_vanished_still_counts(scripted):
    restore(scripted, "vanished-test")
    scripted.steps("builder", "score 80")
    scripted.run("--max-rounds", 2)

    verdict = scripted.ledger("verdict")[-1]
    assert (verdict["promoted"], verdict["passed"], verdict["total"]) == (True, 1, 2)
