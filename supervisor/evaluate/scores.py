"""The score in a metric's output: a whole number, however it is written, with its unit."""

import re
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite

from relay.supervisor.evaluate import units
from relay.supervisor.text import one_line, plain

_CONTEXT = 200
_LINES_COUNTED = 1000
_DECIMAL = r"\d+(?:\.\d+)?"
_SECONDS_IN = {"h": 3600, "m": 60, "min": 60, "s": 1, "sec": 1, "ms": 0.001}
_TIME_PART = rf"({_DECIMAL}) ?(h|min|ms|m|sec|s)(?![^\W\d])"
_NUMBER = re.compile(
    rf"""(?P<duration>(?=\d+\ ?(?:h|min|m)\ ?\d)(?:\ ?{_TIME_PART.replace(" ", "[ ]")}){{2,}})
       | (?P<clock>(?<![\w:.])\d+(?::[0-5]\d){{1,2}}(?:\.\d+)?(?![\d:]))
       | (?P<foreign>0[xXbo][0-9a-fA-F]+ | {_DECIMAL}\ ?[x*\u00d7]\ ?10(?:\^|\*\*)[-+]?\d+ | \d+(?:\^|\*\*)-?\d+)
       | (?:(?<![\w.])\.)?\d+(?:[.,_'\u2019\xa0\u2009\u202f]\d+)*(?:\.?[eE][-+]?\d+)?""",
    re.VERBOSE,
)
_NUMBER_AND_REST = re.compile(rf"([-+]?{_DECIMAL}(?:[eE][-+]?\d+)?)(\D+)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,'\u2019\xa0\u2009\u202f]\d{3})+(?:\.\d+)?")
_MINUS = re.compile(r"(?<![\w)-])-[$€£]?\Z")
_UNIT_IN_LABEL = re.compile(r"[(\[](?:in )?(\w+)[)\]][\s:=]*\Z")
_TABLE_HEADING = re.compile(r"^Name \(time in (\w+)\).*", re.MULTILINE)
_TIME_COLUMNS = ("Min", "Max", "Mean", "StdDev", "Median", "IQR")


@dataclass(frozen=True)
class PrintedScore:
    value: float
    unit: str = ""


def read_score(stdout: str, stderr: str, pattern: str | None) -> PrintedScore:
    """From output in which no secret has been hidden yet. Raises ValueError, worded to follow "the metric"."""
    stdout, stderr = (_clean(text) for text in (stdout, stderr))
    if not pattern:
        return _whole_line(stdout.strip().rpartition("\n")[2].replace("\u2212", "-"))
    found = [*re.finditer(pattern, stdout, re.MULTILINE)] or [*re.finditer(pattern, stderr, re.MULTILINE)]
    if not found:
        raise ValueError("printed nothing that matches judge.pattern")
    return _Capture(found[-1]).read()


def count_scores(stdout: str, stderr: str, pattern: str | None) -> int:
    """How many there are, of which `read_score` takes the last."""
    if pattern:
        return sum(len(re.findall(pattern, _clean(text), re.MULTILINE)) for text in (stdout, stderr))
    count = 0
    for line in _clean(stdout).strip().split("\n")[-_LINES_COUNTED:]:
        with suppress(ValueError):
            _whole_line(line)
            count += 1
    return count


def _whole_line(line: str) -> PrintedScore:
    """A plain number, and at most a unit. With any word allowed, a broken run's "3 errors" would be a winning score."""
    found = _NUMBER_AND_REST.fullmatch(line.strip())
    if found and (unit := units.unit_at(found[2])) == found[2].strip():
        return PrintedScore(_finite(found[1]), unit)
    return PrintedScore(_finite(line))


def _clean(text: str) -> str:
    return plain(text.replace("\r\n", "\n").replace("\r", "\n")).lstrip("\ufeff")


def _finite(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        raise ValueError(f"printed {one_line(word, 60)!r}, not a number" if word else "printed no score") from None
    if not isfinite(value):
        raise ValueError(f"printed {one_line(word, 60)}, not a finite number")
    return value


class _Capture:
    """What a pattern caught. It only points at the number, which may reach further on either side."""

    def __init__(self, match: re.Match[str]) -> None:
        self._match = match
        self._text = match.string.replace("\u2212", "-")
        self._start, self._end = match.span(1 if match.re.groups else 0)

    def read(self) -> PrintedScore:
        caught = self._text[self._start : self._end]
        number = self._number()
        if number is None:
            return PrintedScore(_finite(caught))
        before = self._text[max(0, number.start() - _CONTEXT) : number.start()].rpartition("\n")[2]
        after = self._text[number.end() : number.end() + _CONTEXT].partition("\n")[0]
        if number["duration"] or number["clock"]:
            size, unit = _seconds(number), "s"
        else:
            self._refuse_groups_set_off_by_spaces(number, before, after)
            size, unit = _size(number), units.unit_at(after) or self._unit_elsewhere(number, before)
        surplus = self._text[self._start : number.start()] + self._text[number.end() : self._end]
        if surplus.strip(" \t\n.,+-") not in ("", unit):
            raise ValueError(f"printed {one_line(caught, 60)!r}, not a number")
        is_negative = _MINUS.search(before) and not self._is_spelled_out(number.start() - 1)
        return PrintedScore(-size if is_negative else size, unit)

    def _number(self) -> re.Match[str] | None:
        whole = self._number_between(max(0, self._start - _CONTEXT), self._end + _CONTEXT)
        if not (whole and self._is_a_field(whole)):
            return whole
        comma = self._text.find(",", self._end, whole.end())
        first = self._text.rfind(",", whole.start(), self._start) + 1 or whole.start()
        return self._number_between(first, whole.end() if comma < 0 else comma)

    def _number_between(self, first: int, last: int) -> re.Match[str] | None:
        numbers = _NUMBER.finditer(self._text, first, last)
        return next((one for one in numbers if one.end() > self._start and one.start() < self._end), None)

    def _is_a_field(self, whole: re.Match[str]) -> bool:
        """Whether the commas in it separate values, which a pattern says by putting one right beside its group."""
        literal = re.sub(r"\[[^\]]*\]|\{[\d,]*\}", "", self._match.re.pattern)
        is_all_caught = self._start <= whole.start() and whole.end() <= self._end
        if "," not in whole[0] or is_all_caught or not (",(" in literal or ")," in literal):
            return False
        follows_a_comma = self._text[whole.start() - 1 : whole.start()] == ","
        neighbours = (place for place in (self._start - 2, self._end + 1) if whole.start() <= place < whole.end())
        has_other_field = any(map(self._is_spelled_out, neighbours))
        if _GROUPED.fullmatch(whole[0]) and not (follows_a_comma or has_other_field):
            raise _ambiguous(whole[0])
        return True

    def _is_spelled_out(self, position: int) -> bool:
        """The pattern itself accounts for this character outside its group, and not by a wildcard."""
        is_matched = self._match.start() <= position < self._start or self._end <= position < self._match.end()
        return is_matched and not re.search(r"(?<!\\)\.[*+]|\\[DWS]|\[\^|-\??\]|-[?*]|\[-", self._match.re.pattern)

    def _refuse_groups_set_off_by_spaces(self, number: re.Match[str], before: str, after: str) -> None:
        head = re.search(r"(?<![\w.,:])[1-9]\d{0,2} \Z", before) if re.match(r"\d{3}(?!\d)", number[0]) else None
        tail = re.match(r" \d{3}(?!\d)", after) if re.fullmatch(r"[1-9]\d{0,2}", number[0]) else None
        if head and not self._is_spelled_out(number.start() - 2):
            raise _ambiguous(head[0] + number[0])
        if tail and not self._is_spelled_out(number.end() + 1):
            raise _ambiguous(number[0] + tail[0])

    def _unit_elsewhere(self, number: re.Match[str], before: str) -> str:
        """In the label, as in "time (ms): 5", or over the column, where pytest-benchmark puts it."""
        label = _UNIT_IN_LABEL.search(before)
        if label and units.is_known(label[1]):
            return label[1]
        headings = [*_TABLE_HEADING.finditer(self._text, 0, number.start())]
        if not headings or "\n\n" in self._text[headings[-1].end() : number.start()]:
            return ""
        column = number.end() - self._text.rfind("\n", 0, number.start()) - 1
        titles = re.finditer(r"\S+(?: \S+)*", headings[-1][0])  # They are set flush right.
        title = next((one[0] for one in titles if one.end() >= column), "")
        if title.startswith("OPS"):
            return title.removeprefix("OPS").strip(" ()") or "ops/s"
        return headings[-1][1] if title in _TIME_COLUMNS else ""


def _size(number: re.Match[str]) -> float:
    written = number[0]
    if _GROUPED.fullmatch(written):
        return _finite(re.sub(r"[^\d.]", "", written))
    if number["foreign"] or not re.fullmatch(r"[\d_]*\.?[\d_]*(?:[eE][-+]?\d+)?", written):
        raise _ambiguous(written)
    return _finite(written)


def _seconds(number: re.Match[str]) -> float:
    if number["duration"]:
        return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_TIME_PART, number[0]))
    parts = number[0].split(":")
    if len(parts) == 2 and "." not in parts[1]:  # Minutes and seconds, or hours and minutes.
        raise _ambiguous(number[0])
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(parts)))


def _ambiguous(written: str) -> ValueError:
    return ValueError(
        f"printed {one_line(written, 60)!r}, which could be read in more than one way; have it print a plain number"
    )
