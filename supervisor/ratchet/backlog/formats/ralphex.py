"""A ralphex plan: each `### Task N:` heading is a task, and the boxes under it are its steps."""

import re
from collections import defaultdict

from relay.supervisor.ratchet.backlog.entries import Reading
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document, Heading

_TASK = re.compile(r"(?:task|iteration) (\d[\w.]*) ?: ?(.*)", re.I)


def read(document: Document) -> Reading | None:
    steps: dict[Heading, list[Box]] = defaultdict(list)
    for box in document.boxes:
        for heading in box.headings:
            steps[heading].extend(box.with_descendants())
    outline = [heading for heading in document.headings if heading.level <= 3]
    ends = [*(heading.line for heading in outline[1:]), len(document.lines)]
    entries = []
    for heading, end in zip(outline, ends, strict=False):
        if heading.level == 3 and (found := _TASK.fullmatch(heading.title)):
            entry = document.passage(found[2] or heading.title, heading.line, end)
            entry.label, entry.is_numbered = found[1], True
            left = [step for step in steps[heading] if step.status == "open"]
            entry.tick = [step.tick for step in left or steps[heading] if left or step.status == "done"]
            entry.status = "done" if steps[heading] and not left else "open"
            entries.append(entry)
    if not any(entry.tick or entry.status == "done" for entry in entries):
        return None
    return Reading("ralphex", entries, one_at_a_time=True)
