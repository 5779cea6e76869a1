"""Values out of JSON that may hold anything."""

from math import isfinite
from typing import Any

_LARGEST = 10**15
# No session comes near these. A larger figure is a timestamp, an overflow or the wrong unit.
MOST_TOKENS = 10**10
_MOST_DOLLARS = 10**6


def obj(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        value = obj(value).get(key)
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def amount(value: Any, largest: int = _LARGEST) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value <= largest and isfinite(value) else None


def cost(value: Any) -> float | None:
    return amount(value, _MOST_DOLLARS)


def count(value: Any) -> int:
    return int(amount(value) or 0)


def epoch(value: Any) -> float | None:
    """Seconds, whether they were given as seconds or as milliseconds."""
    moment = amount(value)
    return moment / 1000 if moment and moment > 1e11 else moment
