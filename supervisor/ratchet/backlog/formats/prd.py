"""prd.json: `{"userStories": [{"id", "title", "priority", "passes", "dependsOn"}]}`."""

from pathlib import Path

from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items, rules_in


def read(root: Node, path: Path) -> Reading | None:
    if not (stories := root.members().get("userstories")):
        return None
    return Reading(
        "prd.json", [story(item) for item in items(stories)], rules=rules_in(root, "userstories", "branchname")
    )


def story(item: Item) -> ListEntry:
    entry = item.entry("title", "name", "description")
    entry.status = "done" if item.flag("passes") else "open"
    entry.needs = item.words("dependsOn") + item.words("dependencies") + item.words("blockedBy")
    entry.tick = [item.assign("passes", True)]
    return entry
