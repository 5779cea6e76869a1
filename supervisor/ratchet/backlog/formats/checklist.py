"""A plain Markdown checklist. Whatever is indented under an item belongs to it."""

import re

from relay.supervisor.ratchet.backlog.dependencies import ID
from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document

_NAMED = re.compile(rf"[*\[`]{{0,3}}({ID}|TX{{3}}|#\d+)[*\]`:.]{{0,4}}\s+(?:[-\u2013\u2014]\s+)?(?=\S)")
_NUMBERED = re.compile(r"(\d+(?:\.\d+)+(?=\s)|\d+(?:\.\d+)*(?=[.)]\s))[.)]?\s+(?=\S)")


def read(document: Document) -> Reading:
    document.refuse_stray_lines()
    return Reading("checklist", [labelled(document, box) for box in task_boxes(document)])


def task_boxes(document: Document) -> list[Box]:
    """Without a closing checklist, unless that is all there is."""
    tasks = [box for box in document.boxes if not box.is_criterion or is_named(box) or document.has_proof(box)]
    return tasks or document.boxes


def labelled(document: Document, box: Box) -> ListEntry:
    """An id or a number that opens the title becomes the task's label."""
    entry = document.entry(box)
    if found := _label(entry.title):
        entry.label, entry.title = found[1].removeprefix("#"), entry.title[found.end() :]
        entry.is_numbered = found.re is _NUMBERED
    entry.aliases += [label_of(step) for child in box.children for step in child.with_descendants()]
    return entry


def label_of(box: Box) -> str:
    return found[1] if (found := _label(box.title)) else ""


def is_named(box: Box) -> bool:
    return _NAMED.match(box.title) is not None


def is_numbered(box: Box) -> bool:
    return _NUMBERED.match(box.title) is not None


def _label(title: str) -> re.Match[str] | None:
    return _NAMED.match(title) or _NUMBERED.match(title)
