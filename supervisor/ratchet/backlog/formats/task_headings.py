"""A plan whose tasks are headings, as ralphex and superpowers write it. The boxes under one are its steps."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor.ratchet.backlog.dependencies import ID
from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.checklist import is_named, label_of
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document, Heading

_REST = r"\**(?:\s*[:.)]\**|\s+[-\u2013\u2014]|\s*$|(?=\s+[(\[]))\s*(.*)"
_TASK = re.compile(rf"\W*(?:task|iteration) #?([A-Z]{{0,3}}-?\d\w*+(?:[.-]\w++)*+)(?:{_REST}|\s+(.*))", re.I)
_NAMED = re.compile(rf"\W*({ID})\]?{_REST}")
_PHASE = re.compile(rf"\W*[a-z]+ (\d+(?:\.\d+)*){_REST}", re.I)
_PART = re.compile(r"\W*(?:steps?\b|files\b|acceptance criteria)", re.I)
_FINISHED = re.compile(r"[✅✓✔]|[(\[](?i:x|done|completed?)[)\]]|\b(?:DONE|COMPLETED?)\W*$")
_STATUS = re.compile(r"^\W*status\W+(?:done|completed?)\b", re.I | re.M)


@dataclass(frozen=True)
class _TaskHeading:
    heading: Heading
    label: str
    title: str
    box: Box | None = None


def read(document: Document) -> Reading | None:
    boxes = [box for outer in document.boxes for box in outer.with_descendants()]
    tasks = _task_headings(document, boxes)
    ends = _ends(document, tasks)
    lines = [box.line for box in boxes]
    steps = {task.heading: boxes[bisect_left(lines, task.heading.line) : bisect_left(lines, end)] for task, end in ends}
    if not tasks or (len(tasks) == 1 and boxes and not (steps[tasks[0].heading] or tasks[0].box)):
        return None
    summary = _summary(document, steps)
    entries: list[ListEntry] = []
    groups: list[tuple[str, str]] = []
    for (task, end), following in zip(ends, [*tasks[1:], None], strict=True):
        own = [*steps[task.heading], *summary.pop(task.label, []), *filter(None, [task.box])]
        groups = [group for group in groups if _is_part(task.label, group[0])]
        if not own and following and _is_part(following.label, task.label):
            groups.append((task.label, document.context(task.heading.line, end)))
            continue
        entry = _entry(document, task, end, own)
        entry.text = "\n\n".join([*(text for _, text in groups), entry.text])
        entry.aliases += [label for label, _ in groups]
        entries.append(entry)
    return Reading("plan of headings", entries, one_at_a_time=True)


def _task_headings(document: Document, boxes: Sequence[Box]) -> list[_TaskHeading]:
    """Those that say "Task" or have a box. Failing that those with an id, or phases whose boxes are only criteria."""
    plain = [(heading, document.box_in(heading)) for heading in document.headings]
    found = [task for heading, box in plain if (task := _read(_TASK, heading, box))]
    if not any(map(is_named, boxes)):
        found = found or [task for heading, box in plain if (task := _read(_NAMED, heading, box))]
    if not found and boxes and all(box.is_criterion for box in boxes):
        found = [task for heading, box in plain if heading.is_phase and (task := _read(_PHASE, heading, box))]
    # The title of a file about one task stands above that task's own list.
    return [] if len(found) == 1 and found[0].heading.level == 1 and any(map(label_of, boxes)) else found


def _read(pattern: re.Pattern[str], heading: Heading, box: Box | None) -> _TaskHeading | None:
    title = box.title if box else heading.title
    if found := pattern.fullmatch(title) or (box and _NAMED.fullmatch(title)):
        return _TaskHeading(heading, found[1], next(filter(None, found.groups()[1:]), title), box)
    return _TaskHeading(heading, "", title, box) if box and title else None


def _ends(document: Document, tasks: Sequence[_TaskHeading]) -> list[tuple[_TaskHeading, int]]:
    """A task ends at the next one, or at a heading that is neither below it nor one of its usual parts."""
    by_heading = {task.heading: task for task in tasks}
    ends, current = [], None
    for heading in document.headings:
        if current:
            is_part = heading.level == current.heading.level and _PART.match(heading.title)
            if heading in by_heading or (heading.level <= current.heading.level and not is_part):
                ends.append((current, heading.line))
                current = None
        current = by_heading.get(heading, current)
    return [*ends, (current, len(document.lines))] if current else ends


def _summary(document: Document, steps: dict[Heading, list[Box]]) -> dict[str, list[Box]]:
    """By label, the boxes elsewhere that stand for a task, as in `- [ ] Task 1: Copy`."""
    inside, found = {box.line for boxes in steps.values() for box in boxes}, defaultdict(list)
    for box in document.boxes:
        if box.line not in inside and (named := _TASK.fullmatch(box.title)):
            found[named[1]].append(box)
    return found


def _entry(document: Document, task: _TaskHeading, end: int, steps: Sequence[Box]) -> ListEntry:
    entry = document.passage(task.title, task.heading.line, end)
    entry.label, entry.is_numbered = task.label, task.label[:1].isdigit()
    entry.aliases += [label_of(step) for step in steps] + document.phase_at(task.heading.line)[1]
    left = [step for step in steps if step.status == "open"]
    entry.tick = [step.tick for step in left or steps if left or step.status == "done"]
    if task.box and task.box.status != "open":
        entry.status, entry.tick = task.box.status, [task.box.tick]
    elif steps and not left:
        entry.status = "done" if entry.tick else "cancelled"
    elif not steps and (_FINISHED.search(task.heading.title) or _STATUS.search(entry.text)):
        entry.status = "done"
    return entry


def _is_part(label: str, whole: str) -> bool:
    """As 2a and 2.1 are of 2."""
    return bool(whole) and label.startswith(whole) and label != whole and not label[len(whole)].isdigit()
