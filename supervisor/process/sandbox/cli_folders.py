"""A stand-in for a CLI's own folder: the user's settings to read, room for its state, and a login that is kept.

The login is copied and not mounted, because a CLI may renew it by renaming a new file over it, which a mount refuses.
"""

import json
import os
import shutil
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from relay.supervisor.process.policy import CliFolder
from relay.supervisor.process.sandbox.mounts import Mounts
from relay.supervisor.store import files

_LARGEST_LOGIN_BYTES = 1024 * 1024


class StandIn:
    def __init__(self, folder: CliFolder, path: Path) -> None:
        self.folder = folder
        self.path = path
        self._logins: dict[str, bytes] = {}
        """Each login as both sides last had it."""

    def mount(self, mounts: Mounts) -> None:
        """A session that is resumed finds its stand-in as it left it."""
        users, is_new = self.folder.path, not self.path.exists()
        users.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts.replace(users, self.path)
        for entry in users.iterdir():
            if entry.name in self.folder.logins:
                self._hand_in(entry.name)
            elif any(fnmatchcase(entry.name, pattern) for pattern in self.folder.settings):
                if entry.is_dir():
                    mounts.show_at(entry, entry)
                elif is_new and entry.is_file():
                    shutil.copy(entry, self.path / entry.name)

    @property
    def has_login(self) -> bool:
        return bool(self._logins)

    def keep_logins_in_step(self) -> None:
        """Both ways: renewing a login voids the old one, and another session or the user may be the one to renew it."""
        for name, known in self._logins.items():
            with suppress(OSError):
                users = (self.folder.path / name).resolve()
                if users.read_bytes() != known:
                    self._hand_in(name)
                elif (renewed := self._read_own(name)) not in (None, known):
                    assert renewed
                    files.replace(users, renewed, mode=0o600)
                    self._logins[name] = renewed

    def _hand_in(self, name: str) -> None:
        with suppress(FileNotFoundError):
            content = (self.folder.path / name).read_bytes()
            draft = self.path.with_name(f"{self.path.name}.login")  # Out of the session's reach.
            files.replace(draft, content, durable=False, mode=0o600)
            draft.replace(self.path / name)
            self._logins[name] = content

    def _read_own(self, name: str) -> bytes | None:
        """None unless it is a whole JSON object: the CLI may be writing it, or have emptied it on a failure."""
        try:
            with open(os.open(self.path / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                content = file.read(_LARGEST_LOGIN_BYTES) or b""
            login = json.loads(content)
        except (OSError, ValueError, RecursionError):
            return None
        return content if login and isinstance(login, dict) else None
