"""From the list and the record to what the reports say of each task."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from relay.supervisor.ratchet.backlog import order
from relay.supervisor.ratchet.backlog.backlog import ATTEMPTS, Backlog
from relay.supervisor.ratchet.backlog.task_list import Task, TaskList
from relay.supervisor.ratchet.record.tasks import DoneTask
from relay.supervisor.report.tasks import ASKS, STATES, TasksView, TaskView
from relay.supervisor.text import counted, one_line


def list_view(name: str, task_list: TaskList) -> TasksView:
    """As the file alone has it."""
    states, blockers = order.states(task_list, order.TaskProgress()), order.blockers(task_list, order.TaskProgress())
    counts = {state: sum(one == state for one in states.values()) for state in STATES}
    remarks = {name: _why_blocked(task_list, name, cause) for name, cause in blockers.items()}
    return TasksView(name, counts, [_view(task, states[task.id], remarks.get(task.id, "")) for task in task_list.tasks])


def tasks_view(backlog: Backlog, with_builders: Iterable[str] | None = None, *, most: int | None = None) -> TasksView:
    """`with_builders` is None when no run is live. `most` limits how many tasks of each state are described."""
    task_list, progress = backlog.task_list, backlog.progress(with_builders)
    groups: dict[str, list[Task]] = defaultdict(list)
    for task, state in zip(task_list.tasks, order.states(task_list, progress).values(), strict=True):
        groups[state].append(task)
    counts = {state: len(groups[state]) for state in STATES}
    if most:
        groups = {state: tasks[-most:] if state == "done" else tasks[:most] for state, tasks in groups.items()}
    blockers = order.blockers(task_list, progress)
    shown = sorted(((task, state) for state in groups for task in groups[state]), key=lambda pair: pair[0].position)
    view = TasksView(
        backlog.name, counts, [task_view(backlog, task, state, blockers.get(task.id, "")) for task, state in shown]
    )
    if backlog.has_started:
        view = replace(view, acceptance=backlog.acceptance.finding)
    if not most:
        removed = {key: done for key, done in backlog.done.items() if key not in task_list.by_key}
        view = replace(view, removed=[_removed_view(backlog, key, done) for key, done in removed.items()])
    settled, left = {*progress.done, *progress.parked}, counts["todo"] + counts["running"]
    if not (settled and left):
        return view
    spent, share = backlog.cost(settled), left / len(settled)
    return replace(
        view, tokens_to_finish=round(spent.tokens * share), usd_to_finish=round(spent.usd * share, 4) or None
    )


def _removed_view(backlog: Backlog, key: str, done: DoneTask) -> TaskView:
    cost = backlog.cost([key])
    return TaskView(
        done.id, done.title, "done", (), _proof(done), "", done.commit, round(cost.tokens), cost.usd or None
    )


def _proof(done: DoneTask) -> str:
    if done.proof == "verify":
        return f"proved by `{one_line(done.verify, 200)}`"
    return "accepted by you" if done.proof == "user" else "accepted by a reviewer"


def task_view(backlog: Backlog, task: Task, state: str, cause: str = "") -> TaskView:
    """`cause` is the task that blocks it."""
    cost, attempts = backlog.cost([task.key]), backlog.attempts(task.key)
    remark = commit = work = ""
    if done := backlog.done_as(task.key):
        remark, commit = _proof(done), done.commit
    elif state == "dropped":
        remark, work = f"you dropped it: {backlog.dropped[task.key]}", backlog.place_of_dropped(task.key)
    elif state == "blocked":
        remark = _why_blocked(backlog.task_list, task.id, cause)
        if (blocker := backlog.task_list.by_id.get(cause)) and not blocker.obstacle:
            remark = f"it waits for {cause}, which is {'dropped' if blocker.key in backlog.dropped else 'parked'}"
    elif state == "todo" and (number := backlog.waiting.get(task.key)):
        remark = f"round {number} waits for its verdict"
    elif not attempts and (undone := backlog.reopened.get(task.key)):
        remark = f"round {undone.round} had done it, but {undone.reason}"
    elif state == "parked":
        last, saved = attempts[-1], backlog.last_work(task.key)
        fell_short = f"{counted(len(attempts), 'attempt')} fell short; the last: {last.reason}"
        remark = ASKS + last.question if last.question else fell_short
        work = backlog.place_of(saved) if saved else ""
    elif state != "done" and (used := ATTEMPTS - backlog.attempts_left(task.key)):
        remark = f"attempt {used} of {ATTEMPTS} fell short: {attempts[-1].reason}"
    return replace(
        _view(task, state, remark), work=work, commit=commit, tokens=round(cost.tokens), usd=cost.usd or None
    )


def _view(task: Task, state: str, remark: str) -> TaskView:
    return TaskView(
        task.id, task.title, state, task.after, remark, verify=task.verify, untrusted_verify=task.untrusted_verify
    )


def _why_blocked(task_list: TaskList, name: str, cause: str) -> str:
    """As far as the list alone says."""
    if blocker := task_list.by_id.get(cause):
        return blocker.obstacle if cause == name else f"it waits for {cause}, and {blocker.obstacle}"
    return f"it waits for {cause}, which is {'deferred' if cause in task_list.deferred else 'not in the list'}"
