"""A folder with one task to a file. Packed into one string of bytes, it is read and compared as any list is."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError, Reading, phase_of, refuse_too_many
from relay.supervisor.ratchet.backlog.formats import front_matter
from relay.supervisor.ratchet.backlog.formats.markdown import Document
from relay.supervisor.ratchet.backlog.task_list import assemble, tick, untick
from relay.supervisor.store.git import Git
from relay.supervisor.store.user_files import decode_exactly, read_bytes
from relay.supervisor.text import one_line

_OPENING = b"\0\0\0\0folder\0"
"""No text file starts so."""
_PUT_ASIDE = {"archive", "archived", "decisions", "docs", "drafts", "milestones", "templates"}


def is_packed(data: bytes) -> bool:
    return data.startswith(_OPENING)


def pack(path: Path, limit: int) -> bytes:
    """Its Markdown files, with those of the folders in it."""
    found, size = [], 0
    for file in (file for file in path.rglob("*") if _is_markdown(file.name) and file.is_file()):
        found.append((file.relative_to(path).as_posix(), read_bytes(file, limit)))
        if (size := size + len(found[-1][1]) + len(found[-1][0])) > limit:
            raise RelayError(f"{path} is larger than the limit of {limit // 1024} KiB.", remedy="Move some tasks out.")
    return _packed(found)


def list_in_git(git: Git, name: str) -> bytes:
    """The list that git knows by this name, be it a file or a folder."""
    if git("cat-file", "-t", name) != "tree":
        return git.raw("cat-file", "blob", name)
    files = filter(_is_markdown, git.paths("ls-tree", "-r", "-z", "--name-only", "--full-tree", name))
    return _packed((file, git.raw("cat-file", "blob", f"{name}:{file}")) for file in files)


def files_in(packed: bytes) -> Iterator[tuple[str, bytes]]:
    at = len(_OPENING)
    while at < len(packed):
        end = packed.index(b"\0", at)
        size, _, name = packed[at:end].partition(b" ")
        at = end + 1 + int(size)
        yield os.fsdecode(name), packed[end + 1 : at]


def read(packed: bytes) -> Reading:
    entries, omissions = [], []
    for name, data in files_in(packed):
        if not (entry := _task(name, data)):
            omissions.append(f"{one_line(name)} is left out: it has no front matter with an id, a title or a status.")
        elif not _PUT_ASIDE.isdisjoint(name.lower().split("/")):
            omissions.append(f"{one_line(name)} is left out: its folder is not for tasks to work on.")
        else:
            entries.append(entry)
        refuse_too_many(len(entries))
    _link(entries)
    entries.sort(key=lambda entry: (phase_of(entry.label or entry.file), entry.file))
    return Reading("folder of task files", entries, omissions=omissions)


def with_tick(name: str, data: bytes, *, is_done: bool) -> bytes:
    """One task's file, ticked or open."""
    if not (entry := _task(name, data)):
        return data
    alone = assemble(Reading("", [replace(entry, needs=[])]))
    return (tick if is_done else untick)(data, alone, alone.by_key.keys())


def _link(entries: Sequence[ListEntry]) -> None:
    """A task waits for its parts. One that waits for a task with no file here is not free to start."""
    # Where a project has changed the prefix of its ids, Backlog.md's references still say "task".
    known = {re.sub(r"^[a-z]+-", "task-", entry.label.lower()): entry for entry in entries if entry.label}
    known |= {name.lower(): entry for entry in entries for name in (entry.title, entry.label) if name}
    for entry in entries:
        found = {name: known.get(name.lower()) for name in entry.needs}
        entry.needs = [one.label or one.title for one in found.values() if one]
        entry.outside = [name for name, one in found.items() if not one]
    for entry in entries:
        if (parent := known.get(entry.parent.lower())) and parent.label not in entry.needs:
            parent.mentions.append(entry.label)


def _task(name: str, data: bytes) -> ListEntry | None:
    try:
        entry = front_matter.task(Document(decode_exactly(data, name)))
    except ListError as error:
        raise ListError(", ".join(filter(None, [name, error.place])), str(error), error.remedy) from None
    return entry and replace(entry, place=name, file=name)


def _is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def _packed(files: Iterable[tuple[str, bytes]]) -> bytes:
    return _OPENING + b"".join(b"%d %b\0%b" % (len(data), os.fsencode(name), data) for name, data in sorted(files))
