"""When a usage limit ends, from the words in which a CLI says so."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    rf"(?:resets|try again)(?: at| on)? (?:(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}} (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]{1,60})\))?",
    re.IGNORECASE,
)
_PART = r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|d|h|m|s)[a-z]{0,6},? ?"
_DELAY = re.compile(rf"(?:resets?|retry|try again) (?:after|in) ((?:{_PART}){{1,4}})", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_JUST_PASSED = timedelta(minutes=10)


def reset_time(message: str, now: float) -> float | None:
    """Epoch seconds. A time without a zone is local."""
    if delay := _DELAY.search(message):
        return now + sum(float(size) * _SECONDS[unit] for size, unit in re.findall(_PART, delay[1].lower()))
    clock = _CLOCK.search(message)
    try:
        return _next(clock, datetime.fromtimestamp(now, _zone(clock["zone"]))).timestamp() if clock else None
    except (ValueError, OverflowError, OSError):
        return None


def _next(clock: re.Match[str], now: datetime) -> datetime:
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "p" else 0)
    moment = now.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if not clock["month"]:
        # A time that has only just passed is a rounded one, not tomorrow's.
        return moment if moment > now - _JUST_PASSED else moment + timedelta(days=1)
    month, day = _MONTHS.index(clock["month"].lower()) + 1, int(clock["day"])
    year = int(clock["year"] or now.year + (month < now.month - 6))
    return moment.replace(year=year, month=month, day=day)


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
