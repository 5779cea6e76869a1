import pytest

from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.clone.contents import salvage, snapshot

ENV, DATA = Carried(".env"), Carried("data")


@pytest.fixture
def project(project):
    project.write({".env": "KEY=1\n", "data/a": "a\n", "data/deep/b": "b\n"})
    return project


def test_only_what_changed_on_either_side_is_copied_again(project, clone_of, sh):
    clone = clone_of(project, ENV, DATA)
    untouched = (clone.path / "data/deep/b").stat().st_ctime_ns
    sh(clone.path, "echo spoilt > data/a; touch data/cache")
    project.write({".env": "KEY=22\n"})
    clone.reuse()
    assert sh(clone.path, "cat .env data/a; ls data").split() == ["KEY=22", "a", "a", "cache", "deep"]
    assert clone.untracked() == ["data/cache"]
    assert (clone_of(project, ENV, DATA).path / "data/deep/b").stat().st_ctime_ns == untouched


@pytest.mark.parametrize("link", [False, True])
def test_carried_files_are_never_committed_or_called_untracked(project, clone_of, sh, link):
    clone = clone_of(project, Carried(".env", link), Carried("data/deep", link))
    assert (clone.path / "data/deep").is_symlink() == link and not clone.condition().is_dirty
    sh(clone.path, "touch data/mine; git add -f .env data/deep")
    assert [one.path for one in snapshot(clone, "HEAD").changes] == ["data/mine"]
    sh(clone.path, "git reset -q")
    assert clone.untracked() == ["data/mine"]


@pytest.mark.parametrize("link", [False, True])
def test_tracked_files_in_a_carried_folder_stay_the_commits(project, clone_of, sh, link):
    project.commit({"data/README": "committed\n"})
    project.write({"data/README": "edited by the user\n"})
    clone = clone_of(project, Carried("data", link))
    assert sh(clone.path, "cat data/README data/deep/b; echo more >> data/README").split() == ["committed", "b"]
    assert [one.path for one in snapshot(clone, "HEAD").changes] == ["data/README"]


def test_what_is_no_longer_carried_goes_and_the_users_copy_stays(project, clone_of, sh):
    clone_of(project, ENV, Carried("data", link=True), Carried("data/a"))
    assert sh(clone_of(project, DATA).path, "ls -A; test ! -L data").split() == [".git", "README.md", "data"]
    assert (project.read(".env"), project.read("data/a")) == ("KEY=1\n", "a\n")


def test_what_the_user_deletes_goes_and_what_setup_added_stays(project, clone_of, sh):
    clone = clone_of(project, ENV, DATA)
    sh(clone.path, "touch data/index")
    sh(project.root, "rm -r .env data/deep; mv data/a data/renamed")
    clone.reuse()
    assert sh(clone.path, "test ! -e .env && ls data").split() == ["index", "renamed"]


def test_a_copy_that_becomes_a_link_costs_the_user_nothing(project, clone_of):
    clone_of(project, DATA)
    assert (clone_of(project, Carried("data", link=True)).path / "data").is_symlink()
    assert (project.read("data/a"), project.read("data/deep/b")) == ("a\n", "b\n")


def test_nothing_is_written_through_a_link_that_a_commit_holds(project, clone_of, sh, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a").write_text("precious")
    clone = clone_of(project, Carried("data/a"))
    clone.reset(sh(clone.path, "rm -r data; ln -s ../outside data; git add data; git commit -qm x; git rev-parse @"))
    assert (tmp_path / "outside/a").read_text() == "precious"


def test_a_carried_key_is_committed_under_no_other_name(project, clone_of, sh):
    project.commit({"example": "public-0123456789abc\n", "app.py": ""})
    project.write({".env": "API_KEY=sk-0123456789abcdef\nTEST_TOKEN=public-0123456789abc\nTOKENIZER=Llama-3-8B\n"})
    clone = clone_of(project, ENV)
    sh(clone.path, ". ./.env; echo $API_KEY > app.py; echo $TEST_TOKEN $TOKENIZER > tests.py; mv .env .env.bak")

    found = snapshot(clone, "HEAD")
    assert [one.path for one in found.changes] == ["tests.py"]
    assert ".env.bak, app.py are left out, because they hold the value of API_KEY" in found.warnings[0]


def test_they_stay_out_of_work_that_is_salvaged(project, clone_of, sh):
    clone = clone_of(project, ENV)
    sh(clone.path, "touch work; rm -rf .git")
    assert [one.path for one in salvage(clone, project.git("rev-parse", "HEAD")).changes] == ["work"]
