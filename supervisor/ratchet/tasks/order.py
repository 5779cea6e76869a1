"""Which task comes next, and where each one stands. Pure functions, so that any number of slots can share them."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

from relay.supervisor.ratchet.tasks.backlog import Backlog, Task

State = Literal["todo", "running", "done", "parked", "blocked"]


@dataclass(frozen=True)
class Standing:
    """What the record says, by each task's key."""

    done: Set[str] = frozenset()
    parked: Set[str] = frozenset()
    in_work: Set[str] = frozenset()
    """With a builder, or waiting for a verdict."""

    def is_done(self, task: Task) -> bool:
        return task.is_ticked or task.key in self.done


def next_task(backlog: Backlog, standing: Standing) -> Task | None:
    """The first by priority, then by file order, whose dependencies are all in the champion."""
    if backlog.one_at_a_time and standing.in_work:
        return None
    tasks = backlog.by_id
    for task in backlog.by_priority:
        if standing.is_done(task) or task.key in standing.parked or task.key in standing.in_work:
            continue
        if all(earlier in tasks and standing.is_done(tasks[earlier]) for earlier in task.after):
            return task
    return None


def blockers(backlog: Backlog, standing: Standing) -> dict[str, str]:
    """For each blocked task's id, the id of a parked or deferred task that it waits for, however indirectly."""
    parked = [backlog.by_key[key] for key in sorted(standing.parked) if key in backlog.by_key]
    deferred = sorted(backlog.dependants.keys() - backlog.by_id.keys())
    found: dict[str, str] = {}
    for cause in [*(task.id for task in parked if not standing.is_done(task)), *deferred]:
        reached = [cause]
        for name in reached:
            for task in backlog.dependants.get(name, ()):
                if task.id not in found and not standing.is_done(task):
                    found[task.id] = cause
                    reached.append(task.id)
    return found


def states(backlog: Backlog, standing: Standing) -> dict[str, State]:
    """By id, in file order."""
    blocked = blockers(backlog, standing)

    def state(task: Task) -> State:
        if standing.is_done(task):
            return "done"
        if task.key in standing.in_work:
            return "running"
        if task.key in standing.parked:
            return "parked"
        return "blocked" if task.id in blocked else "todo"

    return {task.id: state(task) for task in backlog.tasks}
