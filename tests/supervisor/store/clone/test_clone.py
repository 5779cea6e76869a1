"""git behaves in a clone as in the user's tree, and forgets what a session did."""

import pytest

from relay.supervisor import upgrade
from relay.supervisor.store.clone.contents import salvage, snapshot
from relay.supervisor.store.clone.inherited import pin_branch


def publish(clone):
    base = clone.origin("rev-parse", "HEAD")
    return clone.publish(snapshot(clone, base).tree, base, "Round\n", "refs/relay/round")


def test_git_crypt_decrypts_for_the_builder_and_encrypts_what_it_writes(project, clone_of, sh):
    sh(project.root, "git-crypt init")
    project.commit({".gitattributes": "*.secret filter=git-crypt diff=git-crypt\n", "old.secret": "OLD\n"})
    clone = clone_of(project)
    assert sh(clone.path, "cat old.secret; echo PLAIN > new.secret") == "OLD"
    sh(clone.path, "git config --remove-section filter.git-crypt")

    commit = publish(clone)
    stored = clone.origin.raw("cat-file", "blob", f"{commit}:new.secret")
    assert stored.startswith(b"\0GITCRYPT") and b"PLAIN" not in stored
    assert sh(project.root, f"git merge -q {commit}; cat new.secret") == "PLAIN"


def test_no_secret_is_committed_once_the_user_has_locked_the_repository(project, clone_of, sh):
    sh(project.root, "git-crypt init")
    project.commit({"keys/.gitattributes": "*.secret filter=git-crypt\n", "keys/old.secret": "OLD\n"})
    clone = clone_of(project)
    sh(project.root, "git-crypt lock")
    clone.reset("HEAD")
    sh(clone.path, "echo PLAIN | tee keys/new.secret keys/old.secret keys/open; git add -A")

    found = snapshot(clone, "HEAD")
    assert [one.path for one in found.changes] == ["keys/open"] and "keys/new.secret" in found.warnings[0]
    assert sh(clone.path, f"git diff --name-only HEAD {found.tree}") == "keys/open"


def test_a_local_lfs_install_applies_and_the_user_gets_the_new_files(project, clone_of, sh):
    sh(project.root, "git lfs install --local")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "OLD\n"})
    stored = sh(project.root, "find .git/lfs/objects -type f")
    clone = clone_of(project)
    assert sh(clone.path, "cat old.bin; head -c 51000000 /dev/zero > new.bin") == "OLD"
    assert not snapshot(clone, "HEAD").warnings and sh(project.root, "find .git/lfs/objects -type f") == stored

    commit = publish(clone)
    assert project.git("show", f"{commit}:new.bin").startswith("version https://git-lfs")
    assert sh(project.root, f"git merge -q {commit}; wc -c < new.bin") == "51000000"
    assert project.git("diff", "--name-only", "HEAD~") == "new.bin"


def test_a_filter_may_be_a_script_of_the_project_and_its_rule_may_be_local(project, clone_of, sh):
    project.commit({"tools/rot": "#!/bin/sh\ntr a-z n-za-m\n"})
    for way, value in {"clean": "./tools/rot", "smudge": '"./tools/rot"', "required": "true"}.items():
        project.git("config", f"filter.a.b.{way}", value)
    project.write({".git/info/attributes": "*.secret filter=a.b\n"})
    project.commit({"a.secret": "old\n"})
    assert sh(clone_of(project).path, "cat a.secret; git show HEAD:a.secret") == "old\nbyq"


def test_a_sparse_blobless_clone_keeps_the_files_that_it_does_not_show(project, clone_of, sh, tmp_path):
    project.commit({"app/a": "first\n", "other/b": "b\n"})
    project.commit({"app/a": "second\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    sh(tmp_path, "git clone -q --filter=blob:none --sparse file://$PWD/project p; git -C p sparse-checkout set app")
    project.root = tmp_path / "p"
    clone = clone_of(project)
    assert sh(clone.path, "ls; git show HEAD~:app/a; git push --all || echo refused").split() == [
        *("README.md", "app", "first", "refused")
    ]
    sh(clone.path, "echo third > app/a; mkdir new; echo c > new/c")
    assert [one.path for one in snapshot(clone, "HEAD").changes] == ["app/a", "new/c"]
    sh(clone.path, "echo junk > .git/index")
    assert project.git("diff", "--name-only", "HEAD", publish(clone)).split() == ["app/a", "new/c"]


def test_the_starting_branch_stays_where_it_was_pinned(project, clone_of, sh):
    start = project.git("rev-parse", "HEAD")
    assert sh(clone_of(project).path, "git rev-parse main") == start
    pin_branch(clone_of(project).origin, "main", start)
    project.commit({"later": "1"})
    assert sh(clone_of(project).path, "git diff --name-only main...HEAD") == "later"


def test_tags_follow_the_users_even_when_one_is_deleted_and_pruned(project, clone_of, sh):
    project.git("tag", "-am", "old", "v1")
    clone = clone_of(project)
    sh(project.root, "git tag -d v1; git gc -q --prune=now; git tag -am new v2")
    assert not clone.is_as_made()
    assert sh(clone_of(project).path, "git describe; git tag; git log --all --format=") == "v2\nv2"


STATE = (
    "git for-each-ref; git stash list; git worktree list; git config -l --local; git ls-files -v; git reflog; "
    "git symbolic-ref HEAD; git log --format=%s; cat .git/info/* README.md; ls . .git/hooks 2>&1 || true"
)


@pytest.mark.parametrize(
    "meddling",
    [
        "echo x > README.md; git stash; git tag t; git switch -c other; git notes add -m n; git pack-refs --all",
        "echo hidden >> .git/info/exclude; touch hidden; echo '* -diff' > .git/info/attributes",
        "git update-index --assume-unchanged README.md; echo x > README.md",
        "git update-index --skip-worktree README.md; echo x > README.md",
        "git replace HEAD $(git commit-tree -m forged HEAD^{tree})",
        "git sparse-checkout set --no-cone nothing",
        "git worktree add ../elsewhere; mkdir .git/hooks; touch .git/hooks/pre-commit; git config a.b c",
        "echo junk > .git/index",
        "rm -rf .git/refs; echo junk > .git/HEAD",
    ],
)
def test_nothing_in_the_git_directory_outlives_a_round(project, clone_of, sh, meddling):
    clone = clone_of(project)
    before = sh(clone.path, STATE)
    assert clone.is_as_made()
    sh(clone.path, meddling)
    assert not clone.is_as_made()
    assert sh(clone_of(project).path, STATE) == before


@pytest.mark.parametrize(
    "damage",
    [
        "echo junk > .git/index",
        "echo junk > .git/HEAD",
        "echo [ > .git/config",
        "rm -rf .git",
        "rm -rf .git; git init -q",
        "git update-index --assume-unchanged README.md",
    ],
)
def test_work_is_salvaged_from_a_damaged_clone(project, clone_of, sh, damage):
    clone, base = clone_of(project), project.git("rev-parse", "HEAD")
    sh(clone.path, f"echo work > README.md; {damage}")
    assert clone.condition().is_dirty
    commit = clone.publish(salvage(clone, base).tree, base, "Saved\n", "refs/relay/saved")
    assert project.git("show", f"{commit}:README.md") == "work"


def test_a_clone_of_the_first_release_keeps_its_marks_and_what_setup_made(project, clone_of, sh):
    clone = clone_of(project)
    sh(clone.path, "rm .git/relay-index .git/relay-filters; touch .git/relay-branch 'made here'")
    sh(clone.path, r"printf '%s\n' '# Made by setup' '/made\ here' >> .git/info/exclude")
    upgrade.list_what_setup_made(clone.path.parent)
    assert sh(clone_of(project).path, "ls .git/relay-branch made*; git status -s") == ".git/relay-branch\nmade here"
