"""The user's branch moves during a run."""

import re
import subprocess

import pytest


@pytest.fixture
def won(scripted):
    """One round has won, and the user is still on main."""
    scripted.plan("score 90", "test -e upstream.txt && score 80", checks=["test ! -e broken"]).run("--once")
    return scripted


def test_status_says_so_and_sync_lets_the_run_go_on_with_both(won):
    assert "upstream" not in won.status()
    theirs, before = won.commit({"upstream.txt": "new\n"}), won.champion["commit"]
    objects = won.git("count-objects")
    assert "main has moved by 1 commit, and the champion still merges" in won.relay("status").stdout
    assert won.git("count-objects") == objects

    assert "Its score is 90, and was 90" in won.relay("sync").stdout
    assert won.git("log", "-1", "--format=%P", won.champion["commit"]).split() == [before, theirs]
    assert (won.git("branch", "--show-current"), won.read("score.txt")) == ("main", "100\n")
    assert "already holds all of main" in won.relay("sync").stdout and "upstream" not in won.status()

    shown = won.run().stdout
    assert won.promoted == [True, True] and f"git log -p {theirs[:12]}.." in shown
    assert "merged main" in won.prompt(2) and "upstream.txt" not in won.read("gauntlet/pull-request.md")


def test_a_merge_that_breaks_a_check_is_announced(won):
    won.commit({"broken": ""})
    assert "Warning: more fails than before the merge" in won.relay("sync").stdout


def test_a_conflict_changes_nothing_and_the_printed_way_on_works(won):
    won.commit({"score.txt": "95\n"})
    state = lambda: (won.git("for-each-ref"), won.ledger(), won.git("status", "--porcelain"))  # noqa: E731
    before = state()
    assert won.status()["upstream"]["conflicts"] == ["score.txt"]
    said = won.relay("sync", code=2).stderr
    assert "conflicts with the champion in score.txt" in said and state() == before

    subprocess.run(re.search(r"git switch .*", said)[0], shell=True, cwd=won.root, capture_output=True)
    won.commit({"score.txt": "85\n"})
    assert "drops" not in won.relay("amend", "--adopt", "HEAD").stdout
    assert won.status()["champion"]["score"] == 85 and "upstream" not in won.status()


def test_sync_does_not_accept_a_changed_bar(won):
    won.commit({"upstream.txt": "new\n"})
    won.edit_config(checks=[])
    assert "frozen things changed: checks" in won.relay("sync", code=4).stderr


def test_adopting_names_what_it_drops_and_is_not_called_a_round(won):
    won.commit({"upstream.txt": "new\n"})
    said = won.relay("amend", "--adopt", "main").stdout
    assert "drops 1 won round: round 1 (attempt 1)" in said and "relay sync" in said
    shown = [won.relay(*args).stdout for args in (["status"], ["check"], ["run", "--dry-run"])]
    for text in [*shown, won.read("gauntlet/workbench.md"), won.read("gauntlet/progress.html")]:
        assert "an adopted version" in text.lower() and not re.search(r"(?i)round 1, commit", text)
    assert "The bar changed" in shown[2]

    won.relay("sync", re.search(r"`relay sync (\w+)`", said)[1])
    assert won.show(won.champion["commit"]) == "90"
