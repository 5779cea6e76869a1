"""The stop gate: a turn ends at a round's boundary, or the gate says what is missing."""

import os
import time

from relay.hooks import processes
from relay.hooks.session import HookSession

MAX_REFUSALS = 5
"""Claude Code and Grok Build overrule the ninth in silence. Giving way first leaves a true record."""
_ENDED = ("completed", "failed", "killed", "stopped", "cancelled", "exited")


def refusal(session: HookSession, payload: dict[str, object]) -> str | None:
    if not session.outbox or not _ends_the_turn(payload):
        return None
    problems = _on_disk(session) + _still_running(session, payload)
    refused = sum(mark[0] == "refused" for mark in session.marks("gate"))
    if not problems:
        session.mark("gate", "allowed")
    elif refused >= MAX_REFUSALS:
        session.mark("gate", "gave_way", f"after {refused} refusals")
    elif time.monotonic() >= session.give_way_at:
        session.mark("gate", "gave_way", "near the deadline")
    else:
        session.mark("gate", "refused")
        # A refusal that could not be counted could be repeated for ever.
        if sum(mark[0] == "refused" for mark in session.marks("gate")) > refused:
            return "Relay: this turn cannot end yet. " + " ".join(problems)
    return None


def _ends_the_turn(payload: dict[str, object]) -> bool:
    """Grok Build also calls the hook at shutdown, and a sub-agent's turn is not the session's."""
    is_stop = payload.get("hook_event_name", "Stop") in ("Stop", "AfterAgent")
    is_sub_agent = payload.get("subagentType") or payload.get("parent_agent_id")
    return is_stop and payload.get("reason", "end_turn") == "end_turn" and not is_sub_agent


def _on_disk(session: HookSession) -> list[str]:
    problems = [text for path, text in session.markers.items() if os.path.lexists(path)]
    if not problems and not session.has_submitted():
        problems.append(f"Nothing is submitted: the outbox has no new line. {session.remedy}")
    return problems


def _still_running(session: HookSession, payload: dict[str, object]) -> list[str]:
    listed = payload.get("background_tasks") or payload.get("backgroundTasks")
    tasks = [
        f"{task.get('id', '')} ({str(task.get('description') or task.get('command') or task.get('type'))[:80]})"
        for task in (listed if isinstance(listed, list) else ())
        if isinstance(task, dict) and task.get("status") not in _ENDED
    ]
    problems = []
    if tasks:
        problems.append(
            f"Background tasks are still running: {', '.join(tasks[:10])}. "
            "Wait for each, or end it with your tool for stopping background tasks."
        )
    if work := processes.lasting_work(session)[:20]:
        names = ", ".join(f"{process.name} (PID {process.pid})" for process in work)
        pids = " ".join(str(process.pid) for process in work)
        problems.append(
            f"Children of this session are still running: {names}. Wait for them, or run `kill {pids}`. "
            "If a sandbox hides them from `kill`, send Ctrl+C to the tool call that started them."
        )
    return problems
