"""Package managers get caches of their own, one set for each clone. The user's are never written."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from relay.supervisor.process.toolchains import CACHES

_MOVED = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "UV_TOOL_BIN_DIR": "bin",
    "UV_PYTHON_BIN_DIR": "bin",
    "PIPX_HOME": "pipx",
    "POETRY_CACHE_DIR": "pypoetry",
    "CONDA_PKGS_DIRS": "conda/pkgs",
    "npm_config_cache": "npm",
    "COREPACK_HOME": "node/corepack",
    "PNPM_HOME": "pnpm-home",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven-wrapper",
}
"""Each variable moves a cache to that folder under ~/.cache."""


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def replaced_folders(env: Mapping[str, str]) -> dict[str, Path]:
    """By name. They cannot be moved by a variable without the settings or the programs that lie in or beside them."""
    cargo = _cargo_home(env)
    found = {"cache": home_of(env) / ".cache", "cargo-registry": cargo / "registry", "cargo-git": cargo / "git"}
    for path in found.values():
        with suppress(OSError):  # A mount needs its place, and the tool would make it anyway.
            path.mkdir(exist_ok=True)
    # conda and micromamba write in this folder whatever their variables say.
    conda = home_of(env) / ".conda"
    if env.get("CONDA_EXE") or any(shutil.which(name, path=env.get("PATH")) for name in ("conda", "micromamba")):
        with suppress(OSError):
            conda.mkdir(exist_ok=True)
    return found | {"uv-python": _uv_pythons(env), "conda": conda}


def installed(env: Mapping[str, str]) -> list[Path]:
    """The user's own Pythons and conda environments, which stay readable inside the replaced folders."""
    conda = home_of(env) / ".conda"
    return [*_uv_pythons(env).glob("[!.]*"), *conda.glob("envs/[!.]*"), *conda.glob("*condarc*")]


def variables(env: Mapping[str, str]) -> dict[str, str]:
    cache = home_of(env) / ".cache" if (home_of(env) / ".cache").is_dir() else Path("/tmp/cache")
    moved = {name: str(cache / folder) for name, folder in _MOVED.items()}
    # A folder that the user does not have yet cannot be replaced.
    for name, folder in (("CARGO_HOME", _cargo_home(env)), ("UV_PYTHON_INSTALL_DIR", _uv_pythons(env))):
        if not folder.is_dir():
            moved[name] = str(cache / name.lower())
    # conda makes a new environment in the first of these folders, and still finds those in the others.
    named = "CONDA_ENVS_DIRS" if "CONDA_ENVS_DIRS" in env else "CONDA_ENVS_PATH"
    moved[named] = ":".join(filter(None, [str(cache / "conda/envs"), env.get(named)]))
    moved["CONDA_REGISTER_ENVS"] = "false"
    moved["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={cache}/maven".lstrip()
    return moved


def kept_for(folder: Path) -> Path | None:
    """Where the caches of a clone last from one process to the next. None when the folder has no place for them."""
    caches = folder / CACHES / "sandbox"
    if not (folder / ".git").is_dir() or caches.resolve() != caches:
        return None
    caches.mkdir(parents=True, exist_ok=True)
    return caches


def _cargo_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CARGO_HOME") or home_of(env) / ".cargo")


def _uv_pythons(env: Mapping[str, str]) -> Path:
    data = Path(env.get("XDG_DATA_HOME") or home_of(env) / ".local/share")
    return Path(env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
