"""A plain Markdown checklist. Whatever is indented under an item belongs to it."""

import re

from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document

_NAMED = re.compile(r"[*\[`]{0,3}(T\d+|TX{3}|[A-Z]{1,12}-\d+|#\d+)[*\]`:.]{0,4}\s+(?:[-\u2013\u2014]\s+)?(?=\S)")
_NUMBERED = re.compile(r"(\d+(?:\.\d+)+(?=\s)|\d+(?:\.\d+)*(?=[.)]\s))[.)]?\s+(?=\S)")


def read(document: Document) -> Reading:
    document.refuse_stray_lines()
    return Reading("checklist", [labelled(document, box) for box in document.boxes])


def labelled(document: Document, box: Box) -> ListEntry:
    """An id or a number that opens the title becomes the task's label."""
    entry = document.entry(box)
    if found := _NAMED.match(entry.title) or _NUMBERED.match(entry.title):
        entry.label, entry.title = found[1].removeprefix("#"), entry.title[found.end() :]
        entry.is_numbered = found.re is _NUMBERED
    return entry


def is_numbered(box: Box) -> bool:
    return _NUMBERED.match(box.title) is not None
