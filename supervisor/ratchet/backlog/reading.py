"""From a file to a TaskList, whichever format it has."""

import re
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.entries import ListError, Reading
from relay.supervisor.ratchet.backlog.formats import JSON_FORMATS, MARKDOWN_FORMATS
from relay.supervisor.ratchet.backlog.formats.json_list import Node
from relay.supervisor.ratchet.backlog.formats.markdown import Document
from relay.supervisor.ratchet.backlog.task_list import TaskList, assemble
from relay.supervisor.store import user_files

MAX_BYTES = 8 * 1024 * 1024

_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*\{)')


def read_list(path: Path) -> TaskList:
    path = user_files.locate(path)
    return parse_list(user_files.read_bytes(path, MAX_BYTES), str(path))


def parse_list(data: bytes, source: str) -> TaskList:
    """The positions of its ticks count the characters after any byte order mark, with line ends as they are."""
    text = user_files.decode_exactly(data, source)
    try:
        is_json = source.lower().endswith(".json") or _OPENS_AS_JSON.match(text)
        reading = _read_json(text, source) if is_json else _read_markdown(text)
        if not reading.entries:
            raise ListError("", "it holds no tasks.", "Write one like `- [ ] Add a login page`, or use `relay plan`.")
        return assemble(reading)
    except ListError as error:
        place = f"{source}, {error.place}" if error.place else source
        raise RelayError(f"{place}: {error}", remedy=error.remedy) from None


def _read_markdown(text: str) -> Reading:
    document = Document(text)
    document.refuse_broken_boxes()
    return next(reading for read in MARKDOWN_FORMATS if (reading := read(document)))


def _read_json(text: str, source: str) -> Reading:
    user_files.parse_json(text, source)
    root = Node.at(text, 0)
    for read in JSON_FORMATS:
        if reading := read(root):
            return reading
    raise ListError(
        "", "it holds no tasks.", 'Put them in a list, by itself or under "userStories", "features" or "tasks".'
    )
