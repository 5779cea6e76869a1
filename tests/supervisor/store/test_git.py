"""Relay's calls to git run none of the user's programs, and outwait a lock."""

import os
import subprocess

import pytest

from relay.supervisor import backoff
from relay.supervisor.store import git as module
from relay.supervisor.store.git import Git, GitError
from tests.support import REPOSITORY

NEW_GIT = REPOSITORY / ".cache/new/bin"
LINES = "".join(f"{number}\n" for number in range(9))


def diverge(project, ours, theirs):
    project.commit({"a.lock": LINES, ".gitattributes": "a.lock merge=re=make diff=mine\n"})
    project.git("checkout", "-qb", "other")
    project.commit({"a.lock": theirs})
    project.git("checkout", "-q", "main")
    project.commit({"a.lock": ours})
    return Git.discover(project.root)


@pytest.mark.parametrize(
    ("theirs", "conflicts"), [(LINES + "z\n", []), ("b\n" + LINES, ["a.lock"]), ("\0", ["a.lock"])]
)
def test_a_file_with_a_merge_driver_is_merged_as_text(project, theirs, conflicts):
    git = diverge(project, "a\n" + LINES, theirs)
    project.git("config", "merge.re=make.driver", "echo remade > %P")
    project.write({"a.lock": "uncommitted\n"})

    tree, found = git.merge_trees("main", "other")

    assert (found, project.read("a.lock"), git.uncommitted()) == (conflicts, "uncommitted\n", ["a.lock"])
    assert conflicts or git("cat-file", "blob", f"{tree}:a.lock") == f"a\n{LINES}z"


def test_no_diff_program_or_monitor_runs(project, tmp_path):
    git = diverge(project, "ours\n", "theirs\n")
    for key in ("diff.external", "diff.mine.textconv", "core.fsmonitor"):
        project.git("config", key, f"touch {tmp_path}/ran; :")

    assert "+theirs" in git("diff", "main", "other") and "+ours" in git("show") and not git.uncommitted()
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not (NEW_GIT / "git").exists(), reason="needs git 2.54 in .cache/new/bin")
def test_no_hook_from_the_settings_runs(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{NEW_GIT}{os.pathsep}{os.environ['PATH']}")
    for name, value in {"COUNT": "1", "KEY_0": "hook.my.lint.command", "VALUE_0": f"touch {tmp_path}/ran; :"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    for event in ("post-checkout", "reference-transaction", "post-index-change"):
        project.git("config", "--add", "hook.my.lint.event", event)
    git = Git.discover(project.root)

    git("checkout", "-b", "next")
    git("update-ref", "refs/relay/x", "HEAD")
    git("read-tree", "HEAD")

    assert not (tmp_path / "ran").exists()
    subprocess.run(["git", "checkout", "-q", "main"], cwd=project.root, check=True)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("lock", "args"), [("refs/heads/next.lock", ("branch", "next")), ("index.lock", ("read-tree", "HEAD"))]
)
def test_a_lock_is_waited_for_but_not_for_ever(project, monkeypatch, lock, args):
    git = Git.discover(project.root)
    (held := git.directory / lock).touch()
    with monkeypatch.context() as patch:
        patch.setattr(module, "_LOCK_BACKOFF", backoff.Backoff(0.01, 0.01, patience=0.02))
        with pytest.raises(GitError, match=lock):
            git(*args)

    with monkeypatch.context() as patch:
        patch.setattr(backoff.time, "sleep", lambda _: held.unlink())
        git(*args)
    assert not held.exists()
