"""The objects of a JSON list with their places in the text, so that one value can change and no other byte."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from relay.supervisor.ratchet.backlog.commands import every_line
from relay.supervisor.ratchet.backlog.entries import Edit, ListEntry, ListError, phase_of, priority_of, refuse_too_many

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_BOOKKEEPING = ("passes", "status", "state", "blockedby")


@dataclass(frozen=True)
class Node:
    """A value in a text that is known to be valid JSON."""

    source: str
    value: Any
    start: int
    end: int

    @classmethod
    def at(cls, source: str, position: int) -> "Node":
        start = _skip(source, position)
        value, end = _DECODER.raw_decode(source, start)
        return cls(source, value, start, end)

    def children(self) -> Iterator["Node"]:
        """An array's items, or an object's keys and values in turn."""
        position = _skip(self.source, self.start + 1)
        while position < self.end - 1:
            child = Node.at(self.source, position)
            yield child
            position = _skip(self.source, child.end)

    def members(self) -> dict[str, "Node"]:
        """By key, whatever its letter case and underscores."""
        if not isinstance(self.value, dict):
            return {}
        nodes = list(self.children())
        return {_plain_key(key.value): value for key, value in zip(nodes[::2], nodes[1::2], strict=True)}


@dataclass(frozen=True)
class Item:
    """One task's object."""

    node: Node
    members: Mapping[str, Node]
    place: str

    def get(self, key: str) -> Any:
        member = self.members.get(_plain_key(key))
        return member.value if member else None

    def word(self, key: str) -> str:
        return self._word(key, self.get(key))

    def words(self, key: str) -> list[str]:
        value = self.get(key) or []
        return [self._word(key, one) for one in (value if isinstance(value, list) else [value])]

    def flag(self, key: str) -> bool:
        value = str(self.get(key) or False).lower()
        if value not in ("true", "false"):
            raise ListError(self.place, f'"{key}" must be true or false.', "Correct it.")
        return value == "true"

    def assign(self, key: str, value: object) -> Edit:
        if member := self.members.get(key):
            return Edit(member.start, member.end, json.dumps(value))
        last = max(member.end for member in self.members.values())
        return Edit(last, last, f', "{key}": {json.dumps(value)}')

    def entry(self, *title_keys: str) -> ListEntry:
        title = next(filter(None, map(self.word, title_keys)), "")
        if not title:
            raise ListError(self.place, f'this task has no "{title_keys[0]}".', "Add one.")
        verify = self.get("verify")
        if not isinstance(verify, str | None):
            raise ListError(self.place, '"verify" must be one shell command, in quotes.', "Join several with &&.")
        said = {key: value for key, value in self.node.value.items() if key.lower() not in _BOOKKEEPING}
        text = "\n".join(_outline(said, ""))
        label, priority = self.word("id"), priority_of(self.word("priority"), self.place)
        verify, span = (verify or "").strip(), (self.node.start, self.node.end)
        verify = every_line(verify) if "\n" in verify else verify
        entry = ListEntry(title, text, self.place, label=label, priority=priority, verify=verify, span=span)
        entry.phase = phase_of(str(phase)) if isinstance(phase := self.get("phase"), str | int | float) else ()
        return entry

    def _word(self, key: str, value: Any) -> str:
        if isinstance(value, list | dict):
            raise ListError(self.place, f'"{key}" must hold text or a number.', "Correct it.")
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return "" if value is None else str(value).strip()


def items(array: Node, within: Item | None = None) -> list[Item]:
    """`within` is the task whose subtasks they are."""
    line, counted = 1 + (0 if within else array.source.count("\n", 0, array.start)), array.start
    if not isinstance(array.value, list):
        raise ListError(
            within.place if within else f"line {line}", "the tasks must be a list.", "Write them as [{…}, {…}]."
        )
    refuse_too_many(len(array.value))
    found = []
    for number, node in enumerate(array.children(), 1):
        line, counted = line + array.source.count("\n", counted, node.start), node.start
        place = f"{within.place}, subtask {number}" if within else f"line {line} (task {number})"
        if not isinstance(node.value, dict):
            raise ListError(place, "a task must be an object.", 'Write it as {"title": "…"}.')
        found.append(Item(node, node.members(), place))
    return found


def rules_in(root: Node, *apart_from: str) -> str:
    """What the object around the tasks says beside them."""
    if not isinstance(root.value, dict):
        return ""
    return "\n".join(_outline({key: one for key, one in root.value.items() if _plain_key(key) not in apart_from}, ""))


def _skip(source: str, position: int) -> int:
    between = _BETWEEN.match(source, position)
    assert between
    return between.end()


def _plain_key(key: str) -> str:
    return key.strip().lower().replace("_", "")


def _outline(value: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    """Every field that says something, as indented text for a prompt."""
    leads = [f"{key}:" for key in value] if isinstance(value, dict) else ["-"] * len(value)
    for lead, inner in zip(leads, value.values() if isinstance(value, dict) else value, strict=True):
        if inner in (None, "", [], {}):
            continue
        if isinstance(inner, dict | list):
            yield indent + lead
            yield from _outline(inner, indent + "  ")
        else:
            yield f"{indent}{lead} {inner}"
