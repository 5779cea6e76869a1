"""The teams' runs, for the commands that serve every workflow: `relay status`, `relay runs` and the doctor."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from relay.supervisor import text
from relay.supervisor.errors import RelayError
from relay.supervisor.report.runs import RunRow
from relay.supervisor.report.status import columns
from relay.teams.chain.mail.ledger import ChainLedger
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.run import run_name
from relay.teams.pair.store import PairStore
from relay.teams.summary import TeamSummary
from relay.teams.team import Team


@dataclass(frozen=True)
class Work:
    goal: str = ""
    rounds: int | None = None
    """The pair's reports, or the chain's satisfied behaviours."""


@dataclass(frozen=True)
class TeamRun:
    name: str
    work: Work
    summary: TeamSummary

    @property
    def row(self) -> RunRow:
        return RunRow(self.name, self.work.goal, self.summary.status.state, self.work.rounds, self.summary.spend)

    @property
    def headline(self) -> str:
        summary = self.summary
        spent = text.cost(summary.spend.tokens, summary.spend.usd)
        state = "running" if summary.status.is_live else summary.status.state.replace("_", " ")
        return f"`{summary.workflow.command}` is {state} here, and has spent {spent} in {self.name}."

    def describe(self) -> str:
        team = self.summary.workflow.name
        rows = [("Run", self.name), ("State", self.summary.status.state), ("Goal", self.work.goal or "unknown")]
        lines = columns([(name, text.one_line(value, 600)) for name, value in (*rows, *self.summary.rows())])
        return "\n".join([*lines, f"`relay {team} status` says more."])

    def as_json(self) -> dict[str, object]:
        """With the keys of the ratchet's status, so that a script which watches one can watch the other."""
        status = self.summary.status
        return {
            "run": self.name,
            "team": self.summary.workflow.name,
            "goal": self.work.goal,
            "state": status.state,
            "reason": status.reason,
            "champion": None,
            "rounds": self.work.rounds or 0,
            **self.summary.as_json(),
            "caps": self.summary.caps.model_dump(),
            "pid": status.pid if status.is_live else None,
            "waiting_until": text.timestamp(status.waiting_until) if status.waiting_until else None,
            "warnings": [warning for _, warning in status.warnings],
            "faults": [],
        }


def every_run(team: Team) -> list[TeamRun]:
    work = _work(team)
    return [_read(team, run, work) for run in team.runs()]


def latest_run(team: Team) -> TeamRun:
    return _read(team, team.latest().run, _work(team))


def _read(team: Team, run: str, work: dict[str, Work]) -> TeamRun:
    short = run[:8] if team.name == "pair" else run
    return TeamRun(f"{team.name}-{short}", work.get(run, Work()), TeamSummary.read(team.workflow(run)))


def _work(team: Team) -> dict[str, Work]:
    """A damaged record must not hide what was spent."""
    with suppress(RelayError):
        return dict(_tasks(team) if team.name == "pair" else _problems(team))
    return {}


def _tasks(team: Team) -> Iterator[tuple[str, Work]]:
    reports = 0
    for event in PairStore(team.root).moves():
        reports += event.kind == "report"
        if event.kind == "plan":
            yield event.task_id, Work(event.title, reports)
            reports = 0


def _problems(team: Team) -> Iterator[tuple[str, Work]]:
    state, runs = ChainState(), {}
    for message in ChainLedger(ChainPaths(team.state)):
        state.extend([message])
        runs[message.seq] = state.opening
    for opening in {one.seq: one for one in runs.values() if one}.values():
        its_own = [one for one in state.behaviours if runs[one.messages[0].seq] is opening]
        yield run_name(opening), Work(opening.body, sum(one.state == "satisfied" for one in its_own))
