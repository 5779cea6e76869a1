"""From a file to a TaskList, whichever format it has."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import folder
from relay.supervisor.ratchet.backlog.entries import ListError, Reading, refuse_too_many
from relay.supervisor.ratchet.backlog.formats import JSON_FORMATS, MARKDOWN_FORMATS, first_release
from relay.supervisor.ratchet.backlog.formats.json_list import Node
from relay.supervisor.ratchet.backlog.formats.markdown import Document
from relay.supervisor.ratchet.backlog.task_list import TaskList, assemble
from relay.supervisor.store import user_files

MAX_BYTES = 8 * 1024 * 1024
_MOST_JSON_VALUES = 500_000

_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*\{)')


def read_list(path: Path) -> TaskList:
    path = user_files.locate(path)
    return parse_list(list_bytes(path), str(path))


def list_bytes(path: Path) -> bytes:
    return folder.pack(path, MAX_BYTES) if path.is_dir() else user_files.read_bytes(path, MAX_BYTES)


def parse_list(data: bytes, source: str, root: Path = Path(), *, as_first_release: bool = False) -> TaskList:
    """`source` is the list's path from `root`, where a format may keep settings beside it.

    The positions of its ticks count the characters after any byte order mark, with line ends as they are.
    """
    try:
        reading = folder.read(data) if folder.is_packed(data) else _read_file(data, source, root, as_first_release)
        if not reading.entries:
            remedy = "Write one like `- [ ] Add a login page`, or use `relay plan`."
            raise ListError("", "it holds no tasks.", " ".join([*reading.omissions[:1], remedy]))
        return assemble(reading)
    except ListError as error:
        place = f"{source}, {error.place}" if error.place else source
        raise RelayError(f"{place}: {error}", remedy=error.remedy) from None


def _read_file(data: bytes, source: str, root: Path, as_first_release: bool) -> Reading:
    text = user_files.decode_exactly(data, source)
    is_json = source.lower().endswith(".json") or _OPENS_AS_JSON.match(text)
    if not as_first_release:
        return _read_json(text, source, root / source) if is_json else _read_markdown(text, MARKDOWN_FORMATS)
    # It looked at no settings beside a list.
    reading = _read_json(text, source, Path(os.devnull)) if is_json else _read_markdown(text, [first_release.read])
    return replace(reading, format=f"{reading.format}, as Relay 0.1 read it when it began this run")


def _read_markdown(text: str, formats: Sequence[Callable[[Document], Reading | None]]) -> Reading:
    document = Document(text)
    document.refuse_broken_boxes()
    reading = next(reading for read in formats if (reading := read(document)))
    ticks = [group.tick for group in reading.groups]
    first = min([*(entry.span[0] for entry in reading.entries), *(tick.start for tick in ticks)], default=0)
    return replace(reading, rules=document.rules(first), omissions=document.omissions(reading.entries, ticks))


def _read_json(text: str, source: str, path: Path) -> Reading:
    refuse_too_many(sum(map(text.count, "[{,")), _MOST_JSON_VALUES, "commas and brackets")
    user_files.parse_json(text, source)
    root = Node.at(text, 0)
    for read in JSON_FORMATS if isinstance(root.value, list | dict) else ():
        if reading := read(root, path):
            return reading
    raise ListError(
        "", "it holds no tasks.", 'Put them in a list, by itself or under "userStories", "features" or "tasks".'
    )
