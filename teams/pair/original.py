"""Moves that orchestrator-relay made. It keeps no log, so they are read back from the files that it leaves."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from relay.supervisor.text import clip
from relay.teams.pair.arguments import MAX_CONTENT
from relay.teams.pair.events import PairEvent, lines_backwards
from relay.teams.pair.machine import FRESH, CamelModel, PairState, TaskId, advance

_EXCHANGE = re.compile(r"(\d{3,9})-(architect|engineer)-.*\.md")


class TaskLine(CamelModel):
    id: TaskId
    title: str


def tasks_newest_first(state_folder: Path) -> Iterator[TaskLine]:
    """The readable lines of tasks.jsonl."""
    for line in lines_backwards(state_folder / "tasks.jsonl"):
        with suppress(ValueError, RecursionError):
            yield TaskLine.model_validate(json.loads(line))


def infer_state(state_folder: Path) -> PairState:
    """With no state.json and no log. A last directive counts as a rejection: no approval is ever made up."""
    if (task := next(tasks_newest_first(state_folder), None)) is None:
        return FRESH
    return _replay(state_folder, task.id, task.title, int((state_folder / "tasks.jsonl").stat().st_mtime * 1000))[
        -1
    ].state


def unlogged_events(state_folder: Path, state: PairState, logged: PairState) -> list[PairEvent]:
    """The moves of the active task that led to `state` and came after `logged`."""
    if state.active_task_id is None:
        return []
    *earlier, last = _replay(state_folder, state.active_task_id, state.active_task_title or "", state.updated_at)
    is_approval = state.status == "completed" and last.kind == "directive"
    last = last.model_copy(update={"state": state, "decision": "APPROVE" if is_approval else last.decision})
    if logged.active_task_id != state.active_task_id:
        return [*earlier, last]
    return [event for event in (*earlier, last) if _position(event.state) > _position(logged)]


def is_its_work(state_folder: Path, state: PairState, logged: PairState) -> bool:
    """Whether files that the log does not know bear out `state`. An edit to state.json alone is no move."""
    if state.active_task_id is None or state.updated_at <= logged.updated_at:
        return False
    shown = _position(_replay(state_folder, state.active_task_id, "", 0)[-1].state)
    return shown == _position(state) and (state.active_task_id != logged.active_task_id or shown > _position(logged))


def _position(state: PairState) -> tuple[int, int]:
    return state.iteration, {"planning": 0, "waiting_for_architect": 2}.get(state.status, 1)


def _replay(state_folder: Path, task_id: str, title: str, at: int) -> list[PairEvent]:
    planned = advance(FRESH, "plan", task_id, title, at)
    events = [PairEvent(kind="plan", task_id=task_id, title=title, content="", state=planned)]
    found = (
        (int(match[1]), match[2], path)
        for path in (state_folder / "exchanges").glob(f"{task_id}-*.md")
        if (match := _EXCHANGE.fullmatch(path.name.removeprefix(f"{task_id}-"))) and path.is_file()
    )
    for iteration, role, path in sorted(found):
        is_report = role == "engineer"
        status = "waiting_for_architect" if is_report else "waiting_for_engineer"
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            content = clip(file.read(MAX_CONTENT + 1), MAX_CONTENT)
        events.append(
            PairEvent(
                kind="report" if is_report else "directive",
                task_id=task_id,
                title=title,
                decision=None if is_report else "REJECT",
                content=content,
                state=planned.model_copy(update={"status": status, "iteration": iteration, "last_action_by": role}),
            )
        )
    return events
