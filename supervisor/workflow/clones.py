"""Clones that a workflow keeps between its starts, and that `relay clean` may free."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.lock import is_held


@dataclass(frozen=True)
class Clones:
    whose: str
    folders: Sequence[Path]
    owner: EnginePaths | None = None
    """None when their working tree was moved or removed."""
    obstacle: Callable[[], str] = str
    """Why they must stay even when no supervisor is running, or blank."""

    @property
    def present(self) -> list[Path]:
        return [folder for folder in self.folders if folder.is_dir()]

    def why_kept(self) -> str:
        return "it is running" if self.owner and is_held(self.owner.lock) else self.obstacle()

    def free(self, save: Callable[[Path], None]) -> None:
        """`save` is given each folder before it goes."""
        with hold_lock(self.owner) if self.owner else nullcontext():
            for folder in () if self.obstacle() else self.present:
                save(folder)
                files.delete(folder)


def size(folder: Path) -> int:
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(place, name)).st_blocks * 512
    return total
