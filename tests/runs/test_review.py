"""After a run: the pull request, the list of runs and cleaning up."""

import json
import re
from pathlib import Path


def test_a_pull_request_is_written_at_each_stop(scripted):
    won = "usage 1000 0.1; echo 80 > score.txt; ln -s /opt link; relay round submit --summary '<b>halve</b>'"
    scripted.plan("score 500", won).run("--once")
    assert "No round has won." in scripted.read("gauntlet/pull-request.md")
    assert "nothing to propose" in scripted.relay("pr", code=2).stderr

    shown, text = scripted.run().stdout, scripted.read("gauntlet/pull-request.md")
    for part in ("# Lower the number", "Round 2", "` <b>halve</b> `", "| 100 | 80 |", "2k tokens, $0.20", "leads out"):
        assert part in text
    assert "Round 1" not in text and "Warning: link is a link that leads out" in shown.split("Stopped")[1]


def test_archived_runs_are_listed_shown_and_cleaned_but_for_an_unmerged_champion(scripted):
    def run_and_archive(*merge):
        scripted.configure(**json.loads(scripted.read("relay.json")))
        scripted.run()
        branch = scripted.git("branch", "--show-current")
        scripted.git("switch", "main")
        for command in merge:
            scripted.git(*command.format(branch).split())
        scripted.relay("init", "--new", "--goal", "Another goal.")
        return branch.removeprefix("relay/")

    scripted.plan("score 90", "score 80", "score 70", caps={"rounds": 1})
    squashed, unmerged = run_and_archive("merge --squash {}", "commit -m Squashed"), run_and_archive()
    scripted.run("--once")
    rows = json.loads(scripted.relay("runs", "--json").stdout)["runs"]
    assert [row["run"] for row in rows[:2]] == [squashed, unmerged]
    assert [(row["state"], row["rounds"], row["spend"]["usd"]) for row in rows] == [
        *[("archived", 1, 0.1)] * 2,
        ("stopped", 1, 0.1),
    ]
    assert "In all: 3k tokens, $0.30" in scripted.relay("runs").stdout
    assert "score 80" in scripted.relay("status", "--run", unmerged).stdout
    assert "+90" in scripted.relay("show", "--run", squashed).stdout
    assert "3 runs match" in scripted.relay("show", "--run", "-", code=2).stderr

    before = scripted.git("for-each-ref")
    clones = Path(re.search(r"the clones in (\S+)", scripted.relay("clean").stdout)[1])
    assert clones.exists() and scripted.git("for-each-ref") == before
    assert "is not merged" in scripted.relay("clean", "--yes").stdout and not clones.exists()
    left = scripted.git("for-each-ref", "--format=%(refname)").split()
    assert [name for name in left if rows[2]["run"] not in name] == [
        *("refs/heads/main", f"refs/heads/relay/{unmerged}", f"refs/relay/{unmerged}/champion")
    ]
    scripted.run()
    assert scripted.read("score.txt") == "70\n"


def test_the_users_own_description_is_never_overwritten(scripted):
    scripted.plan("score 90", "score 95", "score 80").run("--once")
    scripted.write({"gauntlet/pull-request.md": "# Mine\n"})
    scripted.run("--once")
    assert scripted.read("gauntlet/pull-request.md") == "# Mine\n"
    scripted.run()
    assert scripted.read("gauntlet/pull-request.edited-1.md") == "# Mine\n"
    assert "Round 3" in scripted.read("gauntlet/pull-request.md")


def test_clean_leaves_a_clone_in_use_or_with_unsaved_work(scripted):
    process = scripted.plan("echo work > new.txt; hang").start("run")
    scripted.marked()
    assert "it is running" in scripted.relay("clean", "--yes").stdout
    assert "git worktree add" in scripted.run(code=7).stderr
    process.kill()
    process.wait()
    assert "will save" in scripted.relay("clean", "--yes").stdout
    assert (Path(scripted.environment(1)["RELAY_WORKTREE"]) / "new.txt").exists()
