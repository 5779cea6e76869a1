"""topology.json: who may say what to whom."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay.supervisor.errors import RelayError
from relay.supervisor.store.user_files import locate, read_json
from relay.supervisor.text import one_line
from relay.teams.chain.protocol.message import LINE

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_DEFAULT: dict[str, Any] = {
    "_comment": 'A message is accepted only if "allowed" lists its type under "sender>recipient".',
    "chain": list(LINE),
    "mailboxRoles": list(LINE[1:]),
    "allowed": {
        "owner>interpreter": ["problem", "clarification", "roadmap-verdict", "feedback", "decision"],
        "interpreter>owner": ["roadmap", "increment", "continue-query", "result", "question"],
        "interpreter>analyst": ["behaviour-to-implement", "clarification"],
        "analyst>interpreter": ["question", "behaviour-status"],
        "analyst>examiner": ["behaviour"],
        "examiner>analyst": ["behaviour-status"],
        "examiner>builder": ["expectation", "verdict"],
        "builder>examiner": ["evidence"],
        **{f"sentinel>{role}": ["advisory", "warning", "directive"] for role in LINE[1:]},
    },
}
DEFAULT_TEXT = json.dumps(_DEFAULT, indent=2) + "\n"


@dataclass(frozen=True)
class Topology:
    chain: tuple[str, ...]
    mailbox_roles: tuple[str, ...]
    allowed: Mapping[tuple[str, str], tuple[str, ...]]

    @classmethod
    def load(cls, path: Path) -> "Topology":
        """The default, when there is no file."""
        path = locate(path)
        try:
            return _parse(read_json(path) if path.exists() else _DEFAULT)
        except ValueError as error:
            raise RelayError(f"{path}: {error}. Correct it, or delete the file to get the default.") from None

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys([*self.chain, *self.mailbox_roles, *(end for edge in self.allowed for end in edge)]))

    def edges_from(self, sender: str) -> dict[str, tuple[str, ...]]:
        return {to: types for (start, to), types in self.allowed.items() if start == sender}

    def allows(self, sender: str, to: str, kind: str) -> bool:
        return kind in self.allowed.get((sender, to), ())


def is_name(text: str) -> bool:
    """Roles and types become parts of file names."""
    return _NAME.fullmatch(text) is not None


def _parse(data: Any) -> Topology:
    if not isinstance(data, dict):
        raise ValueError("it must hold a JSON object")
    keys = {key.strip().lower(): value for key, value in data.items()}
    if not isinstance(keys.get("allowed"), dict):
        raise ValueError('"allowed" must be an object such as {"owner>interpreter": ["problem"]}')
    allowed: dict[tuple[str, str], tuple[str, ...]] = {}
    for edge, types in keys["allowed"].items():
        shown = f'"{one_line(edge, 60)}"'
        if edge.count(">") != 1:
            raise ValueError(f'the edge {shown} must be written "sender>recipient"')
        sender, to = (_name(end, f"the edge {shown}") for end in edge.split(">"))
        if (sender, to) in allowed:
            raise ValueError(f"the edge {shown} appears twice")
        allowed[sender, to] = _names(types, shown)
    return Topology(_names(keys.get("chain"), '"chain"'), _names(keys.get("mailboxroles"), '"mailboxRoles"'), allowed)


def _names(values: Any, where: str) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise ValueError(f"{where} must be a list of names")
    return tuple(dict.fromkeys(_name(value, where) for value in values))


def _name(value: Any, where: str) -> str:
    if not isinstance(value, str) or not is_name(value.strip().lower()):
        raise ValueError(f"{where} holds {one_line(repr(value), 40)}, but a name has only letters, digits, - and _")
    return value.strip().lower()
