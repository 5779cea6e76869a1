"""feature_list.json: `[{"category", "description", "steps", "passes"}]`, bare or under "features"."""

from pathlib import Path

from relay.supervisor.ratchet.backlog.entries import Reading
from relay.supervisor.ratchet.backlog.formats.json_list import Node, items, rules_in
from relay.supervisor.ratchet.backlog.formats.prd import story


def read(root: Node, path: Path) -> Reading | None:
    features = root if isinstance(root.value, list) else root.members().get("features")
    if not features:
        return None
    entries = []
    for item in items(features):
        entries.append(story(item))
        entries[-1].section = item.word("category")
    return Reading("feature_list.json", entries, rules=rules_in(root, "features"))
