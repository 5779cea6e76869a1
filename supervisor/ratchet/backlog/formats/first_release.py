"""How Relay 0.1 divided a Markdown list into tasks, and what it called them.

Its records name tasks by that division. One task of today may be several of those, or a part of one, so no table of
keys could stand in for it. `upgrade.keeps_first_reading` says which runs need it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from relay.supervisor.ratchet.backlog.entries import Group, ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats import checklist, kiro, spec_kit
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document, Heading

_TASK = re.compile(r"(?:task|iteration) (\d[\w.]*) ?: ?(.*)", re.I)
_NAMED = re.compile(r"[*\[`]{0,3}(T\d+|TX{3}|[A-Z]{1,12}-\d+|#\d+)[*\]`:.]{0,4}\s+(?:[-\u2013\u2014]\s+)?(?=\S)")
_SPEC_KIT_ID = re.compile(r"\**T(?:\d+|XXX)\b")
_PHASE = re.compile(r"\W*phase\b", re.I)


def read(document: Document) -> Reading:
    boxes = document.boxes
    if plan := _third_level_headings(document):
        return plan
    if any(_SPEC_KIT_ID.match(box.title) and any(_PHASE.match(one.title) for one in box.headings) for box in boxes):
        return spec_kit.in_steps(boxes, [_entry(document, box) for box in boxes])
    if kiro.is_its_list(document):
        return _indented_subtasks(document)
    return Reading("checklist", [_entry(document, box) for box in boxes])


def _entry(document: Document, box: Box) -> ListEntry:
    is_labelled = _NAMED.match(box.title) or checklist.is_numbered(box)
    return checklist.labelled(document, box) if is_labelled else document.entry(box)


def _third_level_headings(document: Document) -> Reading | None:
    steps: dict[Heading, list[Box]] = defaultdict(list)
    for box in document.boxes:
        for heading in box.headings:
            steps[heading].extend(box.with_descendants())
    outline = [heading for heading in document.headings if heading.level <= 3]
    entries = []
    for heading, end in zip(outline, [*(one.line for one in outline[1:]), len(document.lines)], strict=False):
        if heading.level == 3 and (found := _TASK.fullmatch(heading.title)):
            entry = document.passage(found[2] or heading.title, heading.line, end)
            entry.label, entry.is_numbered = found[1], True
            left = [step for step in steps[heading] if step.status == "open"]
            entry.tick = [step.tick for step in left or steps[heading] if step.status != "cancelled"]
            entry.status = "done" if steps[heading] and not left else "open"
            entries.append(entry)
    has_steps = any(entry.tick or entry.status == "done" for entry in entries)
    return Reading("plan of headings", entries, one_at_a_time=True) if has_steps else None


def _indented_subtasks(document: Document) -> Reading:
    entries: list[ListEntry] = []
    groups: list[Group] = []

    def add(box: Box, above: Sequence[Box]) -> None:
        if not kiro.has_subtasks(box):
            entries.append(kiro.task(document, box, above))
            return
        first = len(entries)
        for child in box.children:
            add(child, [*above, box])
        groups.append(Group(range(first, len(entries)), box.tick))

    for box in document.boxes:
        add(box, [])
    return Reading("Kiro", entries, groups, one_at_a_time=True)
