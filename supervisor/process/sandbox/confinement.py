"""One process tree's sandbox, from making it to clearing it away."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from relay.supervisor.process.policy import Grant, Sandbox, stand_in
from relay.supervisor.process.sandbox import bubblewrap, variables, view
from relay.supervisor.process.sandbox.cli_folders import StandIn
from relay.supervisor.process.sandbox.mounts import Mounts
from relay.supervisor.process.sandbox.proxy import Hosts, Proxy
from relay.supervisor.process.toolchains import CLONE_MARK
from relay.supervisor.store import files
from relay.supervisor.store.temporary import temporary_folder

_LISTEN = Path(__file__).with_name("listen.py")
# A missing folder or program is then the command's failure, with the shell's exit codes, and not the sandbox's.
_ENTER = ("/bin/sh", "-c", 'cd "$0" || exit 127; unset OLDPWD; exec "$@"')
_GIT_READ_ONLY = (
    *("config", "config.worktree", "hooks"),
    *("relay-config", "relay-filters", "relay-root", "relay-installed", "relay-built"),
)
_GIT_REDIRECTIONS = ("commondir", "config.worktree")
"""Files that would give git other settings. One that does not exist cannot be mounted read-only."""
_GIT_CONFIG = "relay-settings/config"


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
        _guard_git_settings(mounts, folder, is_writable, temporary, cleanup)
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


def _guard_git_settings(mounts: Mounts, folder: Path, is_writable: bool, temporary: Path, cleanup: ExitStack) -> None:
    """git runs the programs that its settings name, and is also run here outside the sandbox."""
    git = folder / ".git"
    is_clone = (folder / CLONE_MARK).exists()
    for path in (git / name for name in _GIT_REDIRECTIONS):
        if not os.path.lexists(path):
            cleanup.callback(_discard, path)
    if is_writable and git.is_dir() and not git.is_symlink():
        mounts.add("writable", [git])  # A mount cannot be moved aside.
        if is_clone and (git / "config").is_file():
            _lend_a_copy(mounts, git, temporary / "git-settings", cleanup)
        mounts.freeze(git / name for name in _GIT_READ_ONLY)
    else:
        mounts.freeze([git])
    if not is_clone:
        mounts.freeze([folder / "relay.json"])


def _lend_a_copy(mounts: Mounts, git: Path, private: Path, cleanup: ExitStack) -> None:
    """So that `git config` works inside, as install scripts expect, and changes nothing for git outside.

    git renames a new file over its config, which a mount refuses, but it follows a link. So the config becomes a link
    into a folder, and the process has a copy of that folder.
    """
    content = (git / "config").read_bytes()
    if not (git / "config").is_symlink():
        _discard((git / _GIT_CONFIG).parent)
        (git / _GIT_CONFIG).parent.mkdir()
        files.replace(git / _GIT_CONFIG, content, durable=False, mode=0o600)
        _link(git)
    mounts.replace((git / _GIT_CONFIG).parent, private)
    files.replace(private / "config", content, durable=False, mode=0o600)
    cleanup.callback(_link, git)


def _link(git: Path) -> None:
    with suppress(OSError):  # The clone may be gone.
        _discard(draft := git / "relay-settings.link")
        draft.symlink_to(_GIT_CONFIG)
        if (git / "config").is_dir():
            _discard(git / "config")
        draft.replace(git / "config")


def _discard(path: Path) -> None:
    with suppress(OSError, RecursionError):
        files.delete(path)
