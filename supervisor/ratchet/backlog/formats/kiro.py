"""Kiro's tasks.md: numbered boxes. Where `2.1` and `2.2` stand under `2.`, they are the tasks."""

from relay.supervisor.ratchet.backlog.entries import Group, ListEntry, Reading
from relay.supervisor.ratchet.backlog.formats.checklist import is_numbered, labelled
from relay.supervisor.ratchet.backlog.formats.markdown import Box, Document


def read(document: Document) -> Reading | None:
    numbered = [box for box in document.boxes if is_numbered(box)]
    if not any(_is_group(box) or "_requirements:" in document.text(box.line, box.end).lower() for box in numbered):
        return None
    document.refuse_stray_lines()
    entries: list[ListEntry] = []
    groups: list[Group] = []

    def add(box: Box, above: list[Box]) -> None:
        if _is_group(box):
            first = len(entries)
            for child in box.children:
                add(child, [*above, box])
            groups.append(Group(range(first, len(entries)), box.tick))
            return
        entry = labelled(document, box)
        # Kiro writes [-] for a task in progress.
        entry.status = "done" if any(one.status == "done" for one in (*above, box)) else "open"
        entry.section = " > ".join(filter(None, [entry.section, *(group.title for group in above)]))
        entry.text = "\n".join([*(document.text(group.line, group.children[0].line) for group in above), entry.text])
        entries.append(entry)

    for box in document.boxes:
        add(box, [])
    return Reading("Kiro", entries, groups, one_at_a_time=True)


def _is_group(box: Box) -> bool:
    return bool(box.children) and all(map(is_numbered, box.children))
