"""Telling a disk that a command has filled from one that was full before."""

import shutil
import tempfile
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError

_FULL_BYTES = 8 * 1024 * 1024


def full_disk(folder: Path) -> Path | None:
    """This folder or the temporary one, if its disk has next to no room."""
    folder.mkdir(parents=True, exist_ok=True)
    places = (folder, Path(tempfile.gettempdir()))
    return next((place for place in places if shutil.disk_usage(place).free < _FULL_BYTES), None)


def require_room(folder: Path) -> None:
    """A disk that is full through no fault of a round must not decide its verdict."""
    if place := full_disk(folder):
        raise RelayError(f"The disk that holds {place} is full.", Exit.FAILURE, remedy="Free some room, and run again.")
