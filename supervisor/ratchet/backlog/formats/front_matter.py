"""One task to a file, with its fields in front matter, as Backlog.md keeps it. Its boxes are its criteria."""

import re

from relay.supervisor.ratchet.backlog.commands import all_of, every_line
from relay.supervisor.ratchet.backlog.entries import Edit, ListEntry, Reading, phase_of, priority_of, status_of
from relay.supervisor.ratchet.backlog.formats.markdown import Document

# These files are often not valid YAML, as with `assignee: @ann`, so only the few fields that count are read.
_FIELD = re.compile(r"^([\w-]+)[ \t]*:[ \t]*(.*(?:\n(?:[ \t]|- |(?=\r?\n)).*)*)", re.M)
_SCALAR = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'|(?:[>|][-+]?\s)?(.*?))(?:\s+#\s.*)?\s*""", re.S)
_DEPENDENCIES = ("dependencies", "dependson", "blockedby")


def read(document: Document) -> Reading | None:
    """A plan may have front matter too, so a file by itself needs a status, and an id or only criteria."""
    fields = _fields(document)
    is_one_task = "id" in fields or all(box.is_criterion for box in document.boxes)
    if "status" not in fields or not is_one_task or not (entry := task(document)):
        return None
    entry.outside, entry.needs = entry.needs, []
    return Reading("task file", [entry])


def task(document: Document) -> ListEntry | None:
    fields = _fields(document)
    words = {key: _scalar(found[2]) for key, found in fields.items()}
    title = words.get("title") or next((heading.title for heading in document.headings), "")
    if not title or fields.keys().isdisjoint(("id", "title", "status")):
        return None
    entry = document.passage(title, 0, len(document.lines))
    entry.label, entry.phase = words.get("id", ""), phase_of(words.get("phase", ""))
    entry.parent = words.get("parenttaskid", "")
    entry.priority = priority_of(words.get("priority", ""), entry.place)
    entry.needs += [name for key in _DEPENDENCIES if key in fields for name in _sequence(fields[key][2])]
    if (verify := fields.get("verify")) and words["verify"]:
        first, _, rest = verify[2].partition("\n")
        block = "".join(line.strip().removeprefix("- ") + "\n" for line in rest.splitlines())
        command = every_line(block) if first.strip() in ("", "|", "|-") else words["verify"]
        entry.verify = all_of([command, *filter(None, [entry.verify])])
    boxes = [box for outer in document.boxes for box in outer.with_descendants() if box.status != "cancelled"]
    if status := words.get("status"):
        start = fields["status"].start(2) + max(0, fields["status"][2].find(status))
        entry.status = status_of(status)
        entry.tick = [Edit(start, start + len(status), "done" if status.islower() else "Done")]
    elif boxes and all(box.status == "done" for box in boxes):
        entry.status = "done"
    entry.tick += [box.tick for box in boxes if box.status == entry.status]
    return entry


def _fields(document: Document) -> dict[str, re.Match[str]]:
    """By key, whatever its letter case, underscores and hyphens."""
    found = _FIELD.finditer("".join(document.lines[: document.body]))
    return {re.sub("[-_]", "", field[1].lower()): field for field in found}


def _scalar(written: str) -> str:
    found = _SCALAR.fullmatch(" ".join(written.split()))
    assert found
    if found[1] is not None:
        return re.sub(r'\\(["\\])', r"\1", found[1])
    return found[2].replace("''", "'") if found[2] is not None else found[3]


def _sequence(written: str) -> list[str]:
    items = re.split(r"[,\[\]]|^\s*- ", re.sub(r"(?:^|\s)#\s.*", "", written), flags=re.M)
    return [name for name in map(_scalar, items) if name.lower() not in ("", "null", "~", "none")]
