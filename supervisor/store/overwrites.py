"""Moving the user's tree to a commit without destroying a file that git has no copy of.

git treats ignored files as expendable. Its `--no-overwrite-ignore` has no effect on a true merge, and none on a folder
that a file replaces, so Relay looks for itself before it runs or prints a command.
"""

import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from relay.supervisor.store.git import Git


def files_in_the_way(git: Git, *commits: str) -> list[str]:
    """The ignored and untracked paths that a switch to one of these commits, or a merge of it, would replace."""
    head = git.resolve("HEAD^{commit}")[0] or git("hash-object", "-t", "tree", "--stdin")
    options = ("-r", "-z", "--no-renames", "--diff-filter=d", "--ignore-submodules=none")
    written: dict[str, bool] = {}
    for commit in commits:
        fields = git.paths("diff-tree", *options, head, commit)
        written |= {path: how.split()[1] == "160000" for how, path in zip(fields[::2], fields[1::2], strict=True)}
    spell: Callable[[str], str] = str.casefold if (git.root / ".GIT").exists() else str
    tracked = {spell(path) for path in git.paths("ls-files", "-z")}
    found = []
    for path, is_submodule in written.items():
        obstacle = _obstacle(git.root, path)
        if obstacle is None:
            continue
        if not _is_folder(git.root / obstacle):
            found += [] if spell(obstacle) in tracked else [obstacle]
        elif not is_submodule and any(spell(inner) not in tracked for inner in _files(git.root, obstacle)):
            found.append(f"{obstacle}/")
    return sorted(set(found))


def switch_command(branch: str) -> str:
    return f"git switch --no-overwrite-ignore {shlex.quote(branch)}"


def merge_command(name: str, *, ff_only: bool = False) -> str:
    return f"git merge --no-overwrite-ignore {'--ff-only ' if ff_only else ''}{shlex.quote(name)}"


def _obstacle(root: Path, path: str) -> str | None:
    """What stands at the path, or in the place of one of its folders."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        if not _is_folder(root / parent):
            return str(parent) if os.path.lexists(root / parent) else None
    return path if os.path.lexists(root / path) else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files(root: Path, folder: str) -> Iterator[str]:
    for name in os.listdir(root / folder):
        path = f"{folder}/{name}"
        yield from _files(root, path) if _is_folder(root / path) else [path]
