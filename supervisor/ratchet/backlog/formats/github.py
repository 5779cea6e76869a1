"""The output of `gh issue list --json number,title,body`. It has nothing to tick."""

import re

from relay.supervisor.ratchet.backlog.entries import ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items
from relay.supervisor.ratchet.backlog.formats.markdown import Document

_WAITS = re.compile(r"(?:depends on|blocked by)[*_:\s]*((?:#\d+(?:[,\s]|and)*)+)", re.I)


def read(root: Node) -> Reading | None:
    issues = items(root) if isinstance(root.value, list) else []
    if not issues or not all("number" in issue.members and "passes" not in issue.members for issue in issues):
        return None
    return Reading("GitHub issues", [_issue(issue) for issue in issues])


def _issue(item: Item) -> ListEntry:
    entry, body = item.entry("title"), item.word("body")
    document = Document(body)
    entry.label = item.word("number")
    entry.status = "done" if item.word("state").lower() == "closed" else "open"
    entry.verify = entry.verify or document.passage(entry.title, 0, len(document.lines)).verify
    # An issue that is not listed has been closed.
    entry.mentions = re.findall(r"\d+", " ".join(_WAITS.findall(body)))
    return entry
