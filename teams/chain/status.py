"""Where a chain stands, as data and as text. Nothing here writes."""

from collections.abc import Iterator
from itertools import groupby

from relay.supervisor.errors import RelayError
from relay.supervisor.report.status import columns
from relay.supervisor.store.git import Git
from relay.supervisor.store.lock import is_held
from relay.supervisor.text import counted, one_line
from relay.teams.chain.evidence.claims import Recheck
from relay.teams.chain.evidence.delivery import LATEST, Undelivered, is_delivered
from relay.teams.chain.evidence.lineage import proven_commit
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol import display, roadmap
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.owner import how_to_answer
from relay.teams.chain.roles.sentinel import all_findings
from relay.teams.chain.run import run_name, team_of
from relay.teams.summary import TeamSummary


class ChainStatus:
    def __init__(self, mailboxes: Mailboxes) -> None:
        paths = mailboxes.paths
        self._mailboxes = mailboxes
        self._state = state = ChainState(mailboxes.ledger)
        try:
            self._git: Git | None = Git.discover(paths.project)
        except RelayError:
            self._git = None
        workflow = team_of(paths, self._git.root if self._git else paths.project).workflow(run_name(state.opening))
        self._summary = TeamSummary.read(workflow)
        self._is_running = is_held(workflow.shared.lock)
        self._inboxes = {role: len(mail) for role, mail in mailboxes.peek().items()}
        self._regressions = Recheck.read(paths).regressions
        self._findings = len(all_findings(paths, state))
        self._roadmap = roadmap.progress(state.present_messages)
        self._undelivered = Undelivered.find(paths, self._git, proven_commit(state)) if self._git else None

    def as_json(self) -> dict[str, object]:
        state = self._state
        return {
            "state": self._word(),
            "dispatcher": self._is_running,
            "problem": state.problem.body if state.problem else None,
            "question": state.question.as_json() if state.question else None,
            "messages": len(state.messages),
            "inboxes": self._inboxes,
            "roadmap": [{"number": one.number, "text": one.text, "done": one.is_done} for one in self._roadmap],
            "behaviours": [
                {"id": one.id, "state": one.state, "expectations": {e.id: e.state for e in one.expectations.values()}}
                for one in state.behaviours
            ],
            "regressions": [one.as_json() for one in self._regressions],
            "undelivered": self._undelivered.model_dump() if self._undelivered else None,
            "findings": self._findings,
            **self._summary.as_json(),
        }

    def describe(self) -> list[str]:
        state, word = self._state, self._word()
        said = {"waiting": "waiting for the Owner", "not_started": "not started"}.get(word, word)
        if word in ("waiting", "paused") and not self._is_running:
            said += "; no dispatcher is running (`relay chain run` starts one)"
        mail = [f"{count} for the {role.title()}" for role, count in self._inboxes.items() if count]
        rows = [
            ("State", said),
            ("Problem", one_line(state.problem.body) if state.problem else "none yet"),
            *self._spend(),
            ("Ledger", f"{counted(len(state.messages), 'message')}, {counted(self._findings, 'finding')}"),
            ("Unread", ", ".join(mail) or "nothing"),
            *self._progress(),
            *self._delivery(),
        ]
        lines = columns([(one_line(name, 24), one_line(value, 1000)) for name, value in rows])
        if state.question:
            answer = how_to_answer(self._mailboxes, state.question)
            lines += ["", *map(display.full, state.awaiting_the_owner()), "", answer]
        return lines

    def _word(self) -> str:
        state = self._state
        if not state.messages:
            return "not_started"
        if state.question:
            return "waiting"
        if self._is_running:
            return "running"
        return "finished" if state.is_stopped or (state.is_over and not any(self._inboxes.values())) else "paused"

    def _spend(self) -> list[tuple[str, str]]:
        if self._is_running or self._summary.workflow.has_run or not self._state.messages:
            return self._summary.rows()
        return [("Spend", "unknown, because `relay chain run` has not worked on this problem")]

    def _progress(self) -> Iterator[tuple[str, str]]:
        if self._roadmap:
            done = sum(one.is_done for one in self._roadmap)
            yield "Roadmap", f"{done} of {counted(len(self._roadmap), 'iteration')} done"
        for step in self._roadmap:
            yield "", f"{step.number}. {'done' if step.is_done else 'to do'}: {one_line(step.text, 100)}"
        for behaviour in self._state.behaviours:
            alike = groupby(behaviour.expectations.values(), key=lambda one: one.label)
            labels = "; ".join(f"{', '.join(one.id for one in group)} {label}" for label, group in alike)
            yield behaviour.id or "Behaviour", f"{behaviour.state}: {labels}" if labels else behaviour.state
            gates = (one.run.gate for one in behaviour.evidence if one.run and one.run.gate)
            for gate in dict.fromkeys(gates):
                yield "", f"Its commit cannot be delivered: {gate.reason} ({one_line(gate.output)})"
        for regression in self._regressions:
            yield "Regression", str(regression)

    def _delivery(self) -> Iterator[tuple[str, str]]:
        if not self._git:
            return
        if self._undelivered:
            yield "Undelivered", self._undelivered.describe(self._git)
        latest = self._git.resolve(LATEST)[0]
        if latest and latest != proven_commit(self._state) and not is_delivered(self._git, latest):
            yield "Unproven", f"the Builder's latest work is commit {latest[:12]}, which is not on your branch"
