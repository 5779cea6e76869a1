"""One process tree's sandbox, from making it to clearing it away."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from relay.supervisor.process.policy import Grant, Sandbox, stand_in
from relay.supervisor.process.sandbox import bubblewrap, git_settings, variables, view
from relay.supervisor.process.sandbox.cli_folders import StandIn
from relay.supervisor.process.sandbox.proxy import Hosts, Proxy
from relay.supervisor.store.temporary import temporary_folder

_LISTEN = Path(__file__).with_name("listen.py")
# A missing folder or program is then the command's failure, with the shell's exit codes, and not the sandbox's.
_ENTER = ("/bin/sh", "-c", 'cd "$0" || exit 127; unset OLDPWD; exec "$@"')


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
        kept = grant.stand_ins or temporary
        stand_ins = [StandIn(one, stand_in(kept, one.path)) for one in grant.needs.folders]

        mounts = view.mounts_for(sandbox, grant, argv[0], env, folder, stand_ins, temporary)
        is_writable = grant.writes_its_folder or folder in grant.policy.writable
        git_settings.guard(mounts, folder, is_writable, temporary, cleanup)
        (empty := temporary / "empty").touch()
        self._status = cleanup.enter_context((temporary / "status").open("w+b", buffering=0))
        self.argv = [*bubblewrap.command(has_network=sandbox.network is None), *mounts.arguments(empty)]
        self.argv += ["--json-status-fd", str(self._status.fileno()), "--chdir", "/", "--"]
        self.env = variables.confined(env, sandbox, grant)
        for one in stand_ins:
            self.env |= one.variables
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
    def was_entered(self) -> bool:
        """False when the sandbox itself failed, which must not count against the command."""
        return b'"exit-code"' in os.pread(self._status.fileno(), 4096, 0)
