"""Package managers get caches of their own, one set for each clone. The user's are neither read nor written."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from relay.supervisor.store import files

_FOLDER = ".git/relay-caches"
_LISTING = "after-setup.json"
_MOVED = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "pypoetry",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm-home",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
    "GRADLE_USER_HOME": "gradle",
}
"""Each variable moves a cache to that folder under ~/.cache."""
_FIXED = {"cargo-registry": ".cargo/registry", "cargo-git": ".cargo/git", "maven": ".m2/repository"}
"""These cannot be moved without the settings that lie beside them."""


def places(home: Path) -> dict[str, Path]:
    """The folders to replace, by name. One that a tool would make is made now, since a mount needs its place."""
    found = {"cache": home / ".cache"} | {name: home / path for name, path in _FIXED.items()}
    for path in found.values():
        with suppress(OSError):
            path.mkdir(exist_ok=True)
    return found


def variables(home: Path) -> dict[str, str]:
    cache = home / ".cache" if (home / ".cache").is_dir() else Path("/tmp/cache")
    return {name: str(cache / folder) for name, folder in _MOVED.items()}


def kept_for(folder: Path) -> Path | None:
    """Where the caches of a clone last from one process to the next. None when the folder has no place for them."""
    caches = folder / _FOLDER
    if not caches.parent.is_dir() or caches.resolve() != caches:
        return None
    caches.mkdir(exist_ok=True)
    return caches


def forget(clone: Path) -> None:
    files.delete(clone / _FOLDER)


def note_setup(clone: Path) -> None:
    """Remember what setup has fetched, which later commands may need."""
    if (caches := clone / _FOLDER).is_dir():
        files.replace(caches / _LISTING, json.dumps(dict(_entries(caches))), durable=False)


def restore(clone: Path) -> bool:
    """Remove what was cached after setup. Returns false, and leaves nothing, when something of setup's was changed."""
    caches = clone / _FOLDER
    if not caches.is_dir():
        return True
    try:
        noted = json.loads((caches / _LISTING).read_bytes())
    except (OSError, ValueError):
        noted = None
    present = dict(_entries(caches))
    if noted is None or any(present.get(path) != stamp for path, stamp in noted.items()):
        forget(clone)
        return False
    try:
        for path in sorted(present.keys() - noted.keys()):
            files.delete(Path(path))
    except OSError:
        forget(clone)
        return False
    return True


def _entries(folder: Path | str) -> Iterator[tuple[str, int]]:
    """Each path with its time of change, which no process can set back. Folders have none, and -1 is unreadable."""
    pending = [os.fspath(folder)]
    while pending:
        try:
            entries = list(os.scandir(path := pending.pop()))
        except OSError:
            yield path, -1
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
                yield entry.path, 0
            elif entry.path != os.path.join(folder, _LISTING):
                yield entry.path, entry.stat(follow_symlinks=False).st_ctime_ns
