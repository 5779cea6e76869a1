"""A stand-in for a CLI's own folder: the user's settings to read, room for its state, and the user's own login.

A refresh token works once, so a login is never copied. The CLIs renew one under a lock that they make beside it, and
then rename a new file over it. Both need the real folder, so that is mounted out of the way, with all else covered.
"""

import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from relay.supervisor.process.policy import CliFolder
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.process.sandbox.mounts import Mounts
from relay.supervisor.store import files

_SHORT_LIVED = ("*.lock", "*.lock.*", "*.tmp", "*.tmp.*", ".tmp?*", ".auth-*", "*-wal", "*-shm", "*-journal")
"""Locks and drafts stay uncovered. If one went away before its cover was mounted, bubblewrap would make it again."""


class StandIn:
    def __init__(self, folder: CliFolder, path: Path) -> None:
        self.folder = folder
        self.path = path
        self._shared = bubblewrap.MARK / path.name

    def mount(self, mounts: Mounts) -> None:
        """A session that is resumed finds its stand-in as it left it."""
        users, is_new = self.folder.path, not self.path.exists()
        users.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts.replace(users, self.path)
        for entry in users.iterdir():
            if entry.name not in self.folder.logins and _matches(entry, *self.folder.settings):
                if entry.is_dir():
                    mounts.show_at(entry, entry)
                elif is_new and entry.is_file():
                    shutil.copy(entry, self.path / entry.name)
        if login := self._login:
            self._share(login, mounts)

    @property
    def variables(self) -> dict[str, str]:
        if not (login := self._login):
            return {}
        paths = {"folder": self._shared, "file": self._shared / login.name}
        return {name: value.format(**paths) for name, value in self.folder.login_variables.items()}

    @property
    def _login(self) -> Path | None:
        """None for a user who has only a key. Nothing of their folder is writable then."""
        return next((path.resolve() for name in self.folder.logins if (path := self.folder.path / name).exists()), None)

    def _share(self, login: Path, mounts: Mounts) -> None:
        targets = {Path(name).name: (self.folder.path / name).resolve().name for name in self.folder.logins}
        for name, target in targets.items():
            files.delete(self.path / name)
            (self.path / name).symlink_to(self._shared / target)
        uncovered = [*_SHORT_LIVED, *(f"{target}*" for target in targets.values())]
        others = [entry for entry in login.parent.iterdir() if not _matches(entry, *uncovered)]
        mounts.share(login.parent, self._shared, covering=others)


def _matches(entry: Path, *patterns: str) -> bool:
    return any(fnmatchcase(entry.name, pattern) for pattern in patterns)
