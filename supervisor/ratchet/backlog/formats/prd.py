"""prd.json: `{"userStories": [{"id", "title", "priority", "passes", "dependsOn"}]}`."""

from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items


def read(root: Node) -> Reading | None:
    stories = root.members().get("userstories")
    return Reading("prd.json", [story(item) for item in items(stories)]) if stories else None


def story(item: Item) -> ListEntry:
    entry = item.entry("title", "name", "description")
    entry.status = "done" if item.flag("passes") else "open"
    entry.needs = item.words("dependsOn") + item.words("dependencies")
    entry.tick = [item.assign("passes", True)]
    return entry
