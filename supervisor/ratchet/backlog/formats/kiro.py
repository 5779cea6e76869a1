"""Kiro's tasks.md: numbered boxes. Where `2.1` and `2.2` stand under `2.`, they are the tasks.

An open box with a star is optional, and Kiro itself does not build it.
"""

from collections.abc import Sequence
from dataclasses import replace

from relay.supervisor.ratchet.backlog.entries import Group, ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.checklist import is_numbered, label_of, labelled, task_boxes
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document


def read(document: Document) -> Reading | None:
    if not is_its_list(document):
        return None
    document.refuse_stray_lines()
    entries: list[ListEntry] = []
    groups: list[Group] = []

    def add(box: Box, above: Sequence[Box]) -> None:
        if _is_skipped(box):
            return
        if not has_subtasks(box):
            entries.append(task(document, box, above))
        elif all(child.is_optional for child in box.children):
            entries.append(task(document, _head(box), above))
            for child in box.children:
                add(child, above)
        else:
            first = len(entries)
            for child in box.children:
                add(child, [*above, box])
            groups.append(Group(range(first, len(entries)), box.tick))
            head = document.entry(_head(box))
            for entry in entries[first:]:
                entry.aliases.append(label_of(box))
                entry.needs += head.needs
                entry.mentions += head.mentions

    for box in _nested(document, task_boxes(document)):
        add(box, [])
    return Reading("Kiro", entries, groups, one_at_a_time=True)


def is_its_list(document: Document) -> bool:
    numbered = [box for box in document.boxes if is_numbered(box)]
    return any(has_subtasks(box) or "_requirements:" in document.text(box.line, box.end).lower() for box in numbered)


def task(document: Document, box: Box, above: Sequence[Box]) -> ListEntry:
    entry = labelled(document, box)
    # Kiro writes [-] for a task in progress.
    entry.status = "done" if any(one.status == "done" for one in (*above, box)) else "open"
    entry.section = " > ".join(filter(None, [entry.section, *(group.title[:500] for group in above)]))
    entry.text = "\n".join([*(document.context(group.line, group.children[0].line) for group in above), entry.text])
    return entry


def _nested(document: Document, boxes: Sequence[Box]) -> list[Box]:
    """Kiro often leaves `2.1` unindented. A `2.` above it that is only a title is its group all the same."""
    outer: list[Box] = []
    group = None
    for box in boxes:
        if group and label_of(box).startswith(f"{label_of(group)}."):
            group.children.append(box)
            continue
        is_bare = is_numbered(box) and "\n" not in document.text(box.line, box.end)
        group = replace(box, children=[]) if is_bare else None
        outer.append(group or box)
    return outer


def _head(box: Box) -> Box:
    return replace(box, end=box.children[0].line, children=[])


def has_subtasks(box: Box) -> bool:
    return bool(box.children) and all(map(is_numbered, box.children))


def _is_skipped(box: Box) -> bool:
    return box.is_optional and box.status == "open"
