"""Ticking tasks off in a list, with every other byte left as it is."""

import json
from collections.abc import Set

from relay.supervisor.ratchet.backlog.task_list import TaskList


def tick(data: bytes, task_list: TaskList, keys: Set[str]) -> bytes:
    """`backlog` is what `data` reads as. Keys that it lacks are passed over."""
    tasks = task_list.by_key
    edits = [edit for key in keys if key in tasks and not tasks[key].is_ticked for edit in tasks[key].tick]
    for members, edit in task_list.groups:
        if not members.isdisjoint(keys) and all(key in keys or tasks[key].is_ticked for key in members):
            edits.append(edit)
    encoding = json.detect_encoding(data)
    text, pieces, position = data.decode(encoding), [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]]).encode(encoding)
