"""GitHub issues, from `relay tasks import` or `gh issue list --json`. There is nothing to tick.

Anyone can write an issue, so a command in its body never runs. Only the key "verify" beside the body does.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError, Reading
from relay.supervisor.ratchet.backlog.formats.json_list import Item, Node, items
from relay.supervisor.ratchet.backlog.formats.markdown import Document

FORMAT = "GitHub issues"

_REPOSITORY = r"[\w-]{1,40}/(?!\.\.?[/#])[\w.-]{1,100}"
_REFERENCE = re.compile(rf"https?://[^/\s]+/({_REPOSITORY})/(?:issues|pull)/(\d{{1,9}})|({_REPOSITORY})?#(\d{{1,9}})")
_WAITS = re.compile(
    r"(?:depends on|blocked by|^\W{0,6}(?:dependencies|blockers))\b"
    r"(?:[*_:\s]*\n(?P<bullets>(?:[ \t]*(?:[-*+]|\d+\.) .*\n?)+)|(?P<rest>(?:[*_:\s]*\n)?(?:(?!\.\s).)*))",
    re.I | re.M,
)
_RANGE = re.compile(r"#(\d{1,9}) ?(?:[-\u2013]|\.\.|to|through) ?#(\d{1,9})")
_LONGEST_RANGE = 100
_GH_LIMIT = 30


def read(root: Node, path: Path) -> Reading | None:
    issues = items(root) if isinstance(root.value, list) else []
    if not issues or not all("number" in issue.members and "passes" not in issue.members for issue in issues):
        return None
    listed = {f"#{issue.word('number')}" for issue in issues}
    is_cut = len(issues) == _GH_LIMIT and "blockedby" not in issues[0].members
    cut = f"Older issues may be left out: without --limit, gh lists only {_GH_LIMIT}. `relay tasks import` takes all."
    return Reading(FORMAT, [_issue(issue, listed) for issue in issues], omissions=[cut] if is_cut else [])


def blockers(issue: Mapping[str, Any]) -> dict[str, bool]:
    """Each issue that it waits for, as `#3` or `owner/name#3`, and whether that is known to be closed."""
    linked = issue.get("blockedBy")
    nodes = linked.get("nodes") if isinstance(linked, dict) else linked
    links = [one if isinstance(one, dict) else {"number": one} for one in nodes] if isinstance(nodes, list) else []
    # gh gives an issue's own address only when it is asked to. Most blockers are in the same repository.
    addresses = (_REFERENCE.match(str(one.get("url"))) for one in (issue, *links))
    home = next((found[1] for found in addresses if found and found[1]), "")

    def names(text: str) -> list[str]:
        places = [(one[1] or one[3] or home, one[2] or one[4]) for one in _REFERENCE.finditer(text)]
        ranges = [range(int(first), int(last)) for first, last in _RANGE.findall(text)]
        places += [(home, str(number)) for numbers in ranges for number in numbers[:_LONGEST_RANGE]]
        return [f"{'' if place.lower() == home.lower() else place}#{number}" for place, number in places]

    said = _WAITS.finditer(str(issue.get("body") or ""))
    known = {name: False for one in said for name in names(one["bullets"] or one["rest"])}
    for fields in links:
        for name in names(str(fields.get("url") or f"{fields.get('repository', '')}#{fields.get('number')}")):
            known[name] = str(fields.get("state")).lower() == "closed"
    known.pop(f"#{issue.get('number')}", None)
    return known


def command_in(body: str) -> str:
    with suppress(ListError):
        document = Document(body.strip())
        return document.passage("", 0, len(document.lines)).verify
    return ""


def _issue(item: Item, listed: set[str]) -> ListEntry:
    entry = item.entry("title")
    entry.label = item.word("number")
    entry.status = "done" if item.word("state").lower() == "closed" else "open"
    entry.untrusted_verify = "" if entry.verify else command_in(item.word("body"))
    waits = blockers({key: item.get(key) for key in ("number", "url", "body", "blockedBy")})
    entry.needs = [name for name in waits if name in listed]
    entry.outside = [name for name, is_closed in waits.items() if not (is_closed or name in listed)]
    return entry
