"""What a read-only session concluded."""

import json
import re
from contextlib import suppress
from typing import Any

from relay.supervisor.session.spec import Outcome
from relay.supervisor.text import one_line

_MOST_NOTES = 5
_OBJECT_START = re.compile(r'\{\s*"')


def final_text(outcome: Outcome) -> str:
    """Empty unless the session ended well."""
    progress = outcome.progress
    has_ended_well = outcome.exit_code == 0 or (progress.finished and outcome.killed is not None)
    return progress.result if has_ended_well and not progress.failure else ""


def notes_in(answer: dict[str, Any]) -> list[str]:
    """For the user."""
    given = answer.get("notes")
    notes = [one_line(note, 600) for note in (given if isinstance(given, list) else [given]) if isinstance(note, str)]
    return list(filter(None, notes))[:_MOST_NOTES]


def last_object_with(key: str, text: str) -> dict[str, Any] | None:
    """One that stands inside another with that key is only a detail of it."""
    text, found, end = text[-50_000:], None, 0
    for start in [opening.start() for opening in _OBJECT_START.finditer(text)][-200:]:
        if start < end:
            continue
        with suppress(ValueError, RecursionError):
            answer, closing = json.JSONDecoder(strict=False).raw_decode(text, start)
            if key in answer:
                found, end = answer, closing
    return found
