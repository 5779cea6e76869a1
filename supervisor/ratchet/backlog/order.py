"""Which task comes next, and where each one stands. Pure functions, so that any number of slots can share them."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

from relay.supervisor.ratchet.backlog.task_list import Task, TaskList

State = Literal["todo", "running", "done", "parked", "blocked", "dropped"]


@dataclass(frozen=True)
class TaskProgress:
    """What the record says, by each task's key."""

    done: Set[str] = frozenset()
    parked: Set[str] = frozenset()
    in_work: Set[str] = frozenset()
    """With a builder, or waiting for a verdict."""
    dropped: Set[str] = frozenset()
    """The user took their work out. They are not done, even where a tick is left, and nobody builds them."""
    reopened: Set[str] = frozenset()
    """They were done, and no longer hold in the champion. A tick that is left does not count."""

    def is_done(self, task: Task) -> bool:
        is_taken_back = task.key in self.dropped or task.key in self.reopened
        return not is_taken_back and (task.is_ticked or task.key in self.done)


def next_task(task_list: TaskList, progress: TaskProgress) -> Task | None:
    """The first by priority, then by file order, whose dependencies are all in the champion."""
    if task_list.one_at_a_time and progress.in_work:
        return None
    tasks = task_list.by_id
    for task in task_list.by_priority:
        is_set_aside = task.obstacle or task.key in progress.parked or task.key in progress.dropped
        if progress.is_done(task) or is_set_aside or task.key in progress.in_work:
            continue
        if all(earlier in tasks and progress.is_done(tasks[earlier]) for earlier in task.after):
            return task
    return None


def blockers(task_list: TaskList, progress: TaskProgress) -> dict[str, str]:
    """For each blocked task's id, the id of a parked, dropped or deferred task that it waits for, even indirectly.

    A task with an obstacle blocks itself.
    """
    parked = [task_list.by_key[key] for key in sorted(progress.parked | progress.dropped) if key in task_list.by_key]
    deferred = sorted(task_list.dependants.keys() - task_list.by_id.keys())
    found = {task.id: task.id for task in task_list.tasks if task.obstacle and not progress.is_done(task)}
    for cause in [*(task.id for task in parked if not progress.is_done(task)), *deferred, *found]:
        reached = [cause]
        for name in reached:
            for task in task_list.dependants.get(name, ()):
                if task.id not in found and not progress.is_done(task):
                    found[task.id] = cause
                    reached.append(task.id)
    return found


def states(task_list: TaskList, progress: TaskProgress) -> dict[str, State]:
    """By id, in file order."""
    blocked = blockers(task_list, progress)

    def state(task: Task) -> State:
        if progress.is_done(task):
            return "done"
        if task.key in progress.in_work:
            return "running"
        if task.key in progress.dropped:
            return "dropped"
        if task.key in progress.parked:
            return "parked"
        return "blocked" if task.id in blocked else "todo"

    return {task.id: state(task) for task in task_list.tasks}
