"""A clone's git directory, kept as Relay made it. It works on the files, so that a round pays for no call to git."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.clone.inherited import BRANCH, Inherited, fingerprint

# Made by running code, and never part of a round, whether or not the project ignores them.
_LITTER = (
    b"__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.venv/\n.DS_Store\n"
    b"*.egg-info/\n.relay-*.xml\n"
)
# Stores of content, which mean nothing until a ref names it, and Relay's own marks.
_LASTING = re.compile(rf"relay.*|index|lfs|objects/(pack|[0-9a-f]{{2}})|refs/relay|refs/heads/{BRANCH}")
_FOLDERS = ("info", "objects", "objects/info", "refs", "refs/heads", "refs/tags", "git-crypt", "git-crypt/keys")
_FILTERS = "relay-filters"
_HISTORY = ("logs", "ORIG_HEAD", "COMMIT_EDITMSG", "FETCH_HEAD", "AUTO_MERGE")
"""Left by ordinary work. It has no bearing on the files in the clone."""


class PathList:
    """Paths of the clone that Relay remembers between rounds."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def read(self) -> list[str]:
        """A session can write the list, and Relay deletes what it names, so no path may lead out of the clone."""
        listed = os.fsdecode(_content(self.file) or b"").split("\0")
        return [path for path in listed if path and not path.startswith("/") and ".." not in path.split("/")]

    def write(self, paths: Iterable[str]) -> None:
        files.replace(self.file, os.fsencode("\0".join(paths)), durable=False)


class GitDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.carried = PathList(path / "relay-carried")
        self.copied = PathList(path / "relay-copied")
        """Everything inside the carried folders that came from the user's."""
        self.made_by_setup = PathList(path / "relay-made-by-setup")
        self._first_config = path / "relay-config"
        self._index_seal = path / "relay-index"

    @property
    def is_complete(self) -> bool:
        return self._first_config.is_file()

    def complete(self) -> None:
        """Call it straight after `git init`."""
        files.replace(self._first_config, (self.path / "config").read_bytes(), durable=False)

    def is_intact(self, inherited: Inherited) -> bool:
        wanted = self._wanted(inherited)
        has_strays = any(name not in _HISTORY for name in self._strays(wanted))
        return not has_strays and all(_content(self.path / name) == content for name, content in wanted.items())

    def restore(self, inherited: Inherited) -> None:
        """Remove every branch, stash, hook, setting and rule that was added since it was made."""
        wanted = self._wanted(inherited)
        for name in list(self._strays(wanted)):
            files.delete(self.path / name)
        for name, content in wanted.items():
            if _content(self.path / name) != content:
                files.delete(self.path / name)
                files.replace(self.path / name, content, durable=False, mode=0o600)
        (self.path / "refs").mkdir(exist_ok=True)

    def keep_filters(self) -> None:
        """A session can remove one, as `git-crypt lock` does, and git would then store secrets as they are."""
        config = _content(self.path / "config") or b""
        entries = re.findall(rb"\[.*\n.*\n", _content(self.path / _FILTERS) or b"")
        if lost := b"".join(entry for entry in entries if entry not in config):
            files.append(self.path / "config", b"\n" + lost, durable=False)

    def forget_history(self) -> None:
        for name in _HISTORY:
            files.delete(self.path / name)

    def write_ignore_rules(self, inherited: Inherited) -> None:
        files.replace(self.path / "info" / "exclude", self._ignore_rules(inherited), durable=False)

    def ignore_for_this_round(self, paths: Iterable[str]) -> None:
        files.append(self.path / "info" / "exclude", b"\n" + _patterns(paths), durable=False)

    def seal_index(self) -> None:
        """Say that no entry of the index, as it is now, has a flag that hides an edit."""
        files.replace(self._index_seal, fingerprint(self.path / "index"), durable=False)

    @property
    def is_index_sealed(self) -> bool:
        return (_content(self._index_seal) or b"") == fingerprint(self.path / "index").encode()

    @property
    def is_sparse(self) -> bool:
        setting = rb'sparsecheckout = "?(true|yes|on|1)'
        return re.search(setting, _content(self.path / "config") or b"", re.IGNORECASE) is not None

    def _wanted(self, inherited: Inherited) -> dict[str, bytes]:
        packed = (_content(self.path / "packed-refs") or b"").splitlines(keepends=True)
        marks = b"".join(line for line in packed if re.fullmatch(rb"[0-9a-f]+ refs/relay/\S+\n", line))
        return {
            **inherited.files,
            "HEAD": f"ref: refs/heads/{BRANCH}\n".encode(),
            "config": (_content(self._first_config) or b"") + inherited.config,
            _FILTERS: inherited.filter_config,
            "info/exclude": self._ignore_rules(inherited),
            "packed-refs": inherited.files["packed-refs"] + marks,
        }

    def _ignore_rules(self, inherited: Inherited) -> bytes:
        listed = _patterns([*self.carried.read(), *self.made_by_setup.read()])
        return inherited.files.get("info/exclude", b"") + b"\n" + _LITTER + listed

    def _strays(self, wanted: dict[str, bytes], folder: str = "") -> Iterator[str]:
        with os.scandir(self.path / folder) as found:
            entries = [(folder + entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
        for name, is_folder in entries:
            if name in _FOLDERS and is_folder:
                yield from self._strays(wanted, f"{name}/")
            elif name not in wanted and not _LASTING.fullmatch(name):
                yield name


def _patterns(paths: Iterable[str]) -> bytes:
    escaped = (re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in paths)
    return os.fsencode("".join(f"/{path}\n" for path in escaped))


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
