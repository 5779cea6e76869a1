"""spec-kit's tasks.md: `- [ ] T014 [P] [US1] text`, under `## Phase N`."""

import re
from itertools import groupby

from relay.supervisor.ratchet.backlog.entries import Reading
from relay.supervisor.ratchet.backlog.formats.checklist import labelled
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document, Heading

_ID = re.compile(r"\**T(?:\d+|XXX)\b")
_TAGS = re.compile(r"(?:\[(?:P|US\d+)\]\s*)*", re.I)
_PHASE = re.compile(r"\W*phase\b", re.I)


def read(document: Document) -> Reading | None:
    """Tasks go in steps, each waiting for the last. Neighbours marked [P] under one heading share a step."""
    boxes = document.boxes
    if not any(_ID.match(box.title) and _phase(box) for box in boxes):
        return None
    document.refuse_stray_lines()
    entries = [labelled(document, box) for box in boxes]
    steps: list[object] = []
    for box, entry in zip(boxes, entries, strict=True):
        tags = _TAGS.match(entry.title)
        assert tags
        entry.title = entry.title[tags.end() :] or entry.title
        steps.append(box.headings if "[P]" in tags[0].upper() else box.line)
    earlier: list[int] = []
    for phase, members in groupby(range(len(boxes)), lambda position: _phase(boxes[position])):
        if phase is None:
            continue
        positions = list(members)
        for _, step in groupby(positions, steps.__getitem__):
            together = list(step)
            for position in together:
                entries[position].follows = earlier
            earlier = together
        earlier = positions
    return Reading("spec-kit", entries)


def _phase(box: Box) -> Heading | None:
    return next((heading for heading in box.headings if _PHASE.match(heading.title)), None)
