"""Copying one task from one version of a list into another, and nothing else that differs between them."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.task_list import Task, TaskList

ListFile = tuple[bytes, TaskList]
_FRAME = re.compile(r"^(?:#{1,6} | *(?:[-*+]|\d+[.)]) +\[[ xX]\]).*", re.M)
"""A heading, or the box of a group."""


def with_task(target: ListFile, source: ListFile, key: str, parse: Callable[[bytes], TaskList]) -> ListFile:
    """With the task, its heading and the tasks that it waits for. As it was, if the result would not read rightly."""
    tasks = source[1]
    if key not in tasks.by_key:
        return target
    wanted = [tasks.by_key[key]]
    for task in wanted:
        earlier = (tasks.by_id[one] for one in task.after if one in tasks.by_id)
        wanted += [one for one in earlier if one.key not in target[1].by_key and one not in wanted]
    for task in sorted(wanted, key=lambda task: (task.key == key, task.position)):
        with suppress(RelayError):
            data = _inserted(target, source, task)
            found = parse(data)
            if task.key in found.by_key and len(found.tasks) == len(target[1].tasks) + 1:
                target = data, found
    return target


def _inserted(target: ListFile, source: ListFile, task: Task) -> bytes:
    """After the task that it follows in the source, or else before the first."""
    encoding, known = json.detect_encoding(target[0]), target[1].by_key
    into, text = target[0].decode(encoding), source[0].decode(json.detect_encoding(source[0]))
    before = source[1].tasks[: task.position - 1]
    previous = next((one for one in reversed(before) if one.key in known), None)
    at, piece = known[previous.key].span[1] if previous else 0, text[slice(*task.span)]
    first = min((one.span[0] for one in known.values() if one.span[0] >= at), default=len(into))
    if piece.startswith("{"):
        gap = text[len(text[: task.span[0]].rstrip()) : task.span[0]]
        at, piece = (at, f",{gap}{piece}") if previous else (first, f"{piece},{gap}")
    else:
        frames = _frames(text, previous.span[1] if previous else 0, task, before)
        # The target may have some of those lines too, between its two tasks.
        while frames and (found := re.search(rf"^{re.escape(frames[0])}\s*\n", into[at:first], re.M)):
            at, frames = at + found.end(), frames[1:]
        if not previous and not _FRAME.search(into[at:first]):
            at = first
        above = "".join(f"\n{line}\n\n" if line.startswith("#") else f"{line}\n" for line in frames)
        opening = "\n" if at and into[at - 1] != "\n" else ""
        piece = opening + (above.lstrip("\n") if into[:at].endswith("\n\n") or not at else above) + piece
        piece += "" if piece.endswith("\n") else "\n"
    piece = re.sub(r"\r?\n", "\r\n" if "\r\n" in into else "\n", piece)
    return (into[:at] + piece + into[at:]).encode(encoding)


def _frames(text: str, start: int, task: Task, before: Sequence[Task]) -> list[str]:
    """The headings and the groups' boxes from there up to the task, apart from those that belong to another."""
    spans = [one.span for one in before if one.span[0] >= start]
    starts, ends = [start, *(end for _, end in spans)], [*(begin for begin, _ in spans), task.span[0]]
    between = "".join(text[begin:end] for begin, end in zip(starts, ends, strict=True))
    return [line.rstrip() for line in _FRAME.findall(between)]
