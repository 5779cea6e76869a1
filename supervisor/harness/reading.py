"""What the readers share: following a CLI's own log, adding up replies, and noting what went wrong."""

import json
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

from relay.supervisor.harness.base import Event, Failure, Progress, Reader, Tokens
from relay.supervisor.harness.fields import obj, string
from relay.supervisor.text import clip

_GUARD_MARK = "Relay:"
"""Each reason that Relay's guard gives starts with this."""
_MOST_NOTES = 50
MOST_TEXT = 200_000
_MOST_RECENT = 1024
_LONGEST_LINE = 8 * 1024 * 1024
_SUBJECTS = ("file_path", "filePath", "target_file", "pattern", "path", "url", "description", "tool_name")
_buckets = attrgetter("input", "output", "cache_read", "cache_write")


class LogTail:
    """The JSON lines that a file has gained since the last look."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def read(self, *needles: bytes) -> Iterator[Event]:
        """Only lines that hold one of `needles` are parsed."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline(_LONGEST_LINE)).endswith(b"\n") or len(line) == _LONGEST_LINE:
                    self._offset += len(line)
                    if any(needle in line for needle in needles) and (event := parse(line)):
                        yield event
        except (OSError, ValueError):
            return


class ReplyTotals:
    """A sum over replies, each of which may be reported several times as it grows."""

    def __init__(self) -> None:
        self.tokens = Tokens()
        self.replies = 0
        self._recent: dict[str, Tokens] = {}

    def add(self, reply: str, tokens: Tokens) -> None:
        self.replies += reply not in self._recent
        known = self._recent.get(reply, Tokens())
        self.tokens += Tokens(*(max(0, new - old) for new, old in zip(_buckets(tokens), _buckets(known), strict=True)))
        remember(self._recent, reply, most(known, tokens))


def anthropic_tokens(usage: Any, progress: Progress) -> Tokens:
    """From a usage object in Anthropic's shape, whose buckets are already apart."""
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Tokens(*(progress.figure(obj(usage).get(name)) for name in names))


def most(*accounts: Tokens) -> Tokens:
    """The best that several partial accounts of the same spend can say."""
    return Tokens(*map(max, zip(*map(_buckets, accounts), strict=True)))


def remember(recent: dict[str, Any], key: str, value: Any) -> None:
    recent[key] = value
    if len(recent) > _MOST_RECENT:
        del recent[next(iter(recent))]


def note(notes: list[str], text: str) -> None:
    if len(notes) < _MOST_NOTES and (short := clip(text, 500)) not in notes:
        notes.append(short)


def note_denial(reader: Reader, call: str, reason: str) -> None:
    """Unless it was Relay's own doing: its guard, its deny rules, or a tool that this session is not meant to have."""
    request = reader.request
    names_a_rule = any(str(path) in call + reason for path in (*request.deny_read, *request.deny_write))
    if request.access == "write" and _GUARD_MARK not in reason and not names_a_rule:
        note(reader.progress.denied, call)


def note_failure(reader: Reader, message: str, classed: Failure | None) -> None:
    """An error of no known class must still reach the user."""
    reader.progress.failure = classed
    if not classed:
        reader.progress.error = clip(message, 500) or "no reason given"
        note(reader.progress.warnings, f"{reader.request.settings.name} failed: {message}")


def parse(text: str | bytes) -> Event:
    try:
        return obj(json.loads(text if isinstance(text, str) else text.decode(errors="replace")))
    except (ValueError, RecursionError):
        return {}


def found(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except (OSError, ValueError):
        return []


def step(tool: Any, arguments: Any) -> str:
    """A tool call in a few words. A shell command stands for itself."""
    if command := string(obj(arguments).get("command")):
        return clip(command, 500)
    subject = next(filter(None, (string(obj(arguments).get(key)) for key in _SUBJECTS)), "")
    return clip(f"{string(tool)}: {subject}" if subject else string(tool), 500)
