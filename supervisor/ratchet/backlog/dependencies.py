"""From the words that name a task's dependencies to the tasks that they mean."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError
from relay.supervisor.text import one_line

LABEL = re.compile(r"\b(?:T\d+|[A-Z]+-\d+)\b")

_NOTHING = ("", "-", "none", "nothing", "n/a")
_MOST_PARTS_IN_A_TITLE = 12


def waits(entries: Sequence[ListEntry], ids: Sequence[str]) -> list[list[int]]:
    """For each entry, the positions of those that it waits for."""
    by_title, by_id = defaultdict(list), defaultdict(list)
    for position, entry in enumerate(entries):
        by_title[_spelling(entry.title)].append(position)
        for name in {_spelling(entry.label), _spelling(ids[position])} - {""}:
            by_id[name].append(position)
    known = {**by_title, **by_id}

    def positions(names: Sequence[str]) -> set[int]:
        return {position for name in names for position in known.get(_spelling(name), ())}

    found = []
    for own, entry in enumerate(entries):
        needed = [name for phrase in entry.needs for name in _names(phrase, known)]
        mentioned = [name for phrase in entry.mentions for name in _names(phrase, known)]
        unknown = [name for name in needed if _spelling(name) not in known]
        if unknown and entry.status == "open":
            problem = f'it depends on "{one_line(unknown[0], 80)}", which is no task here.'
            raise ListError(entry.place, problem, "Correct that, or remove it.")
        found.append(sorted(positions(needed).union(positions(mentioned) - {own}, entry.follows)))
    return found


def _names(phrase: str, known: Container[str]) -> Iterator[str]:
    """A comma or an "and" parts two names, unless it stands inside a task's title."""
    parts, at = _parts(phrase), 0
    while at < len(parts):
        start = parts[at][0]
        for last in reversed(range(at, min(len(parts), at + _MOST_PARTS_IN_A_TITLE))):
            if _spelling(name := phrase[start : parts[last][1]]) in known:
                yield name
                break
        else:
            if _spelling(name) not in _NOTHING:
                yield from LABEL.findall(name) or [name.strip(' "')]
        at = last + 1


def _parts(phrase: str) -> list[tuple[int, int]]:
    """Where each stretch between separators starts and ends. Quotes keep one whole."""
    cuts = [found.span() for found in re.finditer(r'"[^"]+"|([,;&]|(?<=\s)and\s)', phrase) if found[1]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(phrase)]
    return list(zip(starts, ends, strict=True))


def _spelling(name: str) -> str:
    bare = " ".join(unicodedata.normalize("NFC", name).replace("`", "").casefold().split()).strip(' "*_.')
    return bare.removeprefix("#").removeprefix("task ")
