"""Package managers get caches of their own, one set for each clone. The user's are neither read nor written."""

from contextlib import suppress
from pathlib import Path

CACHES = ".git/relay-caches"
"""In a clone. It is kept and cleared along with what setup made."""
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
    caches = folder / CACHES / "sandbox"
    if not (folder / ".git").is_dir() or caches.resolve() != caches:
        return None
    caches.mkdir(parents=True, exist_ok=True)
    return caches
