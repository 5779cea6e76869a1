"""The user edits a tracked list during the run, and still gets the work without resolving anything by hand."""

import subprocess

import pytest

from tests.backlog import BUILD, item, plan, states

EDIT = "cp $DIR/edited $RELAY_ROOT/TODO.md"


def ticked(todo, *names):
    for name in names:
        todo = todo.replace(f"[ ] {name}\n", f"[x] {name}\n")
    return todo


@pytest.mark.parametrize(("rounds", "done"), [(1, "a"), (2, "ab")])
def test_an_uncommitted_edit_is_kept_and_the_printed_merge_works(scripted, rounds, done):
    (scripted.agent / "edited").write_text(edited := item("a") + item("b"))
    home = plan(scripted, item("a"), f"{EDIT}; {BUILD}", caps={"rounds": rounds}).git("branch", "--show-current")
    output = scripted.run().stdout

    assert "The champion is checked out" in output and scripted.read("TODO.md") == ticked(edited, *done)
    subprocess.run(output.partition("Merge:")[2].split("\n")[0], shell=True, cwd=scripted.root, check=True)
    assert scripted.show(home, "TODO.md") == ticked(edited, *done).strip() and scripted.show(home, "a.txt") == "built"


def test_a_staged_version_of_the_list_is_not_lost(scripted):
    plan(scripted, item("a")).write({"TODO.md": item("a", "Staged.")})
    scripted.git("add", "TODO.md")
    scripted.write({"TODO.md": item("a", "Edited.")})

    assert "your tree has uncommitted work" in scripted.run().stdout
    assert "Staged." in scripted.git("show", ":TODO.md") and scripted.read("TODO.md") == item("a", "Edited.")


def test_sync_gives_a_committed_edit_the_ticks(scripted):
    (scripted.agent / "edited").write_text(edited := item("a") + item("b") + item("c"))
    commit = "git -C $RELAY_ROOT commit -qm More TODO.md"
    plan(scripted, item("a"), f"{EDIT}; {commit}; {BUILD}", caps={"rounds": 2})
    assert "conflicts with the champion in TODO.md" in scripted.run().stdout

    scripted.relay("sync")
    assert scripted.read("TODO.md") == ticked(edited, "a", "b")
    assert states(scripted) == {"a": "done", "b": "done", "c": "todo"}


def test_a_finished_task_that_leaves_the_list_stays_in_the_pull_request(scripted):
    (scripted.agent / "edited").write_text(item("b"))
    plan(scripted, item("a") + item("b"), BUILD, f"{EDIT}; {BUILD}").run()
    assert "| a: a | proved by" in scripted.read("gauntlet/pull-request.md")


def test_another_branchs_list_is_not_taken_up(scripted):
    plan(scripted, item("a") + item("b"), f"git -C $RELAY_ROOT switch -q other; {BUILD}")
    scripted.git("switch", "-qc", "other")
    scripted.commit({"TODO.md": item("stale")})
    scripted.git("switch", "-q", "-")

    assert scripted.run().stdout.count("a branch with another TODO.md") == 1
    assert scripted.show(scripted.champion["commit"], "TODO.md") == ticked(item("a") + item("b"), "a", "b").strip()


def test_an_added_task_comes_alone_and_a_synced_one_stays(scripted):
    home = plan(scripted, item("a"), caps={"rounds": 3}).git("branch", "--show-current")
    scripted.run("--once")
    scripted.git("switch", "-qc", "upstream")
    scripted.commit({"TODO.md": item("synced") + item("a")})
    scripted.git("switch", "-q", home)
    scripted.relay("sync", "upstream")
    scripted.write({"TODO.md": item("a") + item("b") + "\nA private note.\n"})
    scripted.run()

    expected = ticked(item("synced") + item("a") + item("b"), "a", "b")
    assert scripted.show(scripted.champion["commit"], "TODO.md") == expected.strip()
    assert scripted.read("TODO.md") == expected + "\nA private note.\n"
