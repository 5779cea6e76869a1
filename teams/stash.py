"""Keeping a stash poppable after Relay has put back some of what it took.

git refuses to pop a stash over files that exist. So those files are taken out of it, and everything else in it stays.
That also leaves no ref to a commit of the user's ignored secrets.
"""

from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.store.git import AS_RELAY, Git
from relay.supervisor.store.temporary import temporary_folder

_USERS_OWN = ("prompts", "topology.json")
"""What people edit in a team's folder."""


def latest(git: Git) -> str:
    return git.resolve("refs/stash")[0] or ""


def take_out_files(git: Git, earlier: str, paths: Sequence[Path]) -> None:
    """`earlier` is the latest stash from before the files were removed. That one is never touched."""
    _take_out(git, earlier, [_literal(git, path) for path in paths], [])


def take_out_record(git: Git, earlier: str, state: Path) -> None:
    record = [_literal(git, state)]
    _take_out(git, earlier, record, [*record, *(_literal(git, state / name, "exclude,") for name in _USERS_OWN)])


def _take_out(git: Git, earlier: str, untracked: Sequence[str], tracked: Sequence[str]) -> None:
    if (stash := latest(git)) in ("", earlier):
        return
    base, staged, *others = git("rev-parse", f"{stash}^@").split()
    empty = git("mktree")
    parents = [base, _reset(git, staged, base, tracked, [base])]
    parents += [_reset(git, commit, empty, untracked, []) for commit in others]
    if (rewritten := _reset(git, stash, base, tracked, parents)) != stash:
        subject = git("log", "-1", "--no-show-signature", "--format=%s", stash)
        git("stash", "store", "--quiet", "--message", subject, rewritten, env=AS_RELAY)
        git("stash", "drop", "--quiet", "stash@{1}")


def _reset(git: Git, commit: str, source: str, paths: Sequence[str], parents: Sequence[str]) -> str:
    """The commit with these parents, and with these paths as `source` has them."""
    old_tree, *old_parents = git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").split()
    with temporary_folder("relay-stash-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git("read-tree", commit, env=env)
        if paths:
            listed = "\0".join(paths).encode(errors="surrogateescape")
            git("reset", "--quiet", source, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed, env=env)
        tree = git("write-tree", env=env)
    if (tree, list(parents)) == (old_tree, old_parents):
        return commit
    message = git.raw("log", "-1", "--no-show-signature", "--format=%B", commit)
    return git("commit-tree", tree, *(word for one in parents for word in ("-p", one)), stdin=message, env=AS_RELAY)


def _literal(git: Git, path: Path, magic: str = "") -> str:
    return f":({magic}literal){path.relative_to(git.root)}"
