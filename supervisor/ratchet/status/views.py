"""From the record to the facts that reports show."""

import json
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import tasks_view
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar, lines
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Baseline, Comparison, Overruling, Submission, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.remarks import remarks_on
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status.slots import SlotStatus
from relay.supervisor.report.tasks import TasksView, tasks_object
from relay.supervisor.report.view import BuilderView, ChampionView, RoundView, RunView, SessionView, VoteView
from relay.supervisor.session.recovery import open_tickets
from relay.supervisor.workflow.state import SupervisorStatus, Workflow

_TASKS_SHOWN = 25
_DETAIL_SHOWN = 2000


def workflow(paths: RunPaths) -> Workflow:
    return Workflow("ratchet", "relay run", paths.engine, has_run=paths.has_run)


def goal(paths: RunPaths) -> str:
    try:
        return bar.Bar.read(paths).goal
    except RelayError:
        return ""


def run_view(
    state: RunState,
    status: SupervisorStatus | None = None,
    known_goal: str | None = None,
    slots: SlotStatus | None = None,
) -> RunView:
    """Without `status`, the view of somebody other than the supervisor."""
    history, account, judge = state.history, state.account, state.config.judge
    mode, caps, flags = mode_of(state.config), account.caps, state.cap_flags
    if status is None:
        status = workflow(state.paths).status()
        caps = status.caps_in_force(caps)
        flags = flags.model_copy(update={"caps": CapFlags.read(state.paths.engine).caps | status.caps})
        slots = SlotStatus.read(state.paths.engine)
    if not status.is_live:
        slots = None
    with state.lock:
        champion = history.champion if history.champions else None
        from_verdicts = [(v.at, f"round {v.round}: {warning}") for _, v in history.recent for warning in v.warnings]
        warnings = sorted([*state.sessions.warnings, *from_verdicts, *_from_overrulings(history), *status.warnings])
        return RunView(
            goal=goal(state.paths) if known_goal is None else known_goal,
            state=status.state,
            reason=status.reason,
            at=time.time(),
            pid=status.pid,
            waiting_until=status.waiting_until,
            has_scores=mode.metric(state.config) is not None,
            has_votes=mode.takes_votes,
            better=judge.better,
            target=judge.target,
            champion=ChampionView(champion.round, champion.commit, champion.score) if champion else None,
            champion_name=history.champion_name,
            rounds=history.rounds,
            rounds_without_promotion=history.rounds_without_promotion,
            sessions=account.totals.sessions,
            spend=account.totals.view(account.spent.seconds, caps.usd is not None),
            caps=caps,
            cap_sources=flags.sources(caps),
            last_sessions=[session_view(line) for line in state.sessions.recent],
            last_rounds=[_with_fate(_round_view(one, verdict), history) for one, verdict in history.recent],
            warnings=[text for _, text in warnings[-8:]],
            faults=status.faults,
            remarks=history.remarks.shown(),
            sandbox=status.sandbox_in_force(state.config.sandbox),
            tasks=_tasks(state, is_live=status.is_live),
            slots=slots.slots if slots else (),
            is_judging_behind=bool(slots and slots.is_judging_behind),
            builders=builder_views(state),
        )


def _from_overrulings(history: History) -> list[tuple[str, str]]:
    refusals = [(one.at, one.sentence.rstrip(".")) for one in history.overrulings if one.refusal]
    return [*refusals, *((one.at, warning) for one in history.overrulings for warning in one.warnings)]


def builder_views(state: RunState) -> list[BuilderView]:
    history = state.history
    return [
        BuilderView(name, history.rounds_by_builder[name], history.wins_by_builder[name], spent.tokens, spent.usd)
        for name, spent in state.sessions.spend_by_builder.items()
    ]


def tasks_with_builders(paths: RunPaths) -> list[str]:
    """The keys of the tasks whose builder's session is open."""
    return [task["key"] for ticket in open_tickets(paths.engine) if (task := ticket.context.get("task"))]


def notified_tasks(state: RunState) -> dict[str, object]:
    """What a backlog adds to an event for the notify command."""
    with state.lock:
        view = _tasks(state, is_live=True) if state.config.notify else None
    return {"tasks": tasks_object(view)} if view else {}


def _tasks(state: RunState, *, is_live: bool) -> TasksView | None:
    """None too for a list that cannot be read, which the doctor explains."""
    if not state.tasks:
        return None
    try:
        return tasks_view(state.tasks, tasks_with_builders(state.paths) if is_live else None, most=_TASKS_SHOWN)
    except RelayError:
        return None


def session_view(line: SessionLine) -> SessionView:
    seconds, deadline = line.wall_ms / 1000, line.deadline_ms / 1000
    spend = line.tokens.total, line.cost_usd, line.spend_basis
    return SessionView(line.session, line.role, line.harness, seconds, deadline, *spend, line.gate, line.ending)


def round_views(state: RunState) -> list[RoundView]:
    """The whole run, read from disk."""
    paths = state.paths
    views: list[RoundView] = []
    waiting: dict[int, Submission] = {}
    champions: dict[str | None, int] = {}
    for line in (lines.parse(json.loads(text)) for text in paths.ledger.lines()):
        if isinstance(line, Submission):
            waiting[line.round] = line
        elif isinstance(line, Verdict) and (one := waiting.pop(line.round, None)):
            views.append(_round_view(one, line, champions.get(one.base) if one.slot else None))
            if line.promoted:
                champions[line.commit] = line.round
        elif isinstance(line, Overruling) and not line.refusal:
            number = champions[line.commit] = views[-1].number
            said, measured = (line.summary, True, line.reason), (line.score, line.passed, line.total)
            view = RoundView(number, line.action, line.at, line.commit, *said, *measured, about=line.rounds[0])
            views.append(replace(view, results=line.results, constraints=line.constraints))
        elif isinstance(line, Baseline):
            measured = line.score, line.passed, line.total
            number = max([line.round, *(view.number for view in views[-1:])])
            champions.setdefault(line.commit, number)  # Amending the bar leaves the champion what it was.
            view = RoundView(number, line.kind, line.at, line.commit, line.summary, True, "", *measured)
            views.append(replace(view, results=line.results, constraints=line.constraints))
    views += [RoundView(one.round, "round", one.at, one.commit, one.summary, None) for one in waiting.values()]
    tokens, usd = _costs(paths)
    has_captures = paths.captures("").exists()
    for index, view in enumerate(views):
        if view.kind == "round":
            with state.lock:
                view = _with_fate(view, state.history)
            views[index] = replace(view, tokens=tokens[view.number], usd=usd.get(view.number))
        if has_captures:
            views[index] = replace(views[index], captures=bar.files_under(paths.captures(view.commit)))
    return views


def _with_fate(view: RoundView, history: History) -> RoundView:
    if view.number not in history.gone:
        return replace(view, fate="accepted") if view.number in history.taken else view
    if drop := next((one for one in reversed(history.drops) if view.number in one.rounds), None):
        return replace(view, fate="dropped", remarks=[("Your reason", drop.reason), *view.remarks])
    return replace(view, fate="undone")


def _runs(found: Comparison | None) -> list[tuple[str, str]]:
    if not (found and found.champion and found.challenger[1:]):
        return []
    sides = ("Its runs", found.challenger), ("Champion's", found.champion)
    return [(name, f"{', '.join(f'{score:.6g}' for score in scores)} {found.unit}") for name, scores in sides]


def _round_view(one: Submission, verdict: Verdict, started_from: int | None = None) -> RoundView:
    votes = tuple(VoteView(vote.for_challenger, vote.winner == "tie", vote.gap) for vote in verdict.votes)
    remarks = remarks_on(one, verdict)
    judged = verdict.promoted, verdict.reason, verdict.score, verdict.passed, verdict.total, votes
    return RoundView(
        one.round,
        "round",
        verdict.at,
        verdict.commit,
        one.summary,
        *judged,
        started_from=started_from,
        builder=one.builder,
        is_conflict=bool(verdict.conflicts),
        task=one.task.id if one.task else None,
        results=verdict.results,
        constraints=verdict.constraints,
        gain=verdict.comparison.gain.share if verdict.comparison and verdict.comparison.gain else None,
        remarks=[
            *([(f"Reworks round {one.rework.round}", one.rework.text)] if one.rework else []),
            *((remark.kind, remark.text) for remark in remarks),
            *(("Warning", text) for text in verdict.warnings if all(text != remark.text for remark in remarks)),
        ],
        runs=_runs(verdict.comparison),
        detail=verdict.detail[-_DETAIL_SHOWN:].strip("\n"),
    )


def _costs(paths: RunPaths) -> tuple[dict[int, int], dict[int, float]]:
    tokens: dict[int, int] = defaultdict(int)
    usd: dict[int, float] = defaultdict(float)
    for text in paths.engine.log.lines():
        with suppress(ValueError, KeyError):
            line = json.loads(text)
            tokens[line["round"]] += line["tokens"]["total"]
            if line["cost_usd"] is not None:
                usd[line["round"]] += line["cost_usd"]
    return tokens, usd
