"""From the list and the record to what the reports say of each task."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from relay.supervisor.ratchet.record.backlog.folds import Done
from relay.supervisor.ratchet.record.backlog.tracker import ATTEMPTS, Tracker
from relay.supervisor.ratchet.tasks import order
from relay.supervisor.ratchet.tasks.backlog import Backlog, Task
from relay.supervisor.report.tasks import STATES, TasksView, TaskView
from relay.supervisor.text import counted, one_line


def list_view(name: str, backlog: Backlog) -> TasksView:
    """As the file alone has it."""
    states = order.states(backlog, order.Standing())
    counts = {state: sum(one == state for one in states.values()) for state in STATES}
    return TasksView(name, counts, [TaskView(one.id, one.title, states[one.id], one.after) for one in backlog.tasks])


def tasks_view(tracker: Tracker, with_builders: Iterable[str] = (), *, most: int | None = None) -> TasksView:
    """`most` limits how many tasks of each state are described."""
    backlog, standing = tracker.backlog, tracker.standing(with_builders)
    groups: dict[str, list[Task]] = defaultdict(list)
    for task, state in zip(backlog.tasks, order.states(backlog, standing).values(), strict=True):
        groups[state].append(task)
    counts = {state: len(groups[state]) for state in STATES}
    if most:
        groups = {state: tasks[-most:] if state == "done" else tasks[:most] for state, tasks in groups.items()}
    blockers = order.blockers(backlog, standing)
    shown = sorted(((task, state) for state in groups for task in groups[state]), key=lambda pair: pair[0].position)
    view = TasksView(
        tracker.name, counts, [task_view(tracker, task, state, blockers.get(task.id, "")) for task, state in shown]
    )
    if not most:
        removed = {key: done for key, done in tracker.done.items() if key not in backlog.by_key}
        view = replace(view, removed=[_removed_view(tracker, key, done) for key, done in removed.items()])
    settled, left = {*standing.done, *standing.parked}, counts["todo"] + counts["running"]
    if not (settled and left):
        return view
    spent, share = tracker.cost(settled), left / len(settled)
    return replace(
        view, tokens_to_finish=round(spent.tokens * share), usd_to_finish=round(spent.usd * share, 4) or None
    )


def _removed_view(tracker: Tracker, key: str, done: Done) -> TaskView:
    cost = tracker.cost([key])
    return TaskView(
        done.id, done.title, "done", (), _proof(done), "", done.commit, round(cost.tokens), cost.usd or None
    )


def _proof(done: Done) -> str:
    if done.proof == "verify":
        return f"proved by `{one_line(done.verify, 200)}`"
    return "accepted by a reviewer"


def task_view(tracker: Tracker, task: Task, state: str, cause: str = "") -> TaskView:
    """`cause` is the task that blocks it."""
    cost, attempts = tracker.cost([task.key]), tracker.attempts(task.key)
    remark = commit = work = ""
    if done := tracker.done.get(task.key):
        remark, commit = _proof(done), done.commit
    elif state == "blocked":
        remark = f"it waits for {cause}, which is {'parked' if cause in tracker.backlog.by_id else 'deferred'}"
    elif state == "parked":
        last, saved = attempts[-1], tracker.last_work(task.key)
        fell_short = f"{counted(len(attempts), 'attempt')} fell short; the last: {last.reason}"
        remark = f"it needs you: {last.question}" if last.question else fell_short
        work = tracker.place_of(saved) if saved else ""
    elif state != "done" and (used := ATTEMPTS - tracker.attempts_left(task.key)):
        remark = f"attempt {used} of {ATTEMPTS} fell short: {attempts[-1].reason}"
    return TaskView(task.id, task.title, state, task.after, remark, work, commit, round(cost.tokens), cost.usd or None)
