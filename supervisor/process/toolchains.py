"""Each clone builds and installs into folders of its own, wherever the user's shell and settings would have it write.

An active virtual or conda environment gets an overlay: a virtual environment in the clone that imports all that the
user's holds, and takes whatever is installed.
"""

import hashlib
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from relay.supervisor.store import files

CACHES = ".git/relay-caches"
"""In a clone. It is kept and cleared along with what setup made."""
CLONE_MARK = ".git/relay-root"
"""It holds the path of the user's tree."""
# Caches of downloads, and those that go by a file's content, cannot carry one commit's build into another's.
_BUILD_FOLDERS = (
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "MIX_BUILD_ROOT", "MIX_BUILD_PATH"),
    *("UV_PROJECT_ENVIRONMENT", "TOX_WORK_DIR", "PYTHONPYCACHEPREFIX", "HYPOTHESIS_STORAGE_DIRECTORY"),
    *("MYPY_CACHE_DIR", "RUFF_CACHE_DIR", "NUMBA_CACHE_DIR", "CYTHON_CACHE_DIR", "TORCH_EXTENSIONS_DIR"),
    *("NX_CACHE_DIRECTORY", "TURBO_CACHE_DIR", "NODE_COMPILE_CACHE", "ZIG_LOCAL_CACHE_DIR"),
)
_CARGO_KEYS = {"target-dir": "CARGO_BUILD_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
# Poetry and Pipenv would keep the environment outside the clone, and uv would hard-link its files to its cache.
_DEFAULTS = {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "PIPENV_VENV_IN_PROJECT": "1", "UV_LINK_MODE": "copy"}
_ACTIVE = {"VIRTUAL_ENV": "pyvenv.cfg", "CONDA_PREFIX": "conda-meta"}
"""Each variable that names an active environment, with the entry that such an environment has."""
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_PYTHON_SCRIPT = re.compile(rb"#!(/bin/sh\n'''exec' .*python.*\n' '''|/.*/python[\w.]*( .*)?)\n")
_MANAGERS = re.compile(r"conda(-.*)?|(micro)?mamba")
"""They find their own installation by their path, so they are left where they are."""


def clone_around(cwd: Path) -> Path | None:
    """The outermost counts, since a process can plant the mark anywhere inside its own clone."""
    return next((folder for folder in reversed((cwd, *cwd.parents)) if os.path.exists(folder / CLONE_MARK)), None)


def variables(cwd: Path, env: Mapping[str, str]) -> dict[str, str]:
    """What to change in `env`. It writes nothing, and changes nothing for a process outside a clone."""
    if not (clone := clone_around(cwd)):
        return {}
    named = _cargo_folders(cwd, env) | {name: env[name] for name in _BUILD_FOLDERS if env.get(name)}
    outside = (name for name, path in named.items() if _leads_outside(path, cwd, clone))
    changes = {name: str(clone / CACHES / name) for name in outside}
    changes |= {name: value for name, value in _DEFAULTS.items() if name not in env}
    for name, users, overlay in _overlays(clone, env):
        folders = changes.get("PATH", env.get("PATH", os.defpath)).split(os.pathsep)
        is_users = [os.path.realpath(folder) == os.path.realpath(users / "bin") for folder in folders]
        if any(is_users):
            folders.insert(is_users.index(True), str(overlay / "bin"))
        changes |= {name: str(overlay), "PATH": os.pathsep.join(folders)}
    return changes


def prepare(cwd: Path, env: Mapping[str, str]) -> None:
    """Make the overlays that `variables` names for the same arguments, unless they are there."""
    if not (clone := clone_around(cwd)):
        return
    for _, users, overlay in _overlays(clone, env):
        if overlay.parent.is_symlink():
            files.remove(overlay.parent)
        if not overlay.exists():
            draft = overlay.with_suffix(".draft")
            for leftover in (draft, overlay):
                files.delete(leftover)
            _make_overlay(users, draft, overlay, clone)
            draft.rename(overlay)


def _leads_outside(path: str, cwd: Path, clone: Path) -> bool:
    return path.startswith("~") or not Path(os.path.normpath(cwd / path)).is_relative_to(clone)


def _cargo_folders(cwd: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Those that cargo's config files name, by the variable that overrules them. The nearest file wins."""
    cargo_home = Path(env.get("CARGO_HOME") or Path(env.get("HOME") or Path.home(), ".cargo"))
    found: dict[str, str] = {}
    for folder in (*(place / ".cargo" for place in (cwd, *cwd.parents)), cargo_home):
        for path in filter(os.path.isfile, (folder / "config", folder / "config.toml")):
            with suppress(OSError, ValueError, TypeError, RecursionError):  # cargo itself says what is wrong there.
                build = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("build", {})
                found = {
                    name: str(folder.parent / build[key]) for key, name in _CARGO_KEYS.items() if key in build
                } | found
    return found


def _overlays(clone: Path, env: Mapping[str, str]) -> Iterator[tuple[str, Path, Path]]:
    """For each active environment: its variable, its folder and its overlay's."""
    for name, mark in _ACTIVE.items():
        users = Path(env.get(name, ""))
        if users.is_absolute() and os.path.exists(users / mark) and not users.is_relative_to(clone):
            yield name, users, clone / CACHES / f"env-{hashlib.sha256(os.fsencode(users)).hexdigest()[:8]}"


def _make_overlay(users: Path, draft: Path, overlay: Path, clone: Path) -> None:
    """It has no conda-meta, so conda refuses to install into it, and so never reaches the user's."""
    for folder in ("bin", "lib", "include"):
        (draft / folder).mkdir(parents=True)
    for entry in (*users.glob("lib/*"), *users.glob("include/*")):  # For builds that look under $CONDA_PREFIX.
        if not entry.name.startswith(("python", "pypy", "site")):
            (draft / entry.relative_to(users)).symlink_to(entry)
    for program in users.glob("bin/*"):
        if program.is_file() and not _MANAGERS.fullmatch(program.name):
            _pass_on(program, draft / "bin" / program.name, overlay)
    for packages in users.glob("lib/*/site-packages"):
        lines = [*_editable_installs(packages, clone), f"import site; site.addsitedir({str(packages)!r})", ""]
        # Python reads these files in the order of their names, and what is installed later must come first.
        (own := draft / packages.relative_to(users)).mkdir(parents=True)
        files.replace(own / "zzz-relay.pth", "\n".join(lines), durable=False)
    if (users / "pyvenv.cfg").exists():
        files.replace(draft / "pyvenv.cfg", (users / "pyvenv.cfg").read_bytes(), durable=False)
    elif (users / "bin/python").exists():
        files.replace(draft / "pyvenv.cfg", f"home = {users}/bin\ninclude-system-site-packages = true\n", durable=False)


def _pass_on(program: Path, target: Path, overlay: Path) -> None:
    """A Python script is made to start the overlay's interpreter. Other scripts are found further down PATH."""
    with suppress(PermissionError), program.open("rb") as file:
        head = file.read(1024)
        if head.startswith(_EXECUTABLES):
            target.symlink_to(program.resolve())
        elif start := _PYTHON_SCRIPT.match(head):
            text = _shebang(overlay / "bin/python") + head[start.end() :] + file.read()
            files.replace(target, text, durable=False, mode=0o777)
        elif program.name == "activate":
            text = (head + file.read()).replace(os.fsencode(program.parent.parent), os.fsencode(overlay))
            files.replace(target, text, durable=False)


def _shebang(python: Path) -> bytes:
    """The kernel takes no long path there, and none with a space. Then a line of shell does it, as pip has it."""
    if re.fullmatch(rb"\S{,120}", path := os.fsencode(python)):
        return b"#!" + path + b"\n"
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n")


def _editable_installs(packages: Path, clone: Path) -> Iterator[str]:
    """Folders of the user's tree that their environment imports from, as the clone has them."""
    root = Path(os.fsdecode((clone / CLONE_MARK).read_bytes()))
    for listing in sorted(packages.glob("*.pth")):
        for path in map(Path, listing.read_text(errors="replace").splitlines()):
            if path.is_relative_to(root) and not path.is_relative_to(packages):
                yield str(clone / path.relative_to(root))
