"""The user's repository: what a run may change in it, and what it never does."""

import re
import subprocess

import pytest

from tests.scripted import Scripted
from tests.support import Project


def printed(shown, label):
    return re.search(rf"{label}: +(.*)", shown)[1]


def shell(project, command):
    subprocess.run(command, shell=True, cwd=project.root, check=True, capture_output=True)


def test_the_champion_is_checked_out_and_the_printed_commands_work(scripted):
    main = scripted.git("rev-parse", "main")
    shown = scripted.plan("score 90", "score 95").run().stdout

    assert scripted.git("branch", "--show-current").startswith("relay/")
    assert (scripted.git("rev-parse", "HEAD", "main")).split() == [scripted.champion["commit"], main]
    shell(scripted, printed(shown, "Review"))
    shell(scripted, printed(shown, "Merge"))
    assert (scripted.git("branch", "--show-current"), scripted.read("score.txt")) == ("main", "90\n")


def test_an_agent_that_stashes_branches_and_pushes_reaches_nothing_of_the_users(scripted, tmp_path):
    remote = tmp_path / "remote.git"
    scripted.git("init", "--bare", str(remote))
    scripted.git("remote", "add", "origin", str(remote))
    scripted.write({"score.txt": "my stash\n"})
    scripted.git("stash")
    scripted.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})
    state = lambda: [scripted.git("stash", "list"), scripted.git("rev-parse", "main"), scripted.read(".git/config")]  # noqa: E731
    before = state()
    meddle = (
        "echo x > score.txt; git stash; git stash clear; git checkout -b theirs; git branch -f main; git tag t;"
        "git config user.name Agent; git push origin HEAD:main; git push --all;"
        "git remote add origin /nowhere; score 90"
    )
    scripted.plan(meddle, 'test -z "$(git remote)" && score 80').run()

    assert state() == before and scripted.promoted == [True, True]
    assert [name for name in scripted.git("branch", "--format=%(refname:short)").split() if "relay/" not in name] == [
        "main"
    ]
    assert scripted.git("tag") == scripted.git("ls-remote", "origin") == "" and not (tmp_path / "hooked").exists()


@pytest.mark.parametrize("name", ["score.txt", "untracked.txt"])
def test_uncommitted_work_is_left_alone_and_the_command_is_printed(scripted, name):
    scripted.plan("score 90").write({name: "mine\n"})
    shown = scripted.run().stdout
    assert (scripted.read(name), scripted.git("branch", "--show-current")) == ("mine\n", "main")

    scripted.git("stash", "push", "--include-untracked", "--", name)
    shell(scripted, printed(shown, "Check out"))
    assert scripted.read("score.txt") == "90\n"


def test_an_ignored_file_of_the_users_is_not_overwritten(scripted):
    scripted.commit({".gitignore": ".env\n"})
    scripted.plan("rm .gitignore; echo theirs > .env; score 90").write({".env": "mine\n"})
    assert "not checked out" in scripted.run().stdout and scripted.read(".env") == "mine\n"


def test_a_commit_on_no_branch_is_not_left_behind(scripted):
    scripted.plan("score 90").run("--once")
    scripted.git("switch", "--detach")
    mine = scripted.commit({"mine.txt": "mine"})
    assert "on no branch" in scripted.run().stdout and scripted.git("rev-parse", "HEAD") == mine


@pytest.mark.parametrize("committed", ["never", "before the run", "during the run"])
def test_deliver_raise_the_cap_resume_deliver(scripted, committed):
    scripted.plan("echo '{}' > relay.json; score 90", "score 80", caps={"rounds": 1})
    own = ["relay.json", "gauntlet/brief.md", "gauntlet/criteria.md"]
    if committed == "during the run":
        scripted.run("--once")
    if committed != "never":
        scripted.commit({name: scripted.read(name) for name in own})
    before = [scripted.read(name) for name in own]
    scripted.run()
    branch = scripted.git("branch", "--show-current")
    assert [scripted.read(name) for name in own] == before and branch.startswith("relay/")

    scripted.edit_config(caps={"rounds": 2})
    before = [scripted.read(name) for name in own]
    shown = scripted.run().stdout
    assert [scripted.read(name) for name in own] == before
    assert (scripted.git("branch", "--show-current"), scripted.git("rev-parse", "HEAD")) == (
        branch,
        scripted.champion["commit"],
    )
    shell(scripted, printed(shown, "Merge"))
    assert scripted.read("score.txt") == "80\n" and [scripted.read(name) for name in own] == before


def test_a_branch_is_never_moved_away_from_the_users_commit(scripted):
    scripted.plan("score 90", "score 80").run("--max-rounds", 1)
    branch = scripted.git("branch", "--show-current")
    mine = scripted.commit({"mine.txt": "mine"})
    scripted.run()

    assert scripted.git("rev-parse", branch) == mine
    assert (scripted.git("branch", "--show-current"), scripted.read("score.txt")) == (f"{branch}-2", "80\n")


def test_when_no_round_wins_nothing_is_delivered(scripted):
    assert "No round beat round 0" in scripted.plan("score 500").run().stdout
    assert scripted.git("branch", "--format=%(refname:short)") == "main"


def test_a_shallow_clone(scripted, tmp_path):
    scripted.commit({"second.txt": "2"})
    scripted.git("clone", "-q", "--depth=1", f"file://{scripted.root}", str(tmp_path / "shallow"))
    scripted.root = tmp_path / "shallow"
    scripted.plan("git log && score 90", "score 80").run()
    assert scripted.read("score.txt") == "80\n" and scripted.git("fsck") == ""


def test_a_linked_worktree_has_a_run_of_its_own(scripted, tmp_path):
    scripted.plan("score 90", "score 80").run("--once")
    first_root, first = scripted.root, scripted.champion
    scripted.git("worktree", "add", "-q", str(tmp_path / "linked"))
    scripted.root = tmp_path / "linked"
    scripted.plan("score 90", "score 80", caps={"rounds": 1}).run()
    assert scripted.read("score.txt") == "80\n"

    scripted.root = first_root
    assert scripted.champion == first and "intact" in scripted.relay("check").stdout


def test_submodules_are_there_for_the_builder_and_the_checks(scripted, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "shared\n"})
    scripted.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor/lib")
    scripted.git("commit", "-qm", "Add a submodule")
    step = "grep shared vendor/lib/lib.txt && echo spoilt > vendor/lib/lib.txt && score $((100 - 10 * N))"
    scripted.plan(step, step, checks=["grep shared vendor/lib/lib.txt"]).run()

    assert [(verdict["promoted"], verdict["passed"]) for verdict in scripted.ledger("verdict")] == [(True, 1)] * 2
    assert (scripted.read("score.txt"), scripted.read("vendor/lib/lib.txt")) == ("80\n", "shared\n")


def test_awkward_paths_no_git_identity_and_inherited_git_variables(tmp_path):
    scripted = Scripted(tmp_path / "a b'$é")
    scripted.steps("builder", "")
    step = "echo 90 > score.txt; touch 'sp ace' \"$(printf 'new\\nline')\"; relay round submit --summary x"
    scripted.plan(step, harness={"env": {}})
    scripted.run(env={"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere"})
    assert scripted.promoted == [True] and (scripted.root / "new\nline").exists()


def test_a_bisect_is_not_disturbed_and_the_printed_command_keeps_relays_files(scripted):
    scripted.plan("score 90").run("--once")
    scripted.commit({"relay.json": scripted.read("relay.json")})
    scripted.git("bisect", "start")
    shown = scripted.run().stdout
    assert scripted.git("branch", "--show-current") == "main"

    scripted.git("bisect", "reset")
    shell(scripted, printed(shown, "Check out"))
    assert scripted.read("score.txt") == "90\n" and scripted.status()["rounds"] == 1


def test_a_user_who_has_merged_stays_on_their_branch(scripted):
    shell(scripted, printed(scripted.plan("score 90").run().stdout, "Merge"))
    assert "already holds it" in scripted.run().stdout and scripted.git("branch", "--show-current") == "main"
    assert "background" not in scripted.run("--detach").output


@pytest.mark.parametrize(
    ("step", "mine", "named"),
    [
        ("echo example > .env; git add -f .env", ".env", ".env"),
        ("touch data; git add -f data", "data/only-copy", "data/"),
    ],
)
def test_a_clash_is_named_and_no_command_that_would_destroy_it_is_printed(scripted, step, mine, named):
    scripted.commit({".gitignore": ".env\ndata\n"})
    scripted.plan(f"{step}; score 90").write({mine: "mine\n"})
    shown = scripted.run().stdout
    assert f"would destroy {named}," in shown and not re.search("git (switch|checkout|merge)", shown)
    assert scripted.read(mine) == "mine\n"
    assert scripted.git("rev-parse", re.search(r"on the branch (\S+)\.", shown)[1]) == scripted.champion["commit"]


def test_going_back_is_not_printed_where_the_champion_has_untracked_a_file_that_the_user_then_wrote(scripted):
    scripted.commit({".env": "committed\n"})
    scripted.plan("git rm -q .env; echo .env > .gitignore; score 90").run()
    scripted.write({".env": "mine\n"})
    shown = scripted.run().stdout
    assert "would destroy .env" in shown and "git switch" not in shown
