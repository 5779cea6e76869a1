"""From a CLI's error to its class. Each adapter has a table of its own, which is read before the one here."""

import re
from collections.abc import Sequence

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
