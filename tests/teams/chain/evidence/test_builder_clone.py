"""The Builder's clone, and what may happen to the user's tree."""

import shutil
import subprocess

import pytest

from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git
from relay.teams.chain.evidence.builder_clone import BuilderClone
from relay.teams.chain.evidence.delivery import deliver


def built(root, place):
    clone = BuilderClone(Clone(Git.discover(root), place))
    clone.prepare()
    (place / "README.md").write_text("Built.\n")
    (place / "new.txt").write_text("Built.\n")
    return clone, clone.commit("Build").commit


@pytest.mark.parametrize("mine", ["edit", "autostash", "untracked", "ignored", "commit", "branch"])
def test_delivery_gives_way_to_the_users_work(project, tmp_path, mine):
    clone, commit = built(project.root, tmp_path / "clone")
    name = "README.md" if mine in ("edit", "autostash") else "new.txt" if mine in ("untracked", "ignored") else "my.txt"
    (project.commit if mine == "commit" else project.write)({name: "Mine.\n"})
    project.git("config", "merge.autoStash", str(mine == "autostash"))
    if mine == "ignored":
        project.write({".git/info/exclude": "new.txt\n"})
    if mine == "branch":
        project.git("switch", "-qc", "other")
    head = project.git("rev-parse", "HEAD")
    assert deliver(clone.user, commit, clone.branch)
    assert (project.read(name), project.git("rev-parse", "HEAD")) == ("Mine.\n", head)
    assert project.git("for-each-ref", "--contains", commit)


def test_the_clone_follows_the_user_only_when_nothing_is_lost(project, tmp_path):
    clone, commit = built(project.root, tmp_path / "clone")
    assert deliver(clone.user, commit, clone.branch) is None
    project.git("commit", "--amend", "-qm", "Reworded")
    project.commit({"later.txt": "Mine.\n"})
    clone.prepare()
    assert (clone.root / "later.txt").exists()
    (clone.root / "unproven.txt").write_text("Built.\n")
    clone.commit("More")
    project.commit({"latest.txt": "Mine.\n"})
    shutil.rmtree(clone.root)
    clone.prepare()
    assert (clone.root / "unproven.txt").exists()


def test_a_repository_with_no_commit_gets_its_first(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "new"], check=True)
    (tmp_path / "new/relay.json").write_text("{}")
    clone, commit = built(tmp_path / "new", tmp_path / "clone")
    assert deliver(clone.user, commit, clone.branch) is None
    assert (tmp_path / "new/new.txt").exists() and (tmp_path / "new/relay.json").exists()
