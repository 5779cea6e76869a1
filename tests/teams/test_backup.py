"""What git can do to ignored files and to a team's record, and what Relay makes of it."""

import errno
import os
import subprocess

import pytest

from relay.teams.backup import Backup

MINE = {
    ".env": "API_KEY=open-sesame-123\n",
    "data/raw/a.csv": "1\n",
    "data/b.csv": "2\n",
    "data/c.csv": "3\n",
    "node_modules/left/index.js": "old\n",
    "drafts/key.pem": "key\n",
}


@pytest.fixture
def session(project):
    project.commit({".gitignore": ".env\ndata/\nnode_modules/\n*.pem\n*.db*\n"})
    project.write({**MINE, "drafts/note.txt": "Mine.\n", ".relay/pair.jsonl": "one\n"})

    def run(command):
        backup, said = Backup("pair", project.root, project.root / ".relay"), []
        with backup.during_run(said.append), backup.during_session(said.append):
            subprocess.run(command, shell=True, check=True, cwd=project.root)
        return "\n".join(said)

    return run


def mine(project):
    return {name: project.read(name) for name in MINE}


@pytest.mark.parametrize(
    "command",
    [
        "git clean -ffdxq",
        "git clean -fdXq",
        "git clean -fdxq -e .env",
        "git clean -fdxq data/raw",
        "git clean -fdxq; mkdir data; touch data/cache",
        "rm .gitignore; git clean -fdq",
    ],
)
def test_what_git_clean_removes_comes_back_as_the_very_same_file(project, session, command):
    before = (project.root / "data/raw/a.csv").stat().st_ino
    assert "Put back" in session(command)
    assert mine(project) == MINE and project.read(".relay/pair.jsonl") == "one\n"
    assert (project.root / "data/raw/a.csv").stat().st_ino == before
    assert not list(project.root.glob(".git/relay-spare/*"))


@pytest.mark.parametrize("flag", ["--all", "--include-untracked"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_a_stash_holds_no_secret_afterwards_and_still_pops(project, session, flag, is_committed):
    if is_committed:
        project.commit({".relay/pair.jsonl": "one\n"})
    project.write({"README.md": "Older.\n"})
    project.git("stash")
    project.write({"README.md": "My edit.\n", "new.txt": "Mine.\n"})
    session(f"echo two >> .relay/pair.jsonl; git stash -q {flag}")
    assert mine(project) == MINE and "sesame" not in project.git("log", "--all", "-p", "-m")
    project.git("stash", "pop")
    assert (project.read("README.md"), project.read("new.txt")) == ("My edit.\n", "Mine.\n")
    assert project.read(".relay/pair.jsonl") == "one\ntwo\n" and "+Older." in project.git("stash", "show", "-p")


def test_a_file_that_was_replaced_is_set_aside_and_a_fresh_installation_is_left_alone(project, session):
    said = session("git clean -fdxq .env node_modules data/b.csv; echo example > .env; mkdir -p node_modules/right")
    (aside,) = project.root.glob(".git/relay-spare/*")
    assert f".env, data/b.csv. What you had is in {aside}" in said
    assert (project.read(".env"), (aside / ".env").read_text()) == ("example\n", MINE[".env"])
    assert (aside / "data/b.csv").read_text() == "2\n" and os.listdir(project.root / "node_modules") == ["right"]


def test_a_databases_log_comes_back_only_with_the_database(project, session):
    project.write({"a.db": "", "a.db-wal": "", "b.db": "", "b.db-wal": ""})
    session("rm a.db-wal b.db b.db-wal")
    assert sorted(path.name for path in project.root.glob("*.db*")) == ["a.db", "b.db", "b.db-wal"]


def test_without_hard_links_small_files_are_copied_and_large_ones_named(project, session, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    with (project.root / "data/large").open("wb") as file:
        file.truncate(30 * 1024**2)
    assert "neither link nor copy data/large" in session("git clean -fdxq")
    assert mine(project) == MINE


def test_the_next_start_puts_back_what_a_killed_run_could_not(project, session):
    cut_off = Backup("pair", project.root, project.root / ".relay").during_session(print)
    cut_off.__enter__()
    project.git("clean", "-fdxq")
    Backup("pair", project.root, project.root / ".relay").put_back()
    assert mine(project) == MINE and project.read(".relay/pair.jsonl") == "one\n"
