"""Which filter git's attributes give a file, and which files would be committed without their encryption."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from relay.supervisor.store.git import Git

_ENCRYPTING = re.compile(r"crypt|sops|strongbox|vault|secret", re.IGNORECASE)


def encrypts(name: str) -> bool:
    """Of a filter that is not set up, only the name is known: git-crypt, transcrypt's `crypt`, and their like."""
    return _ENCRYPTING.search(name) is not None


def paths_by_filter(git: Git, paths: Sequence[str]) -> dict[str, list[str]]:
    fields = git("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(paths))).split("\0")
    found: dict[str, list[str]] = {}
    for path, name in zip(fields[::3], fields[2::3], strict=False):
        if name not in ("unspecified", "unset", "set"):
            found.setdefault(name, []).append(path)
    return found


def locked(git: Git, paths: Sequence[str]) -> list[str]:
    """Those that should be encrypted by a filter which is not set up, as after `git-crypt lock`."""
    if not _may_be_filtered(git, paths):
        return []
    return [
        path
        for name, filtered in paths_by_filter(git, paths).items()
        if encrypts(name) and not any(git.attempt("config", f"filter.{name}.{key}") for key in ("clean", "process"))
        for path in filtered
    ]


def _may_be_filtered(git: Git, paths: Sequence[str]) -> bool:
    """It spares most rounds a call to git."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    for file in (git.directory / "info" / "attributes", *(git.root / one / ".gitattributes" for one in folders)):
        with suppress(OSError):
            if b"filter=" in file.read_bytes():
                return True
    return False
