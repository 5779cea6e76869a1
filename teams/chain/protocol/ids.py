"""The shapes of ids. Roles may choose any; those that Relay's own prompts suggest are known by their shape alone."""

import re
from collections.abc import Sequence

INTEGRATION = "EI"

_BEHAVIOUR = re.compile(r"B\d+[A-Z]?(?:\.\d+)?", re.IGNORECASE)
_EXPECTATION = re.compile(r"E\d+[A-Z]?", re.IGNORECASE)
_INTEGRATION = re.compile(r"EI|(?:E[-_]?)?INT(?:EGRATION)?", re.IGNORECASE)
_NUMBERED = re.compile(r"([A-Z]+)[-_ ]?0*(\d{1,9})")
_USUAL_DEFINITIONS = r"(?:E|EXP?)-?\d+|EI"


def normal(ref: str) -> str:
    if _INTEGRATION.fullmatch(ref):
        return INTEGRATION
    return ref.upper() if is_behaviour(ref) or is_numbered_expectation(ref) else ref


def is_behaviour(ref: str) -> bool:
    return _BEHAVIOUR.fullmatch(ref) is not None


def is_numbered_expectation(ref: str) -> bool:
    return _EXPECTATION.fullmatch(ref) is not None


def is_expectation(ref: str) -> bool:
    return ref == INTEGRATION or is_numbered_expectation(ref)


def same(one: str, other: str) -> bool:
    return one.upper() == other.upper()


def same_number(one: str, other: str) -> bool:
    """Whether one is a shorter way to write the other, as E1 is for EX-1."""
    first, second = _NUMBERED.fullmatch(one.upper()), _NUMBERED.fullmatch(other.upper())
    if not first or not second:
        return False
    return first[2] == second[2] and (first[1].startswith(second[1]) or second[1].startswith(first[1]))


def defined_in(body: str, refs: Sequence[str]) -> list[str]:
    """The ids that start a line of an expectation message: those of its refs, and those of a usual shape."""
    return _definition(refs).findall(body)


def definitions(body: str, names: Sequence[str]) -> dict[str, str]:
    """The text of each of these expectations. One that starts no line has the whole message for its text."""
    _, *parts = _definition(names).split(body)
    texts = (text.lstrip("*:.) \t\u2013\u2014-").strip() for text in parts[1::2])
    own = dict(zip(map(str.upper, parts[::2]), texts, strict=True))
    return {name: own.get(name.upper(), body) for name in names}


def _definition(names: Sequence[str]) -> re.Pattern[str]:
    chosen = [re.escape(name) for name in sorted(filter(None, names), key=len, reverse=True)]
    either = "|".join([*chosen, _USUAL_DEFINITIONS])
    return re.compile(rf"^[ \t*#-]{{0,8}}({either})(?=\**[ \t]?[:.()\u2013\u2014-])(?!\.\d)", re.MULTILINE)
