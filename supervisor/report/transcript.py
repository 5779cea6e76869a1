"""A session's stored output as lines that a person can read, in bounded memory, while it may still grow."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay.supervisor.text import clip, plain

MAX_LINE_BYTES = 5 * 1024 * 1024
SHOWN_CHARACTERS = 20_000


class Transcript:
    def __init__(self, folder: Path, describe: Callable[[dict[str, Any]], str | None]) -> None:
        self._stream = _Tail(folder / "stream.jsonl")
        self._stderr = _Tail(folder / "stderr.txt")
        self._describe = describe

    def news(self, *, is_over: bool) -> Iterator[str]:
        """What was written since the last call. Until the session is over, an unfinished line is held back."""
        for line in self._stream.lines(is_over):
            if shown := _harmless(self._readable(line)):
                yield shown
        for line in self._stderr.lines(is_over):
            if shown := _harmless(line):
                yield f"stderr: {shown}"

    def _readable(self, line: str) -> str:
        event = None
        with suppress(ValueError, RecursionError):
            event = json.loads(line)
        if not isinstance(event, dict):
            return line
        if event.get("type") == "relay":
            return f"relay: {event.get('text')}"
        return self._describe(event) or ("" if "type" in event else line)


def _harmless(text: str) -> str:
    return plain(clip(text, SHOWN_CHARACTERS)).rstrip()


class _Tail:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._is_skipping = False

    def lines(self, is_over: bool) -> Iterator[str]:
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while line := file.readline(MAX_LINE_BYTES):
                is_whole = line.endswith(b"\n")
                if not (is_whole or is_over or len(line) == MAX_LINE_BYTES):
                    return
                self._offset += len(line)
                if not self._is_skipping:
                    yield line.decode(errors="replace")
                self._is_skipping = not is_whole
