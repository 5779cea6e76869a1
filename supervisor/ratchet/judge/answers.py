"""What a read-only session concluded."""

import json
import re
from typing import Any

from relay.supervisor.session.spec import Outcome

_OBJECT_START = re.compile(r'\{\s*"')


def final_text(outcome: Outcome) -> str:
    """Empty unless the session ended well."""
    progress = outcome.progress
    has_ended_well = outcome.exit_code == 0 or (progress.finished and outcome.killed is not None)
    return progress.result if has_ended_well and not progress.failure else ""


def last_object_with(key: str, text: str) -> dict[str, Any] | None:
    text = text[-50_000:]
    for start in reversed([found.start() for found in _OBJECT_START.finditer(text)][-200:]):
        try:
            answer: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        if key in answer:
            return answer
    return None
