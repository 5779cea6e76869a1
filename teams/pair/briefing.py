"""What a role is told: its role's prompt, and where the task stands."""

from collections.abc import Sequence
from typing import Any

from relay.supervisor.text import fenced, one_line
from relay.teams.pair import changes, checks
from relay.teams.pair.changes import TaskChanges
from relay.teams.pair.events import PairEvent
from relay.teams.pair.machine import PairState, Role, whose_turn
from relay.teams.pair.store import PairStore
from relay.teams.settings import packaged, users_own

_LATEST_EXCHANGES = 4


def context(store: PairStore, role: Role) -> dict[str, Any]:
    """The first four keys are orchestrator-relay's."""
    state, history = _present(store)
    last = next((event for event in reversed(history) if event.exchange), None)
    said = last.model_dump(mode="json", include={"checks", "changes"}) if last else {}
    task = _task_changes(store, state) if role == "architect" else None
    return {
        "role": role,
        "state": state.model_dump(by_alias=True),
        "instructions": _instructions(state, role),
        "lastExchangeContent": last.content if last else None,
        "description": history[0].content if history else None,
        "reportStatus": last.status if last else None,
        "checks": said.get("checks", []),
        "changes": said.get("changes"),
        "diff": changes.diff_of(store, last.state) if last and last.changes and role == "architect" else None,
        "wholeTask": "\n\n".join(_whole_task(store, state, task, quoted=None)) if task else None,
    }


def prompt(store: PairStore, role: Role, *, one_turn: bool = False) -> str:
    return render(store, role, *_present(store), one_turn=one_turn)


def render(store: PairStore, role: Role, state: PairState, history: Sequence[PairEvent], *, one_turn: bool) -> str:
    """Enough for a fresh session to carry on. It does not grow with the number of iterations."""
    parts = [role_prompt(store, role), packaged("pair", "one-turn" if one_turn else "in-editor")]
    if history:
        diff = None
        parts += [f"# The task: {one_line(history[0].title, 1000)}", _fenced(history[0].content or history[0].title)]
        exchanges = [event for event in history if event.exchange]
        shown = exchanges[:1] + exchanges[1:][-_LATEST_EXCHANGES:]
        if len(shown) < len(exchanges):
            parts.append(f"The exchanges that are left out below are in {store.exchanges}/{history[0].task_id}-*.md.")
        for event in shown:
            parts += [f"## {heading(event)}", _fenced(event.content)]
            if event.kind == "report":
                parts += [
                    "What really changed since the directive, as Relay found it:",
                    _fenced(changes.describe(event)),
                ]
            if event is shown[-1] and event.changes and (diff := changes.diff_of(store, event.state)):
                parts += ["The diff:", _fenced(diff)]
            if event.checks:
                parts += ["Relay ran the checks:", _fenced(checks.describe(event.checks))]
        if role == "architect" and (task := _task_changes(store, state)):
            parts += ["# The whole task, which is what you would approve", *_whole_task(store, state, task, diff)]
    return "\n\n".join([*parts, "# Now", _instructions(state, role)]) + "\n"


def role_prompt(store: PairStore, role: Role) -> str:
    return users_own(store.path, role) or packaged("pair", role)


def heading(event: PairEvent) -> str:
    if not event.exchange:
        return "Planned" if event.kind == "plan" else "Cancelled"
    word = event.decision or event.status or "status not recorded"
    return f"Iteration {event.state.iteration}: the {event.role.title()}'s {event.kind} ({word})"


def _task_changes(store: PairStore, state: PairState) -> TaskChanges | None:
    return TaskChanges.read(store, state) if state.status == "waiting_for_architect" else None


def _whole_task(store: PairStore, state: PairState, task: TaskChanges, quoted: str | None) -> list[str]:
    """`quoted` is a diff that the reader has already."""
    parts = []
    if task.edited_tests:
        lines = "\n".join(task.edited_tests[: changes.MAX_LISTED])
        parts += ["Tests and checks that were deleted or changed. Make sure that none is weaker:", _fenced(lines)]
    if task.after_report:
        parts += ["Edited AFTER the last report, so neither it nor its checks cover this:"]
        parts += map(
            _fenced, filter(None, [changes.as_list(task.after_report), changes.diff_of(store, state, "late.diff")])
        )
    if task.in_task is None:
        return [*parts, "Relay could not tell which files the whole task has changed."]
    parts += ["All that changed since the first directive:", _fenced(changes.as_list(task.in_task))]
    if (diff := changes.diff_of(store, state, "task.diff")) and diff != quoted:
        parts += ["The diff since the first directive:", _fenced(diff)]
    return parts


def _present(store: PairStore) -> tuple[PairState, Sequence[PairEvent]]:
    while True:
        state = store.read().state
        history = store.history(state.active_task_id) if state.active_task_id else []
        if store.read().state == state:
            return state, history


def _instructions(state: PairState, role: Role) -> str:
    if state.turn == role:
        return f"ACT: {whose_turn(state)}"
    waiting = f"It is the {state.turn.title()}'s turn" if state.is_open else "No task is open"
    return f"WAIT: The status is {state.status}. {waiting}. Call await_turn to wait for yours."


def _fenced(text: str) -> str:
    return fenced(text.strip())
