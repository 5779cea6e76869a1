"""From the record to the facts that reports show."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.process.ownership import Process
from relay.supervisor.ratchet.record import bar, ledger
from relay.supervisor.ratchet.record.ledger import Crowning, Submission, Verdict
from relay.supervisor.ratchet.record.paths import Layout
from relay.supervisor.ratchet.record.state import Record
from relay.supervisor.report.view import ChampionView, RoundView, RunView, SessionView, State, VoteView
from relay.supervisor.store import files
from relay.supervisor.store.lock import is_held


@dataclass(frozen=True)
class Standing:
    """What the supervisor last said of itself. It is only shown; no decision rests on it."""

    state: State
    reason: str = ""
    pid: int | None = None
    process_start: str = ""
    waiting_until: float | None = None
    caps: dict[str, Any] = field(default_factory=dict)
    """Those that flags set."""
    faults: Sequence[str] = ()
    warnings: Sequence[tuple[str, str]] = ()
    """Those that belong to no session or verdict, each with its time."""

    @property
    def supervisor(self) -> Process | None:
        """The supervisor, if it is alive."""
        process = Process(self.pid or 0, self.process_start)
        return process if self.state in ("running", "waiting") and process.is_alive() else None

    def save(self, layout: Layout) -> None:
        files.replace(layout.home.private / "standing.json", json.dumps(asdict(self)), durable=False)

    @classmethod
    def read(cls, layout: Layout) -> "Standing":
        """Checked against the lock, so that a dead supervisor is never called running."""
        try:
            standing = cls(**json.loads((layout.home.private / "standing.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            standing = cls("stopped" if layout.has_run else "not_started")
        if standing.state in ("running", "waiting") and not (is_held(layout.home.lock) and standing.supervisor):
            reason = f"the supervisor (PID {standing.pid}) died; `relay run` resumes"
            return replace(standing, state="crashed", reason=reason, waiting_until=None)
        return standing


def goal(layout: Layout) -> str:
    try:
        return bar.Bar.read(layout).goal
    except RelayError:
        return ""


def run_view(record: Record, standing: Standing | None = None, known_goal: str | None = None) -> RunView:
    """Without `standing`, the view of somebody other than the supervisor."""
    history, account, judge = record.history, record.account, record.config.judge
    caps = account.caps
    if standing is None:
        standing = Standing.read(record.layout)
        caps = caps.model_copy(update=standing.caps)
    champion = history.champion if history.champions else None
    from_verdicts = [(v.at, f"round {v.round}: {warning}") for _, v in history.recent for warning in v.warnings]
    warnings = sorted([*record.sessions.warnings, *from_verdicts, *map(tuple, standing.warnings)])
    return RunView(
        goal=goal(record.layout) if known_goal is None else known_goal,
        state=standing.state,
        reason=standing.reason,
        at=time.time(),
        pid=standing.pid,
        waiting_until=standing.waiting_until,
        mode=judge.kind,
        better=judge.better,
        target=judge.target,
        champion=ChampionView(champion.round, champion.commit, champion.score) if champion else None,
        rounds=history.rounds,
        rounds_without_promotion=history.rounds_without_promotion,
        sessions=account.totals.sessions,
        spend=account.totals.view(account.spent.seconds, caps.usd is not None),
        caps=caps,
        last_sessions=[session_view(line) for line in record.sessions.recent],
        last_rounds=[_round_view(one, verdict) for one, verdict in history.recent],
        warnings=[text for _, text in warnings[-8:]],
        faults=standing.faults,
    )


def session_view(line: SessionLine) -> SessionView:
    seconds, deadline = line.wall_ms / 1000, line.deadline_ms / 1000
    spend = line.tokens.total, line.cost_usd, line.spend_basis
    return SessionView(line.session, line.role, line.harness, seconds, deadline, *spend, line.gate, line.ending)


def round_views(layout: Layout) -> list[RoundView]:
    """The whole run, read from disk."""
    views: list[RoundView] = []
    waiting: Submission | None = None
    for line in (ledger.parse(json.loads(text)) for text in layout.ledger.lines()):
        if isinstance(line, Submission):
            waiting = line
        elif isinstance(line, Verdict) and waiting:
            views.append(_round_view(waiting, line))
            waiting = None
        elif isinstance(line, Crowning):
            measured = line.score, line.passed, line.total
            number = max([line.round, *(view.number for view in views[-1:])])
            views.append(RoundView(number, line.kind, line.at, line.commit, line.summary, True, "", *measured))
    if waiting:
        views.append(RoundView(waiting.round, "round", waiting.at, waiting.commit, waiting.summary, None))
    tokens, usd = _costs(layout)
    has_captures = layout.captures("").exists()
    for index, view in enumerate(views):
        if view.kind == "round":
            views[index] = replace(view, tokens=tokens[view.number], usd=usd.get(view.number))
        if has_captures:
            views[index] = replace(views[index], captures=bar.files_under(layout.captures(view.commit)))
    return views


def _round_view(one: Submission, verdict: Verdict) -> RoundView:
    votes = tuple(VoteView(vote.for_challenger, vote.winner == "tie", vote.gap) for vote in verdict.votes)
    judged = verdict.promoted, verdict.reason, verdict.score, verdict.passed, verdict.total, votes
    return RoundView(one.round, "round", verdict.at, one.commit, one.summary, *judged)


def _costs(layout: Layout) -> tuple[dict[int, int], dict[int, float]]:
    tokens: dict[int, int] = defaultdict(int)
    usd: dict[int, float] = defaultdict(float)
    for text in layout.home.log.lines():
        with suppress(ValueError, KeyError):
            line = json.loads(text)
            tokens[line["round"]] += line["tokens"]["total"]
            if line["cost_usd"] is not None:
                usd[line["round"]] += line["cost_usd"]
    return tokens, usd
