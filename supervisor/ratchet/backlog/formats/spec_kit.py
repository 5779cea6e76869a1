"""spec-kit's tasks.md: `- [ ] T014 [P] [US1] text`, under `## Phase N`."""

import re
from itertools import groupby

from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.checklist import label_of, labelled, task_boxes
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document

_ID = re.compile(r"\**T(?:\d+[a-z]?|XXX)\b")
_TAGS = re.compile(r"(?:\[(?:P|US\d+)\]\s*)*", re.I)


def read(document: Document) -> Reading | None:
    if not any(_ID.match(box.title) and _is_in_a_phase(box) for box in document.boxes):
        return None
    document.refuse_stray_lines()
    boxes = [box for box in task_boxes(document) if _is_in_a_phase(box) or label_of(box) or document.has_proof(box)]
    return in_steps(boxes, [labelled(document, box) for box in boxes])


def in_steps(boxes: list[Box], entries: list[ListEntry]) -> Reading:
    """A phase goes in steps, each waiting for the last. Neighbours marked [P] under one heading share a step."""
    steps: list[object] = []
    for box, entry in zip(boxes, entries, strict=True):
        tags = _TAGS.match(entry.title)
        assert tags
        entry.title = entry.title[tags.end() :] or entry.title
        steps.append(box.headings if "[P]" in tags[0].upper() else box.line)
    for phase, members in groupby(range(len(boxes)), lambda position: entries[position].phase):
        earlier: list[int] = []
        last_open: list[int] = []
        for _, step in groupby(members if phase else (), steps.__getitem__):
            together = list(step)
            for position in together:
                entries[position].follows = earlier
            still_open = [position for position in together if entries[position].status == "open"]
            earlier, last_open = together if still_open else [*last_open, *together], still_open or last_open
    return Reading("spec-kit", entries)


def _is_in_a_phase(box: Box) -> bool:
    return any(heading.is_phase for heading in box.headings)
