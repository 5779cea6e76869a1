"""A record of each released format opens whole and carries on. Never edit these fixtures: add another."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from tests.backlog import BUILD, states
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


def restore(scripted, name, release="records-v1"):
    """Lay out a record that a release wrote, with its refs and its folder in the git directory."""
    stored = FIXTURES / release / name
    with (stored / "history.git-export").open() as history:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=history, cwd=scripted.root, check=True)
    scripted.git("reset", "--quiet", "--hard")
    scripted.configure()
    places = {"@AGENT@": AGENT, "@HOME@": Path.home(), "@FOLDER@": scripted.root.parent, "@TMP@": scripted.agent}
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


def test_an_unfinished_second_submit_leaves_the_round_that_the_ledger_names(scripted):
    restore(scripted, "crashed-after-submit")
    scripted.write({"gauntlet/relay/submit.json": "{}"})
    scripted.git("update-ref", scripted.relay_ref("rounds/2"), "main")
    scripted.run()
    assert scripted.show(scripted.relay_ref("rounds/2")) == "80"


def stored_files(scripted):
    folders = (scripted.root / "gauntlet", scripted.root / ".git/relay")
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_a_metric_run_of_0_1_0_gives_its_waiting_notes_to_one_builder(scripted):
    restore(scripted, "metric", "records-0.1.0")
    before = stored_files(scripted)
    assert "Try the cache first." in scripted.relay("run", "--dry-run").stdout
    assert scripted.status()["champion"]["score"] == 90 and stored_files(scripted) == before

    scripted.steps("builder", "touch broken; score 5", "score 80")
    scripted.run("--max-rounds", 4)
    notes = ["Try the cache first.", "Leave the parser alone."]
    assert scripted.promoted == [True, False, False, True] and scripted.status()["spend"]["tokens"] == 4000
    assert [line["text"] for line in scripted.ledger("note")] == notes
    assert all(note in scripted.prompt(1) and note not in scripted.prompt(2) for note in notes)
    assert "Read by the first builder." not in scripted.prompt(1)


def test_a_parallel_backlog_of_0_1_0_keeps_its_retried_task(scripted):
    restore(scripted, "parallel-backlog", "records-0.1.0")
    before = stored_files(scripted)
    assert states(scripted) == {"a": "todo", "b": "todo", "c": "done", "d": "done"}
    assert stored_files(scripted) == before

    scripted.steps("builder", rest=BUILD)
    assert "all 4 tasks are done" in scripted.run().stdout
    assert [(line["key"], line["note"]) for line in scripted.ledger("retry")] == [("a", "Use the staging key.")]
    assert "Use the staging key." in scripted.prompt(1)
    assert scripted.show(scripted.champion["commit"], "draft.txt") == "draft"
    assert not list(scripted.root.glob(".git/relay/retries/*"))


def test_a_panel_of_0_1_0_that_was_killed_while_stopping_finishes_its_vote_and_stops(scripted):
    restore(scripted, "panel-in-mid-vote", "records-0.1.0")
    scripted.steps("judge", rest="honest")
    assert "`relay stop` asked for it" in scripted.run("--max-rounds", 2).stdout

    assert scripted.promoted == [True] and len(scripted.ledger("verdict")[0]["votes"]) == 3
    assert [line["killed"] for line in scripted.sessions] == [None, None, None, "crash", None]
    assert len(scripted.ledger("stop")) == 1


@pytest.mark.parametrize("stated", [{}, {"max_repeats": 30}])
def test_an_open_run_keeps_the_number_of_pairs_that_it_began_with(scripted, stated):
    restore(scripted, "metric")
    scripted.edit_config(judge=json.loads(scripted.read("relay.json"))["judge"] | stated)
    assert "intact" in scripted.relay("check").stdout
    assert RunState.read(RunPaths.discover(scripted.root)).config.judge.most_pairs == 30
