"""Task Master's tasks.json: `{TAG: {"tasks": […]}}`, or `{"tasks": […]}` from before it had tags."""

from pathlib import Path

from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError, Reading, status_of
from relay.supervisor.ratchet.backlog.formats import prd
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items, rules_in
from relay.supervisor.store.user_files import read_json
from relay.supervisor.text import one_line, some

_DEFAULT_TAG = "master"
_MEDIUM = 2


def read(root: Node, path: Path) -> Reading | None:
    if tasks := root.members().get("tasks"):
        return Reading("Task Master", [_task(item) for item in items(tasks)], rules=rules_in(root, "tasks", "metadata"))
    nodes = list(root.children())
    tags = {
        tag.value: tasks
        for tag, node in zip(nodes[::2], nodes[1::2], strict=True)
        if (tasks := node.members().get("tasks"))
    }
    if not tags:
        return None
    tag = _current_tag(path) or (next(iter(tags)) if len(tags) == 1 else _DEFAULT_TAG)
    if tag not in tags:
        problem = (
            f'it has {"several tags" if len(tags) > 1 else "one tag"} ({some(list(tags))}), but no "{one_line(tag)}".'
        )
        raise ListError("", problem, "Choose one with `task-master use-tag`.")
    others = [other for other in tags if other != tag and tags[other].value]
    omissions = [f"The tasks of other tags are left out: {some(others)}."] if others else []
    return Reading(f"Task Master, tag {one_line(tag)}", [_task(item) for item in items(tags[tag])], omissions=omissions)


def _current_tag(path: Path) -> str:
    state = path.absolute().parent.parent / "state.json"
    if state.parent.name != ".taskmaster" or not state.exists():
        return ""
    said = read_json(state)
    return str(said.get("currentTag") or "") if isinstance(said, dict) else ""


def _task(item: Item) -> ListEntry:
    if "passes" in item.members:
        return prd.story(item)
    entry = item.entry("title", "description")
    entry.status = status_of(item.word("status"))
    entry.priority = _MEDIUM if entry.priority is None else entry.priority
    entry.tick = [item.assign("status", "done")]
    names = item.words("dependencies") + item.words("dependsOn")
    listed = item.get("subtasks")
    are_objects = isinstance(listed, list) and all(isinstance(one, dict) and one for one in listed)
    subtasks = items(item.members["subtasks"], item) if are_objects else []
    siblings = {subtask.word("id") for subtask in subtasks}
    for subtask in subtasks:
        status = status_of(subtask.word("status"))
        if status == entry.status:
            entry.tick.append(subtask.assign("status", "done"))
        if status == "open":
            entry.mentions += [name.partition(".")[0] for name in subtask.words("dependencies") if name not in siblings]
    for name in names:
        task, _, part = name.partition(".")  # A subtask is done with its task.
        if not (part and task == entry.label):
            entry.needs.append(task if task.isdigit() else name)
    return entry
