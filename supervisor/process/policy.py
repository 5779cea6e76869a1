"""What a process may read, write and reach. The hooks, each CLI's deny rules and the sandbox all derive from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Sandbox:
    """What holds for every process of one project on one machine."""

    root: Path
    start: Path
    """The root's `directory`. A process that is started there works in the user's own tree, as the pair does."""
    hidden: Sequence[Path] = ()
    """Credentials, sealed checks and `sandbox.hide`."""
    logins: Sequence[Path] = ()
    """The folders and files of every coding CLI. They are hidden from all but that CLI."""
    foreign: Sequence[Path] = ()
    """The user's tree and the other clones. They are hidden too, apart from installed programs that lie in them."""
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    network: Sequence[str] | None = None
    """The hosts that may be reached. None leaves the network open."""
    variables: Sequence[str] = ()
    """Patterns for the secret-named variables that the user passes on."""


@dataclass(frozen=True)
class Policy:
    """What holds for one process. It may write its own folder, even when that lies inside a denied one."""

    deny_read: Sequence[Path] = ()
    deny_write: Sequence[Path] = ()
    protect: Sequence[str] = ()
    """Patterns relative to its own folder. Only the hooks and the judge enforce them."""
    readable: Sequence[Path] = ()
    """What it needs to read although a sandbox would hide it."""
    writable: Sequence[Path] = ()
    """What Relay's own commands, or the process, must write outside its folder although a sandbox would refuse."""

    def within(self, sandbox: Sandbox | None) -> Self:
        """The rules for the hooks and the CLI, so that they refuse what the sandbox hides and allow what it grants.

        They know no exceptions, so a folder that holds a grant is left to the sandbox.
        """
        if not sandbox:
            return self
        granted = [*sandbox.readable, *sandbox.writable, *self.readable, *self.writable]
        hidden = [path for path in sandbox.hidden if path.exists() and not holds_any(path, granted)]
        return replace(
            self,
            deny_read=list(dict.fromkeys([*self.deny_read, *hidden])),
            deny_write=[path for path in self.deny_write if not holds_any(path, sandbox.writable)],
        )


@dataclass(frozen=True)
class CliFolder:
    """A folder in which a CLI keeps its settings, its login and its state. A confined session gets a stand-in."""

    path: Path
    settings: Sequence[str] = ()
    """Patterns for the entries that the stand-in shows. Nothing that a session does to them reaches the user's."""
    logins: Sequence[str] = ()
    """The login file, and any lock that goes by another name. The stand-in has links to the user's own."""
    login_variables: Mapping[str, str] = field(default_factory=dict)
    """For a CLI that follows no such link: variables that tell it the login's `{folder}` or `{file}`."""


@dataclass(frozen=True)
class Needs:
    """What a coding CLI needs in order to work inside the sandbox."""

    folders: Sequence[CliFolder] = ()
    files: Sequence[Path] = ()
    """Files of its own outside those folders, which it only reads."""
    readable: Sequence[Path] = ()
    """Credentials that it shares with other programs."""
    variables: Sequence[str] = ()
    """Patterns for the secret-named variables that it is given."""
    hosts: Sequence[str] = ()
    """Its service."""


@dataclass(frozen=True)
class Grant:
    """What one process gets of a sandbox."""

    policy: Policy = Policy()
    needs: Needs = Needs()
    stand_ins: Path | None = None
    """Where the stand-ins for its CLI's folders are kept, for the supervisor to read. None discards them."""
    writes_its_folder: bool = True


def stand_in(stand_ins: Path, folder: Path) -> Path:
    return stand_ins / "-".join(folder.parts[-2:]).lstrip("/")


def holds_any(folder: Path, paths: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for path in paths)
