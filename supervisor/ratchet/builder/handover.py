"""HANDOVER.md: all that one session knows of those before it. It stays about a page."""

from collections.abc import Sequence

from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import NoChange
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.sessions import Sessions
from relay.supervisor.text import clip, fenced, markdown

_DETAIL_LIMIT = 1600
_FAILING_NAMED = 20


def resumable(history: History, sessions: Sessions, resolves: int | None = None) -> tuple[str, str] | None:
    """The work in conflict, or else the last losing or unsubmitted work: a description, and its commit."""
    if resolves in history.conflicts:
        return f"round {resolves}, which did not merge", history.conflicts[resolves][0].commit
    loss, unsubmitted = history.last_loss, sessions.unsubmitted
    if unsubmitted and (not loss or unsubmitted[0] >= loss.session):
        saved = ref(history.run, f"unsubmitted/{unsubmitted[0]}")
        return f"the unsubmitted work of session {unsubmitted[0]} (saved as {saved})", unsubmitted[1]
    if not loss:
        return None
    ending = "was too close to tell" if _was_too_close(history) else "lost"
    return f"round {loss.round}, which {ending}", loss.commit


def _was_too_close(history: History) -> bool:
    """Of the last round that did not win."""
    return any(one is history.last_loss and verdict.is_too_close for one, verdict in history.recent)


def render(history: History, sessions: Sessions, failing: Sequence[str] = ()) -> str:
    """`failing` names what the champion fails."""
    sections = {
        "The largest remaining gap": markdown(history.gap, 1200),
        "What the other judges miss": _other_gaps(history),
        "Champion": _champion(history),
        "What the champion fails": _failing(failing),
        "The bar changed": _amendment(history),
        "Recent rounds": _rounds(history),
        "Why the last round lost": _last_loss(history),
        "The last session": _last_session(history, sessions),
        "Work to carry on": _carry_on(history, sessions),
    }
    if notes := history.last_notes:
        sections[f"Notes from session {notes.session}"] = _absent_work(history) + fenced(clip(notes.handover, 3000))
    return "# Handover\n" + "".join(f"\n## {title}\n\n{body}\n" for title, body in sections.items() if body)


def _other_gaps(history: History) -> str:
    """Of the last panel that saw this champion under these criteria."""
    heard = (one for _, one in reversed(history.recent) if one.votes and one.round > (history.amended_after or 0))
    if not (verdict := next((one for one in heard if one.kept == history.champion.commit), None)):
        return ""
    lines: dict[str, str] = {}
    for vote in verdict.votes:
        chose_the_other = vote.winner != "tie" and vote.for_challenger != verdict.promoted
        aside = " (of the version that was not kept, which this judge preferred)" if chose_the_other else ""
        lines.setdefault(vote.gap, f"- {markdown(vote.gap, 1200)}{aside}")
    return "\n".join(line for gap, line in lines.items() if gap not in ("", history.gap))


def _champion(history: History) -> str:
    champion = history.champion
    facts = [history.champion_name.capitalize(), f"commit {champion.commit[:12]}"]
    if champion.score is not None:
        facts.append(f"score {champion.score:.10g}")
    if champion.total:
        facts.append(f"{champion.passed} of {champion.total} checks pass")
    return ", ".join(facts) + "."


def _failing(names: Sequence[str]) -> str:
    lines = [f"- {markdown(name, 160)}" for name in names[:_FAILING_NAMED]]
    if more := len(names[_FAILING_NAMED:]):
        lines.append(f"- and {more} more")
    return "\n".join(lines)


def _absent_work(history: History) -> str:
    """A label for notes that came with a round which is no part of the champion."""
    notes = history.last_notes
    if not notes or isinstance(notes, NoChange):
        return ""
    if notes.round in history.gone:
        return f"They came with round {notes.round}, which the user took out: its changes are not in this folder.\n\n"
    if notes.round in history.taken:
        return ""
    if any(one.round == notes.round and verdict.promoted for one, verdict in history.recent):
        return ""
    if any(champion.commit == notes.commit for champion in history.champions):
        return ""
    state = "is not judged yet" if notes.round in history.waiting else "was not promoted"
    return (
        f"They came with round {notes.round}, which {state}: the changes that they describe are not in this folder.\n\n"
    )


def _amendment(history: History) -> str:
    """For as long as the handover lists a round from before it."""
    before = history.amended_after
    if not before or not history.bar or all(one.round > before for one, _ in history.recent):
        return ""
    return (
        f"After round {before}, the user amended the run: {markdown(history.bar.summary, 300)}. Verdicts and notes "
        "from before that were about an earlier champion or bar. Look at the files before you rely on them."
    )


def _rounds(history: History) -> str:
    return "\n".join(
        f"- Round {one.round} {verdict.outcome}{_since(history, one.round)}: {markdown(one.summary, 140)} "
        f"({markdown(verdict.reason, 220)})"
        for one, verdict in reversed(history.recent)
    )


def _since(history: History, number: int) -> str:
    if number in history.gone:
        return ", and the user took it out of the champion"
    return ", but the user put it into the champion" if number in history.taken else ""


def _last_loss(history: History) -> str:
    verdict = history.recent[-1][1] if history.recent else None
    has_lost = verdict and not verdict.promoted and verdict.round not in history.taken
    return fenced(verdict.detail[-_DETAIL_LIMIT:]) if verdict and verdict.detail and has_lost else ""


def _last_session(history: History, sessions: Sessions) -> str:
    if not sessions.last_builder or sessions.last_builder[0].worked:
        return ""
    line, last = sessions.last_builder[0], history.last_submission
    if isinstance(last, NoChange) and last.session == line.session:
        return f"Session {line.session} changed nothing, and said: {markdown(last.summary, 300)}"
    denied = f" The CLI denied: {markdown('; '.join(line.denied), 300)}" if line.denied else ""
    return f"Session {line.session} submitted nothing ({markdown(line.ending)}).{denied}"


def _carry_on(history: History, sessions: Sessions) -> str:
    found = resumable(history, sessions)
    if not found:
        return ""
    lost_at = max(history.last_loss.session if history.last_loss else 0, (sessions.unsubmitted or (0,))[0])
    won_at = max((one.session for one, verdict in history.recent if verdict.promoted), default=0)
    if lost_at < won_at:
        return ""
    if history.last_loss and history.last_loss.commit == found[1] and _was_too_close(history):
        return (
            f"Round {history.last_loss.round} was too close to tell: any gain was lost in the metric's noise, which "
            "does not show that its idea is wrong. Build on it: `relay round resume` brings it back, and with a "
            "further gain it may win."
        )
    return f"`relay round resume` brings back {found[0]}."
