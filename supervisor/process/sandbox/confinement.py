"""One process tree's sandbox, from making it to clearing it away."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from relay.supervisor.process.policy import Grant, Sandbox, stand_in
from relay.supervisor.process.sandbox import bubblewrap, variables, view
from relay.supervisor.process.sandbox.cli_folders import StandIn
from relay.supervisor.process.sandbox.hosts import Hosts
from relay.supervisor.process.sandbox.proxy import Proxy
from relay.supervisor.store import files
from relay.supervisor.store.temporary import temporary_folder

_LISTEN = Path(__file__).with_name("listen.py")
# A missing folder or program is then the command's failure, with the shell's exit codes, and not the sandbox's.
_ENTER = ("/bin/sh", "-c", 'cd "$0" || exit 127; unset OLDPWD; exec "$@"')
_REDIRECTIONS = (".git/commondir", ".git/config.worktree")
"""Files that would give git other settings. One that does not exist cannot be mounted read-only."""


class Confinement:
    """Start `argv` with `env` and `descriptors`. `cleanup` ends it all, once the tree is gone."""

    def __init__(
        self,
        sandbox: Sandbox,
        grant: Grant,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        cleanup: ExitStack,
    ) -> None:
        folder, temporary = view.own_folder(sandbox, cwd), cleanup.enter_context(temporary_folder("relay-sandbox-"))
        for path in (folder / name for name in _REDIRECTIONS):
            if not os.path.lexists(path):
                cleanup.callback(_discard, path)
        kept = grant.stand_ins or temporary
        self._stand_ins = [StandIn(one, stand_in(kept, one.path)) for one in grant.needs.folders]
        cleanup.callback(self.keep_logins_in_step)

        mounts = view.mounts_for(sandbox, grant, argv[0], env, folder, self._stand_ins, temporary)
        (empty := temporary / "empty").touch()
        self._status = cleanup.enter_context((temporary / "status").open("w+b", buffering=0))
        self.argv = [*bubblewrap.command(has_network=sandbox.network is None), *mounts.arguments(empty)]
        self.argv += ["--json-status-fd", str(self._status.fileno()), "--chdir", "/", "--"]
        self.env = variables.confined(env, sandbox, grant)
        self.descriptors = [self._status.fileno()]
        self.refused: Sequence[str] = []
        if sandbox.network is not None:
            proxy = Proxy(Hosts([*sandbox.network, *grant.needs.hosts]), env)
            cleanup.callback(proxy.close)
            door, ports = proxy.inner_door.fileno(), ",".join(map(str, proxy.ports))
            self.argv += [sys.executable, "-I", "-S", str(_LISTEN), str(door), ports]
            self.env |= proxy.variables
            self.descriptors.append(door)
            self.refused = proxy.refused
        self.argv += [*_ENTER, str(cwd), *argv]

    @property
    def has_login(self) -> bool:
        return any(one.has_login for one in self._stand_ins)

    @property
    def was_entered(self) -> bool:
        """False when the sandbox itself failed, which must not count against the command."""
        return b'"exit-code"' in os.pread(self._status.fileno(), 4096, 0)

    def keep_logins_in_step(self) -> None:
        for one in self._stand_ins:
            one.keep_logins_in_step()


def _discard(path: Path) -> None:
    with suppress(OSError, RecursionError):
        files.delete(path)
