"""Task Master's tasks.json: `{TAG: {"tasks": […]}}`, or `{"tasks": […]}` from before it had tags."""

from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError, Reading, Status
from relay.supervisor.ratchet.backlog.formats import prd
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items
from relay.supervisor.text import some

_DEFAULT_TAG = "master"
_MEDIUM = 2
_STATUSES: dict[str, Status] = {
    "done": "done",
    "completed": "done",
    "deferred": "deferred",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}


def read(root: Node) -> Reading | None:
    members = root.members()
    tags = {tag: tasks for tag, node in members.items() if (tasks := node.members().get("tasks"))}
    if tasks := members.get("tasks"):
        tags = {_DEFAULT_TAG: tasks}
    if not tags:
        return None
    if _DEFAULT_TAG not in tags and len(tags) > 1:
        problem = f'it has several tags ({some(list(tags))}) and none is "{_DEFAULT_TAG}".'
        raise ListError("", problem, "Rename the one to work on.")
    chosen = tags.get(_DEFAULT_TAG) or next(iter(tags.values()))
    return Reading("Task Master", [_task(item) for item in items(chosen)])


def _task(item: Item) -> ListEntry:
    if "passes" in item.members:
        return prd.story(item)
    entry = item.entry("title", "description")
    entry.status = _STATUSES.get(item.word("status").lower(), "open")
    entry.priority = _MEDIUM if entry.priority is None else entry.priority
    for name in item.words("dependencies") + item.words("dependsOn"):
        task, _, subtask = name.partition(".")  # A subtask is done with its task.
        if not (subtask and task == entry.label):
            entry.needs.append(task if task.isdigit() else name)
    entry.tick = [item.assign("status", "done")]
    return entry
