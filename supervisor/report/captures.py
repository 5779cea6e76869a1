"""Captures, embedded in the page within a budget. A candidate's own code wrote them."""

import stat
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.text import clip, one_line, plain

BUDGET_BYTES = 3 * 1024 * 1024
PER_ROUND = 6
_TEXT_BYTES = 2000
_IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "svg": "svg+xml"}


@dataclass(frozen=True)
class Capture:
    """With neither an image nor text, it is only named."""

    name: str
    image: str = ""
    text: str = ""


class CaptureGallery:
    """First come, first served."""

    def __init__(self) -> None:
        self._room = BUDGET_BYTES

    def embed(self, path: Path) -> Capture:
        name, kind = one_line(path.name, 80), _IMAGES.get(path.suffix[1:].lower())
        try:
            # A link could pull any of the user's files into a page that gets shared.
            found = path.lstat()
            size = found.st_size if kind else min(found.st_size, _TEXT_BYTES + 1)
            if not stat.S_ISREG(found.st_mode) or size > self._room:
                return Capture(name)
            with path.open("rb") as file:
                data = file.read(size)
        except OSError:
            return Capture(name)
        self._room -= size
        if kind:
            return Capture(name, image=f"data:image/{kind};base64,{b64encode(data).decode()}")
        if b"\0" in data:
            return Capture(name)
        return Capture(name, text=clip(plain(data.decode(errors="replace")), _TEXT_BYTES))
