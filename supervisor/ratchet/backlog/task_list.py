"""A list whose tasks have distinct ids and dependencies that can be met."""

import hashlib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import inf

from relay.supervisor.ratchet.backlog import dependencies
from relay.supervisor.ratchet.backlog.entries import Edit, ListEntry, ListError, Reading, refuse_too_many
from relay.supervisor.text import clip, one_line, plain

_OPEN = {"x": " ", "true": "false", '"done"': '"pending"', "Done": "To Do", "done": "todo"}
"""For each text that ticks a task, the one that opens it."""
_LONGEST_SLUG = 40
_LONGEST_TEXT = 500_000
"""As JSON. A round's line in the ledger holds the task, and may be 1 MiB."""
_LONGEST_RULES = 30_000
_LONGEST_COMMAND = 100_000
"""In bytes. Linux starts no program with an argument of 128 KiB."""


@dataclass(frozen=True)
class Task:
    id: str
    key: str
    """What the record knows it by. It holds the title, since another list may use the same id for other work.

    It leaves out a number that renumbering would change.
    """
    title: str
    text: str
    position: int
    """From 1, in file order."""
    section: str
    verify: str
    after: tuple[str, ...]
    priority: float
    is_ticked: bool
    tick: Sequence[Edit]
    span: tuple[int, int] = (0, 0)
    file: str = ""
    rules: str = ""
    """What the list says above its first task."""
    untrusted_verify: str = ""

    @cached_property
    def obstacle(self) -> str:
        """Why no round could ever finish it, if that is so."""
        is_too_long = len(self.verify.encode(errors="replace")) > _LONGEST_COMMAND
        return f"its Verify command is longer than the limit of {_LONGEST_COMMAND // 1000} kB" if is_too_long else ""


@dataclass(frozen=True)
class TaskList:
    format: str
    tasks: Sequence[Task]
    """In file order, without those that the list has cancelled or deferred."""
    groups: Sequence[tuple[frozenset[str], Edit]]
    """Boxes to tick once the tasks with these keys are done."""
    one_at_a_time: bool
    omissions: Sequence[str] = ()
    deferred: Set[str] = frozenset()
    """Their ids."""

    @property
    def rules(self) -> str:
        return self.tasks[0].rules if self.tasks else ""

    @cached_property
    def by_id(self) -> Mapping[str, Task]:
        return {task.id: task for task in self.tasks}

    @cached_property
    def by_key(self) -> Mapping[str, Task]:
        return {task.key: task for task in self.tasks}

    @cached_property
    def by_priority(self) -> Sequence[Task]:
        return sorted(self.tasks, key=lambda task: task.priority)

    @cached_property
    def dependants(self) -> Mapping[str, Sequence[Task]]:
        """By the id that they wait for, which may be a deferred task's or one outside the list."""
        found = defaultdict(list)
        for task in self.tasks:
            for earlier in task.after:
                found[earlier].append(task)
        return dict(found)


def tick(data: bytes, task_list: TaskList, keys: Set[str]) -> bytes:
    """With these tasks ticked, and every other byte as it is. `task_list` is what `data` reads as."""
    tasks = task_list.by_key
    edits = [edit for key in keys if key in tasks and not tasks[key].is_ticked for edit in tasks[key].tick]
    for members, edit in task_list.groups:
        if not members.isdisjoint(keys) and all(key in keys or tasks[key].is_ticked for key in members):
            edits.append(edit)
    return _edited(data, edits)


def untick(data: bytes, task_list: TaskList, keys: Set[str]) -> bytes:
    """With these tasks open again, and the boxes above them."""
    ticks = [edit for task in task_list.tasks if task.key in keys and task.is_ticked for edit in task.tick]
    ticks += [edit for members, edit in task_list.groups if not members.isdisjoint(keys)]
    return _edited(data, [replace(edit, text=_OPEN[edit.text]) for edit in ticks if edit.text in _OPEN])


def _edited(data: bytes, edits: Sequence[Edit]) -> bytes:
    encoding = json.detect_encoding(data)
    text, pieces, position = data.decode(encoding), [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]]).encode(encoding)


def assemble(reading: Reading) -> TaskList:
    entries = reading.entries
    refuse_too_many(len(entries))
    slugs = [_slug(entry.title) for entry in entries]
    labels = [one_line(entry.label, 80) or slug for entry, slug in zip(entries, slugs, strict=True)]
    ids = _distinct(labels, entries)
    is_named = [bool(entry.label) and not entry.is_numbered for entry in entries]
    keys = _distinct([f"{labels[n]} {slug}" if is_named[n] else slug for n, slug in enumerate(slugs)], entries)
    waits = dependencies.waits(entries, ids, reading.one_at_a_time)
    _refuse_cycles(entries, ids, waits)
    kept = [n for n, entry in enumerate(entries) if entry.status in ("open", "done")]
    rules, omissions, tasks = clip(plain(reading.rules), _LONGEST_RULES), list(reading.omissions), []
    if len(reading.rules) > _LONGEST_RULES:
        omissions.append(f"Of the text above the first task, prompts hold only {_LONGEST_RULES:,} characters.")
    for position, n in enumerate(kept, 1):
        after = [ids[m] for m in waits[n] if entries[m].status != "cancelled"]
        tasks.append(_task(entries[n], ids[n], keys[n], position, after, rules))
    groups = [
        (frozenset(keys[n] for n in group.members if entries[n].status != "cancelled"), group.tick)
        for group in reading.groups
    ]
    deferred = {name for name, entry in zip(ids, entries, strict=True) if entry.status == "deferred"}
    return TaskList(reading.format, tasks, groups, reading.one_at_a_time, omissions, deferred)


def _task(entry: ListEntry, name: str, key: str, position: int, after: list[str], rules: str) -> Task:
    if plain(entry.verify) != entry.verify:
        raise ListError(entry.place, "its Verify command holds a control character.", "Remove it.")
    if entry.status == "open" and len(json.dumps(entry.text)) > _LONGEST_TEXT:
        raise ListError(entry.place, f"this task is longer than the limit of {_LONGEST_TEXT // 1000} kB.", "Split it.")
    return Task(
        id=name,
        key=key,
        title=one_line(entry.title),
        text=plain(entry.text),
        position=position,
        section=one_line(entry.section),
        verify=entry.verify,
        after=(*after, *(one_line(name, 80) for name in entry.outside)),
        priority=inf if entry.priority is None else entry.priority,
        is_ticked=entry.status == "done",
        tick=entry.tick,
        span=entry.span,
        file=entry.file,
        rules=rules,
        untrusted_verify=entry.untrusted_verify,
    )


def _mark(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:4]


def _slug(title: str) -> str:
    """It depends on this title alone. When the words leave something out, a digest of the whole makes up for it."""
    spoken = " ".join(unicodedata.normalize("NFC", title).casefold().split()).rstrip(".")
    slug = "-".join(re.findall(r"[^\W_]+", spoken))
    if slug and slug.replace("-", " ") == spoken and len(slug) <= _LONGEST_SLUG:
        return slug
    if len(slug) > _LONGEST_SLUG:
        slug = slug[:_LONGEST_SLUG].rsplit("-", 1)[0]
    return f"{slug or 'task'}-{_mark(spoken)}"


def _distinct(names: Sequence[str], entries: Sequence[ListEntry]) -> list[str]:
    """Namesakes are told apart by what they say, and by their order only when they say the same."""
    marks = [_mark(f"{entry.section}\n{entry.title}") for entry in entries]
    variants = Counter(name for name, _ in set(zip(names, marks, strict=True)))
    marked = [f"{name}-{mark}" if variants[name] > 1 else name for name, mark in zip(names, marks, strict=True)]
    taken, seen, found = set(marked), Counter[str](), []
    for name in marked:
        seen[name] += 1
        while seen[name] > 1 and f"{name}-{seen[name]}" in taken:
            seen[name] += 1
        found.append(f"{name}-{seen[name]}" if seen[name] > 1 else name)
    return found


def _refuse_cycles(entries: Sequence[ListEntry], ids: Sequence[str], waits: Sequence[Sequence[int]]) -> None:
    try:
        TopologicalSorter({n: waits[n] for n, entry in enumerate(entries) if entry.status == "open"}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = one_line(" waits for ".join(ids[n] for n in cycle), 400)
        raise ListError(entries[cycle[0]].place, f"a cycle: {chain}.", "Remove one of these dependencies.") from None
