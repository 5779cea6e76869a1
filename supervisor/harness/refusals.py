"""From a CLI's error to its class, and to when a limit ends. An adapter's own table is read before the one here."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from relay.supervisor.harness.base import Failure, FailureKind
from relay.supervisor.text import clip

Refusals = Sequence[tuple[FailureKind, str]]
"""Classes, each with a pattern for the CLI's error codes and message. The first match wins."""

# The vendors' own words, which any CLI may pass on. Most come with a 400 or a 429, so the status would mislead.
_SERVICES: Refusals = (
    ("credit", r"insufficient[_ ](quota|balance|credit|funds)|credit balance|out of credits"),
    ("credit", r"spend(ing)?[-_ ](cap|limit)|reached your (specified )?API usage limits|billing[_ ]hard[_ ]limit"),
    ("credit", r"credits? (are )?required|prepayment credits are depleted|requires more credits"),
    # The plan has no allowance for this model, or too small a one for a single request.
    ("credit", r"\blimit: 0(?![.\d]*[1-9])|request too large for .{1,200} per min"),
    ("auth", r"API[_ ]key[_ ](not valid|invalid|expired)"),
)
_NO_NETWORK = re.compile(
    r"ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|fetch failed|error sending request|timed out|overloaded|high demand"
    r"|connection (error|failed|refused|reset|closed)|(unable to|cannot) connect|stream (disconnected|error)",
    re.IGNORECASE,
)
_STATUSES: dict[int, FailureKind] = {401: "auth", 402: "credit", 403: "auth", 408: "transient", 429: "rate_limit"}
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


def classify(
    table: Refusals, message: str, *, status: int | None = None, codes: str = "", resets_at: float | None = None
) -> Failure | None:
    """None for an error of no known class. `codes` is matched like the message, but not shown."""
    text = f"{codes} {message}" if codes else message
    named = (kind for kind, pattern in (*table, *_SERVICES) if re.search(pattern, text, re.IGNORECASE))
    kind = next(named, None) or _by_status(status, message)
    if kind is None:
        return None
    return Failure(kind, clip(message, 500), resets_at if kind == "rate_limit" else None)


def _by_status(status: int | None, message: str) -> FailureKind | None:
    if not status:
        return "transient" if _NO_NETWORK.search(message) else None
    return "transient" if status >= 500 else _STATUSES.get(status)


def reset_time(message: str, now: float) -> float | None:
    """When a usage limit ends, in epoch seconds. A time without a zone is local."""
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
