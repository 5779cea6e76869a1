"""Making a move: the table's rules, the rules for approval and the checks, then one line in the log."""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from relay.supervisor.errors import RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.text import redact
from relay.teams.pair import changes, machine
from relay.teams.pair.arguments import CancelTask, PlanTask, SubmitDirective, SubmitReport
from relay.teams.pair.checks import PairChecks, describe
from relay.teams.pair.events import Decision, FileChange, PairEvent, ReportStatus, StoredCheck
from relay.teams.pair.machine import CamelModel, Move
from relay.teams.pair.store import PairStore, StoredState
from relay.teams.settings import project_secrets

_CHECKING = "checking.json"
_KINDS: dict[Move, Literal["plan", "directive", "report", "cancel"]] = {
    "plan": "plan",
    "direct": "directive",
    "approve": "directive",
    "report": "report",
    "cancel": "cancel",
}


@dataclass(frozen=True)
class _ProposedMove:
    move: Move
    task_id: str
    content: str
    title: str = ""
    decision: Decision | None = None
    status: ReportStatus | None = None
    checks: tuple[StoredCheck, ...] = ()
    changes: tuple[FileChange, ...] | None = None
    more_changes: int = 0

    def decide(self, now: StoredState) -> PairEvent:
        state = machine.advance(now.state, self.move, self.task_id, self.title, time.time_ns() // 10**6)
        if self.move == "approve" and now.last and now.last.status == "FAILED":
            problem = "The last report is FAILED, and only a COMPLETED one can be approved. REJECT it, or cancel_task."
            raise machine.refusal(now.state, problem)
        if self.move == "approve" and not all(result.result == "pass" for result in self.checks):
            raise machine.refusal(
                now.state, f"The work cannot be approved while checks fail:\n{describe(self.checks)}\n"
            )
        return PairEvent(
            kind=_KINDS[self.move],
            task_id=self.task_id,
            title=self.title or now.state.active_task_title or "",
            decision=self.decision,
            status=self.status,
            content=self.content,
            checks=self.checks,
            changes=self.changes,
            more_changes=self.more_changes,
            state=state,
        )


class _Checking(CamelModel):
    """A call that waits for its checks. A CLI that tires of waiting ends the server along with its session."""

    v: Literal[1] = 1
    after: int
    attempt: _ProposedMove


class PairClient:
    """Every method blocks, and raises RelayError to refuse."""

    def __init__(self, store: PairStore) -> None:
        self.store = store
        self.checks = PairChecks(store, self.hide)

    def hide(self, text: str) -> str:
        """These files are meant to be committed."""
        return redact(text, project_secrets(self.store.root))

    def plan(self, call: PlanTask) -> PairEvent:
        return self._make(_ProposedMove("plan", str(uuid.uuid4()), self.hide(call.description), self.hide(call.title)))

    def direct(self, call: SubmitDirective) -> PairEvent:
        move: Move = "approve" if call.decision == "APPROVE" else "direct"
        attempt = _ProposedMove(move, call.task_id, self.hide(call.content), decision=call.decision)
        attempt.decide(before := self.store.read())
        if move == "approve":
            self.checks.refuse_unaccepted()
            self._refuse_unseen_edits(before.state)
            return self._make(attempt)
        return self._commit(attempt)

    def report(self, call: SubmitReport) -> PairEvent:
        self.store.backup.put_back()  # The checks may need what a `git clean` took.
        attempt = _ProposedMove("report", call.task_id, self.hide(call.content), status=call.status)
        # Before the checks run, because what they write is not the Engineer's doing.
        if (found := changes.measure(self.store, attempt.decide(self.store.read()).state, self.hide)) is not None:
            listed = changes.listed(found)
            attempt = replace(attempt, changes=listed, more_changes=len(found) - len(listed))
        return self._make(attempt)

    def cancel(self, call: CancelTask) -> PairEvent:
        return self._make(_ProposedMove("cancel", call.task_id, self.hide(call.reason)))

    def measure_task(self) -> changes.TaskChanges | None:
        """Before the Architect is told of a report."""
        if (state := self.store.read().state).status != "waiting_for_architect":
            return None
        commands = []
        with suppress(RelayError):  # The approval says what is wrong with relay.json.
            commands = self.checks.commands()
        return changes.measure_task(self.store, state, commands, self.hide)

    def finish_cut_off(self, runner: Runner) -> None:
        """Make the move of a call whose server was ended during the checks, unless another was made since."""
        path = self.store.local(_CHECKING)
        try:
            waiting = _Checking.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return
        if waiting.after == self.store.read().state.updated_at:
            self._make(waiting.attempt, runner)
        files.remove(path)

    def _refuse_unseen_edits(self, state: machine.PairState) -> None:
        """The refusal shows them, so the next approval passes."""
        shown, now = changes.last_shown(self.store, state), self.measure_task()
        if shown and now and now.tree != shown:
            lines = [changes.as_list(now.after_report), *now.edited_tests[: changes.MAX_LISTED]]
            lines.append(changes.diff_of(self.store, state, "late.diff") or "")
            problem = "Files have changed since you were last shown them. Review this, then decide again."
            raise machine.refusal(state, "\n".join([f"{problem} Since the report:", *lines]))

    def _commit(self, attempt: _ProposedMove) -> PairEvent:
        def decide(now: StoredState) -> PairEvent:
            event = attempt.decide(now)
            # Under the lock, so that the other role has not begun.
            if attempt.move == "direct":
                changes.note_start(self.store, event.state)
            elif attempt.move == "report":
                changes.note_report(self.store, event.state)
            return event

        return self.store.commit(decide)

    def _make(self, attempt: _ProposedMove, runner: Runner | None = None) -> PairEvent:
        if not self.store.log.exists():
            attempt.decide(self.store.read())  # A refusal must not leave so much as a lock file in a new project.
        # An approval runs the checks again: the files may have changed since the report, for better or for worse.
        config = self.checks.configured() if attempt.move in ("report", "approve") else None
        if config is None:
            return self._commit(attempt)
        attempt.decide(self.store.read())
        with self.checks.alone(config):
            attempt.decide(now := self.store.read())  # The call that this one waited for may have taken the turn.
            path, waiting = self.store.local(_CHECKING), _Checking(after=now.state.updated_at, attempt=attempt)
            files.replace(path, waiting.model_dump_json(), durable=False)
            results = self.checks.run(config, runner)
            files.remove(path)
            return self._commit(replace(attempt, checks=results))
