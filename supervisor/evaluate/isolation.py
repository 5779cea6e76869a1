"""What a command could leave outside its clone's files: build caches, temporary files and a full disk."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process.sandbox.caches import CACHES
from relay.supervisor.store.temporary import temporary_folder

# Caches of downloads, and those that go by a file's content, cannot carry one commit's build into another's.
_BUILD_FOLDERS = (
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "MIX_BUILD_ROOT", "MIX_BUILD_PATH"),
    *("UV_PROJECT_ENVIRONMENT", "TOX_WORK_DIR", "PYTHONPYCACHEPREFIX", "HYPOTHESIS_STORAGE_DIRECTORY"),
    *("MYPY_CACHE_DIR", "RUFF_CACHE_DIR", "NUMBA_CACHE_DIR", "CYTHON_CACHE_DIR", "TORCH_EXTENSIONS_DIR"),
    *("NX_CACHE_DIRECTORY", "TURBO_CACHE_DIR", "NODE_COMPILE_CACHE", "ZIG_LOCAL_CACHE_DIR"),
)
# Poetry and Pipenv would keep the environment outside the clone, and uv would hard-link its files to its cache.
_DEFAULTS = {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "PIPENV_VENV_IN_PROJECT": "1", "UV_LINK_MODE": "copy"}
_FULL_BYTES = 8 * 1024 * 1024


@contextmanager
def own_folders(clone: Path) -> Iterator[dict[str, str]]:
    """Variables that give one command temporary files of its own, and its clone build folders of its own."""
    env = {name: str(clone / CACHES / name) for name in _BUILD_FOLDERS if _leads_outside(os.environ.get(name, ""))}
    env |= {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
    # Not in the clone: the path of a socket must be short.
    with temporary_folder() as scratch:
        yield env | {"TMPDIR": str(scratch)}


def full_disk(folder: Path) -> Path | None:
    """This folder or the temporary one, if its disk has next to no room."""
    folder.mkdir(parents=True, exist_ok=True)
    places = (folder, Path(tempfile.gettempdir()))
    return next((place for place in places if shutil.disk_usage(place).free < _FULL_BYTES), None)


def require_room(folder: Path) -> None:
    """A disk that is full through no fault of a round must not decide its verdict."""
    if place := full_disk(folder):
        raise RelayError(f"The disk that holds {place} is full.", Exit.FAILURE, remedy="Free some room, and run again.")


def _leads_outside(path: str) -> bool:
    return path.startswith(("/", "~", "../"))
