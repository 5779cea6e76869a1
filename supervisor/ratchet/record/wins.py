"""The rounds that won, read from the whole ledger."""

import json
from dataclasses import dataclass

from relay.supervisor.ratchet.record.lines import Submission, Verdict, parse
from relay.supervisor.ratchet.record.paths import RunPaths


@dataclass(frozen=True)
class Win:
    submission: Submission
    verdict: Verdict


def wins_in(paths: RunPaths, commit: str, *, but_not_in: str) -> list[Win]:
    """Those whose commits are in the history of one commit and not in that of the other, oldest first."""
    held = set(paths.git("rev-list", commit, f"^{but_not_in}", "--").split())
    waiting: dict[int, Submission] = {}
    wins = []
    for line in (parse(json.loads(text)) for text in paths.ledger.lines()):
        if isinstance(line, Submission):
            waiting[line.round] = line
        elif isinstance(line, Verdict):
            submission = waiting.pop(line.round)
            if line.promoted and line.commit in held:
                wins.append(Win(submission, line))
    return wins
