"""Neutral copies of two commits, which tell a judge nothing about where each came from."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from relay.supervisor.harness.instructions import inert_name
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths
from relay.supervisor.store.files import delete
from relay.supervisor.store.git import Git

PREFIX = "compare-"
CAPTURE_FOLDER = "_capture"
REFERENCE_FOLDER = "reference"
_NEUTRAL_TIME = 946684800


def neutral_path(path: str) -> str:
    return "/".join(map(inert_name, path.split("/")))


@contextmanager
def side_by_side(paths: RunPaths, commits: dict[str, str], *, with_captures: bool) -> Iterator[Path]:
    """A new folder that holds A/ and B/. A is always written first, so the order on disk says nothing either."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    try:
        for side, commit in sorted(commits.items()):
            _export(paths.git, commit, folder / side)
            if with_captures:
                shutil.copytree(paths.captures(commit), folder / side / CAPTURE_FOLDER, True, dirs_exist_ok=True)
            _neutralise(folder / side)
        os.utime(folder, (_NEUTRAL_TIME, _NEUTRAL_TIME))
        yield folder
    finally:
        delete(folder)


def add_reference(folder: Path, named: Mapping[str, Path]) -> None:
    """Beside A/ and B/."""
    for name, path in named.items():
        (copy := folder / REFERENCE_FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    _neutralise(folder / REFERENCE_FOLDER)


@contextmanager
def alone(paths: RunPaths, commit: str) -> Iterator[Path]:
    """A new folder that holds one commit's files."""
    with side_by_side(paths, {"project": commit}, with_captures=False) as folder:
        yield folder / "project"


def discard(folder: Path) -> None:
    """Remove a copy that a crash left behind."""
    if made := next((one for one in (folder, folder.parent) if one.name.startswith(PREFIX)), None):
        delete(made)


def _export(origin: Git, commit: str, target: Path) -> None:
    target.mkdir()
    index = target.with_name("index")
    git, env = Git(target, origin.directory), {"GIT_INDEX_FILE": str(index)}
    git("read-tree", "--no-sparse-checkout", commit, env=env)
    git("checkout-index", "--all", env=env)
    for leftover in (*target.parent.glob("index*"), *(target / name for name in OWN_PATHS)):
        delete(leftover)


def _neutralise(copy: Path) -> None:
    for folder, folders, names in os.walk(copy, topdown=False):
        for name in (*folders, *names):
            path = Path(folder, name)
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(copy):
                path.unlink()
                path.write_text("A link to somewhere outside this folder.\n")
            if inert_name(name) != name:
                delete(path.with_name(inert_name(name)))
                path = path.rename(path.with_name(inert_name(name)))
            os.utime(path, (_NEUTRAL_TIME, _NEUTRAL_TIME), follow_symlinks=False)
    os.utime(copy, (_NEUTRAL_TIME, _NEUTRAL_TIME))
