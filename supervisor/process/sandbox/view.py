"""Which paths a confined process can read and write. Each step here can overrule the ones before it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import relay.hooks
from relay.supervisor.process import environment
from relay.supervisor.process.policy import Grant, Sandbox
from relay.supervisor.process.sandbox import caches
from relay.supervisor.process.sandbox.cli_folders import StandIn
from relay.supervisor.process.sandbox.mounts import Mounts

SERVICES = Path("/run")
"""Where the sockets of Docker, the message bus and most agents are. A read-only socket still takes connections."""
_SYSTEM = [Path("/etc/resolv.conf"), *(SERVICES / name for name in ("current-system", "opengl-driver", "wrappers"))]
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "GPG_AGENT_INFO", "TMUX")
_CLONE_MARK = ".git/relay-root"
_KEPT_IN_GIT = (
    "config",
    "config.worktree",
    "hooks",
    "relay-config",
    "relay-filters",
    "relay-root",
    "relay-installed",
    "relay-built",
)


def own_folder(sandbox: Sandbox, cwd: Path) -> Path:
    """The clone that holds `cwd`. The outermost counts, since a process can plant the mark anywhere inside its own."""
    if cwd == sandbox.start:
        return sandbox.root.resolve()
    return next((folder for folder in reversed(cwd.parents) if (folder / _CLONE_MARK).exists()), cwd).resolve()


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def mounts_for(
    sandbox: Sandbox,
    grant: Grant,
    program: str,
    env: Mapping[str, str],
    folder: Path,
    stand_ins: Sequence[StandIn],
    temporary: Path,
) -> Mounts:
    """`folder` is the process's own, and `temporary` an empty one that goes when it ends."""
    mounts, policy, home = Mounts(), grant.policy, home_of(env)
    mounts.add("foreign", [SERVICES])
    for number, path in enumerate(_temporary_folders(env, home)):
        # On disk for builds, which can fill memory. Codex's own read-only sandbox starts only with one in memory.
        mounts.replace(path, temporary / str(number) if grant.writes_its_folder else None)
    mounts.show_installed([home])
    cache = caches.kept_for(folder) if grant.writes_its_folder else None
    for name, path in caches.places(home).items():
        mounts.replace(path, (cache or temporary) / name)

    mounts.add("foreign", sandbox.foreign)
    mounts.add("hidden", [*_sockets(env), *sandbox.hidden, *sandbox.logins, *policy.deny_read])
    for one in stand_ins:
        one.mount(mounts)

    mounts.add("readable", [*grant.needs.files, *grant.needs.readable, *sandbox.readable, *policy.readable])
    mounts.add("writable" if grant.writes_its_folder else "readable", [folder])
    mounts.add("writable", [*sandbox.writable, *policy.writable])
    mounts.show_installed([*_SYSTEM, *_installed(program, env)])
    mounts.show(_relay_itself())

    _guard_git(mounts, folder, grant.writes_its_folder or folder in policy.writable)
    if grant.stand_ins:
        grant.stand_ins.mkdir(parents=True, exist_ok=True)
    # These are mounted from, so a link put in their place would open any folder to the next process.
    mounts.add("writable", [cache.parent] if cache else [])
    mounts.add("hidden", filter(None, [cache, grant.stand_ins]))
    return mounts


def _guard_git(mounts: Mounts, folder: Path, is_writable: bool) -> None:
    """git runs the programs that its settings name, and Relay and the user run git here outside the sandbox."""
    git = folder / ".git"
    if is_writable and git.is_dir() and not git.is_symlink():
        mounts.add("writable", [git])  # A mount cannot be moved aside.
        mounts.freeze(git / name for name in _KEPT_IN_GIT)
    else:
        mounts.freeze([git])
    if not (folder / _CLONE_MARK).exists():
        mounts.freeze([folder / "relay.json"])


def _temporary_folders(env: Mapping[str, str], home: Path) -> list[Path]:
    named = ["/tmp", "/var/tmp", tempfile.gettempdir(), env.get("TMPDIR"), env.get("XDG_RUNTIME_DIR")]
    paths = dict.fromkeys(Path(name) for name in named if name and os.path.isabs(name))
    return [path for path in paths if path != home and path.name]


def _sockets(env: Mapping[str, str]) -> list[Path]:
    values = (env.get(name, "").removeprefix("unix://") for name in _SOCKET_VARIABLES)
    return [Path(value.split(",")[0].split(":")[0]) for value in values if value.startswith("/")]


def _relay_itself() -> list[Path]:
    """The hooks and `relay round` run inside. An editable install keeps its packages side by side in the source."""
    source = Path(relay.hooks.__file__).parent.parent
    packages = [source / name for name in ("cli", "doctor", "hooks", "supervisor", "teams")]
    return [Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable), environment.launcher().parent, *packages]


def _installed(program: str, env: Mapping[str, str]) -> Iterator[Path]:
    """The folders on PATH and the program, each with what it was installed with."""
    path = env.get("PATH", os.defpath)
    named = [*path.split(os.pathsep), shutil.which(program, path=path) or ""]
    for found in map(Path, dict.fromkeys(filter(os.path.isabs, named))):
        real = found.resolve()
        if (found.parent / "pyvenv.cfg").exists():
            yield found.parent
        yield from (folder for folder in reversed(real.parents) if folder.name == "node_modules")
        yield found
