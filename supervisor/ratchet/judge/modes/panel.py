"""A round wins when three of four blind judges prefer it."""

from collections.abc import Sequence
from dataclasses import replace

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedCapture, NeedVote
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.record.lines import SEATS, Vote
from relay.supervisor.ratchet.record.sessions import JUDGE
from relay.supervisor.text import counted, one_line

VOTES_NEEDED = 3


def votes_still_needed(votes: Sequence[Vote]) -> int:
    """However they go."""
    ayes = sum(vote.for_challenger for vote in votes)
    return min(VOTES_NEEDED - ayes, SEATS - VOTES_NEEDED + 1 - (len(votes) - ayes))


def by_votes(votes: Sequence[Vote]) -> Decision | None:
    """None until the result is settled. A tie counts for the champion."""
    if votes_still_needed(votes) > 0:
        return None
    ayes = sum(vote.for_challenger for vote in votes)
    promoted = ayes >= VOTES_NEEDED
    reason = f"{ayes} of {counted(len(votes), 'judge')} preferred it, and it needs {VOTES_NEEDED} of {SEATS}"
    # A judge names what is left to do in the side that it chose.
    gaps = [vote.gap for vote in votes if vote.gap and vote.for_challenger == promoted]
    return Decision(promoted, reason, gap=gaps[-1] if gaps else "")


def may_end_the_run(votes: Sequence[Vote], settled: Decision) -> bool:
    """Whether the seats that the verdict does not need are heard too, since only all four can end the run."""
    return len(votes) < SEATS and all(vote.finds_met(by_challenger=settled.promoted) for vote in votes)


class PanelMode(Mode):
    roles = (JUDGE,) * SEATS
    reads_criteria = True
    takes_votes = True

    def step(self, evidence: Evidence) -> Decision | Need:
        captures = evidence.failed_captures
        if evidence.config.judge.capture and len(captures) < 2:
            return NeedCapture("challenger" if captures else "champion")
        old, new = captures.get("champion"), captures.get("challenger")
        if new and not old:
            return Decision(False, f"the capture {new.ending}", new.output)
        if not (decision := by_votes(evidence.votes)) or may_end_the_run(evidence.votes, decision):
            return NeedVote()
        return replace(decision, warnings=(_capture_warning(old, new),)) if old else decision

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        told = (
            "It wins if three of four harsh judges, who do not know which version is yours, prefer it by the criteria. "
            "A tie loses, so the improvement must be plain to see. "
            'Leave no mark in the files that tells which version is newer, such as a round\'s number or "improved".'
        )
        if reference := config.judge.reference:
            told += (
                f" They hold both versions against {reference} in $RELAY_ROOT, which shows what the user is aiming at."
            )
        if capture := config.judge.capture:
            told += f" They also see what `{capture}` prints or writes into the folder $RELAY_CAPTURE_DIR."
        return told

    def tell_user(self, config: Config) -> list[str]:
        return [
            "panel. Up to four judge sessions follow each round, and they count against the caps.",
            "They go by gauntlet/criteria.md, so say there what better means.",
            'To judge by the checks alone, set judge.mode to "checks" in relay.json.',
        ]

    def capture(self, config: Config) -> str | None:
        return config.judge.capture


def _capture_warning(old: CheckResult, new: CheckResult | None) -> str:
    warning = f"the champion's capture {old.ending}: {one_line(old.output[-200:])}".rstrip(": ")
    return f"both captures failed, so the judges saw no real output; {warning}" if new else warning
