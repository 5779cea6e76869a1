"""From the words that name a task's dependencies to the tasks that they mean."""

import heapq
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from relay.supervisor.ratchet.backlog.entries import ListEntry, ListError, refuse_too_many
from relay.supervisor.text import one_line

ID = r"(?:T|[A-Z]{1,12}-)\d+(?:\.\d+)*[a-z]?"
LABEL = re.compile(rf"\b{ID}\b")

_END = r"#?(?:[a-z]{1,12}-?)?\d+(?:\.\d+)*[a-z]?"
_RANGE = re.compile(
    rf"(?<![\w.-])({_END})\s*(?:[-\u2013\u2014\u2026]|\.\.\.?|\b(?:to|through)\b)\s*(?:task )?({_END})\b", re.I
)
_IN_WORDS = re.compile(r"\b(?:task|iteration) #?(\d+(?:\.\d+)*[a-z]?)\b|\b(phase \d+(?:\.\d+)*)\b", re.I)
_REMARK = re.compile(r"\s\(.*|:\s.*|\s[-\u2013\u2014]\s.*")
_NOTHING = ("", "-", "\u2014", "none", "nothing", "n/a")
_MOST_PARTS_IN_A_TITLE = 12
_MOST_WAITS = 2_000_000

_Known = Mapping[str, Sequence[int]]


def waits(entries: Sequence[ListEntry], ids: Sequence[str], one_at_a_time: bool) -> list[list[int]]:
    """For each entry, the positions of those that it waits for."""
    by_alias, by_title, by_id = defaultdict(list), defaultdict(list), defaultdict(list)
    for position, entry in enumerate(entries):
        by_title[_spelling(entry.title)].append(position)
        for name in {_spelling(entry.label), _spelling(ids[position])} - {""}:
            by_id[name].append(position)
        for name in set(map(_spelling, entry.aliases)) - {""}:
            by_alias[name].append(position)
    known = {**by_alias, **by_title, **by_id}

    def names(phrases: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(name for phrase in phrases for name in _names(phrase, known, ids)))

    def positions(named: Sequence[str]) -> set[int]:
        return {position for name in named for position in known.get(_spelling(name), ())}

    found, total, phases = [], 0, _earlier_phases(entries)
    for own, entry in enumerate(entries):
        needed, mentioned = names(entry.needs), names(entry.mentions)
        unknown = [name for name in needed if _spelling(name) not in known]
        if unknown and entry.status == "open":
            problem = f'it depends on "{one_line(unknown[0], 80)}", which is no task here.'
            raise ListError(entry.place, problem, "Correct that, or remove it.")
        # One of its steps may wait for another.
        own_parts = set(map(_spelling, entry.aliases))
        needed = [name for name in needed if _spelling(name) not in own_parts]
        mentioned = [name for name in mentioned if _spelling(name) not in own_parts]
        is_covered = any(entries[position].status == "open" for position in entry.follows)
        implied = entry.follows if is_covered else [*entry.follows, *phases.get(entry.phase, ())]
        found.append(sorted(positions(needed).union(positions(mentioned) - {own}, implied)))
        refuse_too_many(total := total + len(found[-1]), _MOST_WAITS, "dependencies")
    return _chained(entries, found) if one_at_a_time else found


def _earlier_phases(entries: Sequence[ListEntry]) -> dict[tuple[int, ...], list[int]]:
    """What each phase waits for: the one before, and behind a phase with nothing open the last that has."""
    members = defaultdict(list)
    for position, entry in enumerate(entries):
        if entry.phase:
            members[entry.phase].append(position)
    found: dict[tuple[int, ...], list[int]] = {}
    earlier: list[int] = []
    last_open: list[int] = []
    for phase in sorted(members):
        found[phase], earlier = earlier, members[phase]
        if still_open := [position for position in earlier if entries[position].status == "open"]:
            last_open = still_open
        else:
            earlier = [*last_open, *earlier]
    return found


def _chained(entries: Sequence[ListEntry], stated: list[list[int]]) -> list[list[int]]:
    """Each open task also waits for the open one before it, in file order as far as the stated dependencies allow."""
    sorter = TopologicalSorter({n: stated[n] for n, entry in enumerate(entries) if entry.status == "open"})
    try:
        sorter.prepare()
    except CycleError:
        return stated
    ready: list[int] = []
    last: list[int] = []
    chained = list(stated)
    while sorter.is_active():
        for position in sorter.get_ready():
            heapq.heappush(ready, position)
        sorter.done(position := heapq.heappop(ready))
        if entries[position].status == "open":
            chained[position], last = sorted({*stated[position], *last}), [position]
    return chained


def _names(phrase: str, known: _Known, ids: Sequence[str]) -> Iterator[str]:
    """A comma or an "and" parts two names, unless it stands inside a task's title."""
    if _spelling(_REMARK.sub("", phrase.strip())) in _NOTHING:
        return
    parts, at = _parts(phrase), 0
    while at < len(parts):
        start = parts[at][0]
        for last in reversed(range(at, min(len(parts), at + _MOST_PARTS_IN_A_TITLE))):
            if _spelling(name := phrase[start : parts[last][1]]) in known:
                yield name
                break
        else:
            yield from _names_among_words(name, known, ids)
        at = last + 1


def _names_among_words(words: str, known: _Known, ids: Sequence[str]) -> list[str]:
    """Such as "T1-T3 (the schema)". A range holds every task that stands between its ends."""
    bare = _REMARK.sub("", words.strip())
    if _spelling(bare) in _NOTHING:
        return []
    names = [bare] if _spelling(bare) in known else []
    names += LABEL.findall(words) + [number or phase for number, phase in _IN_WORDS.findall(words)]
    for first, last in _RANGE.findall(words):
        prefix = re.sub(r"\d.*", "", first) if last[0].isdigit() else ""
        prefix = "phase " if "phase" in words.lower() and first[0].isdigit() else prefix
        first, last = first if first.startswith(prefix) else prefix + first, prefix + last
        ends = [*known.get(_spelling(first), ()), *known.get(_spelling(last), ())]
        if _spelling(first) in known:
            names = list(dict.fromkeys([*names, last, *ids[min(ends) : max(ends) + 1]]))
    return names or [words.strip(' "')]


def _parts(phrase: str) -> list[tuple[int, int]]:
    """Where each stretch between separators starts and ends. Quotes and brackets keep one whole."""
    cuts = [found.span() for found in re.finditer(r'"[^"]+"|\([^()]*\)|([,;&]|(?<=\s)and\s)', phrase) if found[1]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(phrase)]
    return list(zip(starts, ends, strict=True))


def _spelling(name: str) -> str:
    bare = " ".join(unicodedata.normalize("NFC", name).replace("`", "").casefold().split()).strip(' "*_.')
    return bare.removeprefix("task ").removeprefix("tasks ").removeprefix("#")
