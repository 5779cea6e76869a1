"""`relay round intend` and `relay round history`: what other builders are trying, and what earlier ones tried."""

from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board, PastRound
from relay.supervisor.ratchet.builder.in_session.outbox import SUMMARY_LIMIT, Outbox
from relay.supervisor.store import files
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.text import clip, counted, one_line, plain, redact

ROUNDS_SHOWN = 20
_NOTES_SHOWN = 600


def intend(assignment: Assignment, idea: str) -> str:
    """The supervisor posts it before the answer is read, so of two that speak at once, one hears the other."""
    secrets = known_secrets(*carried_variables(Path(assignment.clone)))
    if not (idea := one_line(redact(idea, secrets), SUMMARY_LIMIT)):
        raise RelayError("The idea is blank.", remedy="Say in one line what this round will try.")
    outbox = Outbox(Path(assignment.clone))
    files.replace(outbox.intention, idea, durable=False)
    outbox.ring()
    others = {
        number: text
        for number, text in Board(Path(assignment.board)).intentions().items()
        if number != assignment.round
    }
    if not others:
        return "Noted. No other builder has said what it is trying."
    listed = "\n".join(f"- Round {number}: {one_line(text, SUMMARY_LIMIT)}" for number, text in sorted(others.items()))
    return f"Noted. The other builders are trying:\n{listed}\nIf one has your idea, choose another and say so again."


def history(assignment: Assignment, words: list[str]) -> str:
    """The rounds that hold all the words, newest first."""
    wanted = [word.casefold() for word in words]
    rounds = [one for one in Board(Path(assignment.board)).rounds() if one.number != assignment.round]
    found = [one for one in reversed(rounds) if _holds(one, wanted)]
    if not found:
        return (
            f"None of {counted(len(rounds), 'earlier round')} has all those words." if rounds else "This is the first."
        )
    lines = [_describe(one, wanted) for one in found[:ROUNDS_SHOWN]]
    if found[ROUNDS_SHOWN:]:
        lines.append(f"{counted(len(found) - ROUNDS_SHOWN, 'older round')} matched too. More words narrow the search.")
    return "\n".join([*lines, "`relay round resume N` brings back the work of round N."])


def _holds(one: PastRound, words: list[str]) -> bool:
    text = f"{one.summary}\n{one.verdict}\n{one.notes}".casefold()
    return all(word in text for word in words)


def _describe(one: PastRound, words: list[str]) -> str:
    lines = [f"Round {one.number}: {one_line(one.summary, SUMMARY_LIMIT)}", f"  It {one_line(one.verdict, 400)}"]
    notes = plain(one.notes).splitlines()
    matching = [line for line in notes if any(word in line.casefold() for word in words)]
    if shown := " ".join(" ".join(matching or notes).split()):
        lines.append(f"  Notes: {clip(shown, _NOTES_SHOWN)}")
    return "\n".join(lines)
