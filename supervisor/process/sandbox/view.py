"""Which paths a confined process can read and write. Each step here can overrule the ones before it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import relay.hooks
from relay.supervisor.process import environment, toolchains
from relay.supervisor.process.policy import Grant, Sandbox
from relay.supervisor.process.sandbox import caches
from relay.supervisor.process.sandbox.cli_folders import StandIn
from relay.supervisor.process.sandbox.mounts import Mounts

SERVICES = Path("/run")
"""Where the sockets of Docker, the message bus and most agents are. A read-only socket still takes connections."""
_SYSTEM = [Path("/etc/resolv.conf"), *(SERVICES / name for name in ("current-system", "opengl-driver", "wrappers"))]
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "GPG_AGENT_INFO", "TMUX")


def own_folder(sandbox: Sandbox, cwd: Path) -> Path:
    """The clone that holds `cwd`, or the user's tree for a process that works there."""
    if cwd == sandbox.start:
        return sandbox.root.resolve()
    return (toolchains.clone_around(cwd) or cwd).resolve()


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
    mounts, policy, home = Mounts(), grant.policy, caches.home_of(env)
    mounts.add("foreign", [SERVICES])
    for number, path in enumerate(_temporary_folders(env, home)):
        # On disk for builds, which can fill memory. Codex's own read-only sandbox starts only with one in memory.
        mounts.replace(path, temporary / str(number) if grant.writes_its_folder else None)
    mounts.show_installed([home])
    cache = caches.kept_for(folder) if grant.writes_its_folder else None
    for name, path in caches.replaced_folders(env).items():
        mounts.replace(path, (cache or temporary) / name)

    mounts.add("foreign", sandbox.foreign)
    mounts.add("hidden", [*_sockets(env), *sandbox.hidden, *sandbox.logins, *policy.deny_read])
    for one in stand_ins:
        one.mount(mounts)

    mounts.add("readable", [*grant.needs.files, *grant.needs.readable, *sandbox.readable, *policy.readable])
    mounts.add("writable" if grant.writes_its_folder else "readable", [folder])
    mounts.add("writable", [*sandbox.writable, *policy.writable])
    mounts.show_installed([*_SYSTEM, *caches.installed(env), *_installed(program, env)])
    mounts.show(_relay_itself())

    if grant.stand_ins:
        grant.stand_ins.mkdir(parents=True, exist_ok=True)
    # These are mounted from, so a link put in their place would open any folder to the next process.
    mounts.add("writable", [cache.parent] if cache else [])
    mounts.add("hidden", filter(None, [cache, grant.stand_ins]))
    return mounts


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
        if any(os.path.exists(found.parent / mark) for mark in ("pyvenv.cfg", "conda-meta")):
            yield found.parent
        yield from (folder for folder in reversed(real.parents) if folder.name == "node_modules")
        yield found
