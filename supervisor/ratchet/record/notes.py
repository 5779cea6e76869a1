"""The user's notes to the next builder. A session's line lists those that it used up, so each arrives once."""

import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import files

LIMIT = 20_000


def _folder(paths: RunPaths) -> Path:
    return paths.engine.private / "notes"


def add(paths: RunPaths, text: str) -> None:
    if not text.strip():
        raise RelayError("The note is blank. Write what the next builder should know.")
    if len(text) > LIMIT:
        raise RelayError(f"The note is longer than the limit of {LIMIT} characters. Put it in gauntlet/brief.md.")
    files.replace(_folder(paths) / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}.md", text.strip())


def waiting(paths: RunPaths, used: Iterable[str]) -> dict[str, str]:
    """Each note's text by its name, oldest first."""
    stored = sorted(_folder(paths).glob("[0-9]*.md"))
    return {path.stem: path.read_text(errors="replace") for path in stored if path.stem not in set(used)}


def discard(paths: RunPaths, used: Iterable[str]) -> None:
    for name in used:
        files.remove(_folder(paths) / f"{Path(name).name}.md")
