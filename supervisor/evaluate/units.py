"""The units that benchmarks print, and how one converts into another."""

import re

_PREFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_MULTIPLIERS = _PREFIXES | {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_SECONDS = {
    "ps picosecond": 1e-12,
    "ns nsec nanosecond": 1e-9,
    "us \u00b5s \u03bcs usec microsecond": 1e-6,
    "ms msec millisecond": 1e-3,
    "s sec second": 1.0,
    "min minute": 60.0,
    "h hr hour": 3600.0,
    "day": 86400.0,
}
_KNOWN: dict[str, tuple[str, float]] = {
    **{name: ("time", size) for names, size in _SECONDS.items() for name in names.split()},
    **{name: ("", size) for name, size in _MULTIPLIERS.items()},
    **{f"{prefix}B": ("bytes", size) for prefix, size in _PREFIXES.items()},
    **{f"{prefix}iB": ("bytes", 1024.0**power) for power, prefix in enumerate("KMGT", 1)},
    **{f"{name}byte": ("bytes", 1000.0**power) for power, name in enumerate(("kilo", "mega", "giga", "tera"), 1)},
    **dict.fromkeys(("B", "byte"), ("bytes", 1.0)),
}
_WORD = r"(?:[^\W\d_]|[%°])+"
_UNIT = re.compile(
    rf"[ \t\xa0\u202f]{{0,3}}((?:(?:{'|'.join(_MULTIPLIERS)}) )?{_WORD}(?:(?:/| per ){_WORD})*|/{_WORD})"
)
_SHORT_WORDS = {"a", "all", "and", "as", "at", "by", "for", "in", "is", "of", "ok", "on", "out", "the", "to", "vs"}
_PREFIXED = re.compile(r"kilo|mega|giga|tera|milli|micro|nano|[kKMGT](?i:ops|flop|bit|bps|byte|hz|req|it|tok)")


def unit_at(text: str) -> str:
    """The unit with which this text opens. An ordinary word, as in "5 errors", is none."""
    found = _UNIT.match(re.sub("^ per ", "/", text))
    words = found[1].replace(" per ", "/").split() if found else []
    # Letter case tells MB from mB, but means nothing in a unit that is spelt out.
    words = [word.lower() if len(word) > 3 and is_known(word.lower()) else word for word in words]
    return " ".join(word for word in words if not _is_prose(word))


def is_known(unit: str) -> bool:
    return unit in _KNOWN or unit.removesuffix("s") in _KNOWN


def involves_time(unit: str) -> bool:
    return "time" in _meaning(unit)[0]


def convert(value: float, unit: str, wanted: str) -> float:
    """Raises ValueError, worded to follow "the metric"."""
    if unit == wanted:
        return value
    (kind, size), (wanted_kind, wanted_size) = _meaning(unit), _meaning(wanted)
    if kind != wanted_kind:
        given, before = (f"in {name}" if name else "without a unit" for name in (unit, wanted))
        raise ValueError(f"printed a score {given}, which cannot be compared with one {before}")
    return float(f"{value * size / wanted_size:.15g}")


def _is_prose(word: str) -> bool:
    if word in _SHORT_WORDS:
        return True
    return len(word) > 3 and word.isalpha() and not is_known(word) and not _PREFIXED.match(word)


def _meaning(unit: str) -> tuple[list[str], float]:
    """What it measures, above and below the stroke, and its size."""
    multiplier, _, rest = unit.rpartition(" ")
    (kind, size), *divisors = map(_part, rest.split("/"))
    for _, divisor in divisors:
        size /= divisor
    return [kind, *(name for name, _ in divisors)], size * _MULTIPLIERS.get(multiplier, 1)


def _part(word: str) -> tuple[str, float]:
    if is_known(word):
        return _KNOWN.get(word) or _KNOWN[word.removesuffix("s")]
    prefix, size = (word[0], _PREFIXES[word[0]]) if word[:1] in _PREFIXES and _PREFIXED.match(word) else ("", 1.0)
    name = word.removeprefix(prefix).removesuffix("s")
    return ("" if _is_prose(word) else name), size
