"""Commands that delete clones lose no work, and those that only read change nothing."""

import signal

from relay.supervisor.ratchet.record.paths import RunPaths


def saved(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/relay/saved").split()


def test_a_new_run_saves_a_killed_sessions_commits_and_files(scripted):
    scripted.plan("echo one > a; git add a; git commit -qm mine; echo two > b; hang")
    scripted.interrupt_at(number=signal.SIGKILL)

    output = scripted.relay("init", "--new", "--goal", "Another goal").output
    scripted.relay("clean", "--yes")

    [ref] = saved(scripted)
    assert ref in output and [scripted.git("show", f"{ref}:{name}") for name in "ab"] == ["one", "two"]


def everything(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_reading_changes_nothing_and_cleaning_saves_an_edit_in_the_clone(scripted):
    scripted.plan("score 50").run()
    scripted.git("checkout", "-q", "main")
    scripted.commit({"score.txt": "70\n"})
    (scripted.root / "score.txt").touch()
    (RunPaths.discover(scripted.root).builder_clone / "idea").write_text("by hand\n")
    before = everything(scripted.root)

    for command in ("status", "show 1", "tasks", "doctor", "run --dry-run", "pr --dry-run", "clean"):
        scripted.relay(*command.split(), code=None)
        now = everything(scripted.root)
        assert [path for path in {*before, *now} if before.get(path) != now.get(path)] == [], command

    scripted.relay("clean", "--yes")
    [ref] = saved(scripted)
    assert scripted.git("show", f"{ref}:idea") == "by hand"
