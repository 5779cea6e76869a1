"""Things in a commit that work on this machine and fail on the next: files too large to push, and links that leave."""

import os
import posixpath
from collections.abc import Sequence

from relay.supervisor.store.clone.index import ABSENT, LINK, SUBMODULE, Change, parse_changes
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line

LARGE_BYTES = 50_000_000
_MOST = 10


def in_working_tree(git: Git, changes: Sequence[Change]) -> list[str]:
    """For changes that were just staged. The files' own sizes spare most rounds a call to git."""
    stored = [one for one in changes if one.new_mode.startswith("100") and os.path.isfile(git.root / one.path)]
    large = [one for one in stored if os.path.getsize(git.root / one.path) > LARGE_BYTES]
    return [*_large_files(git, large), *_outward_links(git, changes)]


def between(git: Git, old: str, new: str) -> list[str]:
    """A large file counts even if a later commit removes it, because a push still sends it."""
    options = ("-z", "--raw", "--no-abbrev", "--no-renames")
    history = ("--no-merges", "--no-show-signature", "--format=", f"{old}..{new}", "--")
    every = parse_changes(git.paths("log", *options, *history))
    last = parse_changes(git.paths("diff-tree", "-r", *options, old, new))
    return [*_large_files(git, every), *_outward_links(git, last)]


def _large_files(git: Git, changes: Sequence[Change]) -> list[str]:
    """Of a file in Git LFS, git stores only a small pointer."""
    blobs = {one.new_id: one.path for one in changes if one.new_mode not in (ABSENT, SUBMODULE)}
    if not blobs:
        return []
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(blobs).encode()).split("\n")
    large = {
        path: int(size)
        for path, size in zip(blobs.values(), sizes, strict=True)
        if size.isdigit() and int(size) > LARGE_BYTES
    }
    return [
        f"{one_line(path)} is {size / 10**6:.0f} MB and not in Git LFS, so a git host may refuse the push"
        for path, size in large.items()
    ][:_MOST]


def _outward_links(git: Git, changes: Sequence[Change]) -> list[str]:
    warnings = []
    for link in (one for one in changes if one.new_mode == LINK):
        target = git("cat-file", "blob", link.new_id)
        reached = posixpath.normpath(posixpath.join(posixpath.dirname(link.path), target))
        if posixpath.isabs(reached) or reached.split("/")[0] == "..":
            warnings.append(f"{one_line(link.path)} is a link that leads out of the repository, to {one_line(target)}")
        if len(warnings) == _MOST:
            break
    return warnings
