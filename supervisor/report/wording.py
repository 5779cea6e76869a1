"""The phrases that every report shares, so that they all say the same thing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from relay.supervisor import text
from relay.supervisor.config.models import SandboxConfig
from relay.supervisor.process.watcher import Activity
from relay.supervisor.report.view import BuilderView, RoundView, RunView, SlotView, UpstreamView

SLOT_COLUMNS = ("Slot", "Round", "Builder", "Time", "Spend", "Doing")
BUILDER_COLUMNS = ("Builder", "Rounds won", "Spend")
FOR_THE_USER = "For you to look at"
JUDGING_IS_BEHIND = "Judging is the bottleneck, so no builder starts until it has caught up."


@dataclass(frozen=True)
class Meter:
    """An amount against its cap."""

    name: str
    used: str
    cap: str | None
    share: float | None
    """From 0 to 1. None when there is no cap, or the amount is unknown."""
    note: str = ""

    @property
    def reading(self) -> str:
        reading = f"{self.used} of {self.cap}" if self.cap else f"{self.used}, no cap"
        return f"{reading} ({self.note})" if self.note else reading


def meters(run: RunView, live: Activity | None = None) -> list[Meter]:
    """Spend against each cap. `live` adds what the session in progress has used."""
    spend, caps = run.spend, run.caps
    tokens, usd, seconds = spend.tokens, spend.usd, spend.hours * 3600
    if live:
        tokens, seconds = tokens + live.tokens, seconds + live.elapsed
        usd = usd if live.usd is None else (usd or 0) + live.usd
    for slot in run.slots:
        tokens, usd = tokens + slot.tokens, usd if slot.usd is None else (usd or 0) + slot.usd
    if usd is None and not tokens:
        usd = 0
    guessed = f"{text.counted(spend.estimated_sessions, 'session')} estimated" if spend.estimated_sessions else ""
    basis = "" if spend.usd_basis == "reported" or not usd else spend.usd_basis
    limit = caps.hours and caps.hours * 3600
    every: list[tuple[str, float | None, float | None, Callable[[Any], str], str]] = [
        ("Rounds", run.rounds, caps.rounds, str, ""),
        ("Tokens", tokens, caps.tokens, text.tokens, guessed),
        ("Dollars", usd, caps.usd, text.dollars, basis),
        ("Time", seconds, limit, text.duration, ""),
        ("Rounds since a win", run.rounds_without_promotion, caps.rounds_without_promotion, str, ""),
    ]
    return [_meter(*row) for row in every]


def _meter(name: str, used: float | None, cap: float | None, show: Callable[[Any], str], note: str) -> Meter:
    share = min(1, used / cap) if cap and used is not None else None
    return Meter(name, show(used), show(cap) if cap else None, share, note)


def is_live(run: RunView) -> bool:
    return run.state in ("running", "waiting")


def state(run: RunView) -> str:
    name = run.state.replace("_", " ")
    if run.state == "waiting":
        until = f", until {text.local_time(run.waiting_until)}" if run.waiting_until else ""
        return f"waiting for {run.reason or 'the service'}{until}"
    if run.reason.startswith(name):
        return run.reason
    return f"{name}: {run.reason}" if run.reason else name


def score(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0:.6g}"


def champion(run: RunView) -> str:
    if not run.champion:
        return "none yet"
    scored = "" if run.champion.score is None else f", score {score(run.champion.score)}"
    return f"{champion_name(run)}, commit {run.champion.commit[:10]}{scored}"


def champion_name(run: RunView) -> str:
    return run.champion_name or f"round {run.champion.round if run.champion else 0}"


def upstream(moved: UpstreamView) -> str:
    branch = text.one_line(moved.branch)
    if moved.holds_champion:
        return f"{branch} holds the champion and has moved on. `relay sync` lets the run go on from there."
    opening = f"{branch} has moved by {text.counted(moved.commits, 'commit')}"
    if moved.conflicts:
        return (
            f"{opening}, and conflicts with the champion in {text.some(moved.conflicts)}. `relay sync` shows a way on."
        )
    merges = ", and the champion still merges" if moved.merges else ""
    return f"{opening}{merges}. `relay sync` merges it into the champion and measures again."


def title(entry: RoundView) -> str:
    if entry.about:
        return f"{entry.kind.title()} of round {entry.about}"
    return f"Amendment after round {entry.number}" if entry.kind == "amend" else f"Round {entry.number}"


def outcome(entry: RoundView) -> str:
    if entry.kind != "round":
        return {"start": "start", "amend": "amended"}.get(entry.kind, "yours")
    if entry.fate:
        return entry.fate
    if entry.is_conflict:
        return "conflict"
    return "pending" if entry.promoted is None else "promoted" if entry.promoted else "lost"


def is_champion(entry: RoundView) -> bool:
    """Whether it became the champion in its time."""
    return entry.kind != "round" or bool(entry.promoted)


def commands(entry: RoundView) -> list[str]:
    """What the user can say to a round. A blank text is refused, so they must fill in their own."""
    if entry.is_held:
        return [f'relay drop {entry.number} --reason ""', f'relay rework {entry.number} ""']
    return [] if entry.promoted is None else [f"relay accept {entry.number}"]


def votes_for(entry: RoundView) -> int:
    return sum(vote.for_challenger for vote in entry.votes)


def measures(entry: RoundView) -> list[str]:
    found = [] if entry.score is None else [f"score {score(entry.score)}"]
    if entry.votes:
        found.append(f"{votes_for(entry)} of {text.counted(len(entry.votes), 'vote')}")
    if entry.total:
        found.append(f"{entry.passed or 0} of {entry.total} passing")
    return found


def slot_row(slot: SlotView, now: float) -> list[str]:
    """The slot, its round, who works on it, for how long, at what cost, and what is going on."""
    doing = f"{slot.doing}: {slot.action}" if slot.action else slot.doing
    spent = text.cost(slot.tokens, slot.usd) if slot.tokens else ""
    elapsed = text.duration(max(0, round(now - slot.since)))
    return [str(slot.slot), str(slot.round), slot.builder or "judging", elapsed, spent, doing]


def builder_row(builder: BuilderView) -> list[str]:
    return [builder.name, f"{builder.wins} of {builder.rounds}", text.cost(builder.tokens, builder.usd)]


def facts(entry: RoundView) -> list[str]:
    spent = [text.cost(entry.tokens, entry.usd)] if entry.tokens or entry.usd else []
    origin = [] if entry.started_from is None else [f"started from round {entry.started_from}"]
    origin += [f"built by {text.one_line(entry.builder, 80)}"] if entry.builder else []
    task = [f"task {text.one_line(entry.task, 80)}"] if entry.task else []
    at = f"{entry.at[:16].replace('T', ' ')} UTC"
    return [*task, *measures(entry), *origin, *spent, f"commit {entry.commit[:10]}", at]


def ballots(entry: RoundView) -> list[tuple[str, str]]:
    """Each judge's choice, and the gap that it named."""
    return [
        ("A tie" if vote.tie else "For the challenger" if vote.for_challenger else "For the champion", vote.gap)
        for vote in entry.votes
    ]


def sandbox(settings: SandboxConfig) -> str:
    if not settings.enabled:
        return "off"
    if settings.network is None:
        return "on, with an open network"
    others = f" and {text.some(settings.network, 10)}" if settings.network else ""
    return f"on, with the network limited to the CLI's service{others}"
