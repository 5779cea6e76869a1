"""From what the user typed, a round's number or a task's name, to what it means in the record."""

from difflib import get_close_matches

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import Backlog, tasks_view
from relay.supervisor.ratchet.record.wins import Win, outcomes
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.report.tasks import TaskView
from relay.supervisor.text import one_line

_TASK = "task:"


def round_number(state: RunState, name: str) -> int | None:
    """A bare number is a round. A task whose id is a number is written `task:3`."""
    if name.isdecimal() and len(name) < 10:
        return int(name)
    if not state.tasks:
        raise RelayError(f'"{one_line(name, 80)}" is not a round\'s number, and this run has no task list.')
    return None


def task_named(backlog: Backlog, name: str) -> TaskView:
    """By its id, in any letter case, or by its whole title."""
    view = tasks_view(backlog)
    every = [*view.tasks, *view.removed]
    for wanted in (name, name.removeprefix(_TASK)):
        for found in (
            [task for task in every if task.id == wanted][:1],
            [task for task in every if task.id.casefold() == wanted.casefold()][:1],
            [task for task in every if task.title.casefold() == wanted.casefold()],
        ):
            if len(found) == 1:
                return found[0]
    ids = {task.id.casefold(): task.id for task in every}
    near = "".join(f'Did you mean "{ids[one]}"? ' for one in get_close_matches(name.casefold(), ids, 1))
    raise RelayError(f'There is no task "{one_line(name, 80)}".', remedy=f"{near}`relay tasks` lists the ids.")


def key_of(backlog: Backlog, task: TaskView) -> str:
    if listed := backlog.task_list.by_id.get(task.id):
        return listed.key
    return next(key for key, done in backlog.done.items() if done.id == task.id)


def wins_named(state: RunState, name: str) -> list[Win]:
    """The round, or those of the task, whether or not the champion still holds them. Never none."""
    record = outcomes(state.paths)
    if (number := round_number(state, name)) is None:
        assert state.tasks
        key = key_of(state.tasks, task := task_named(state.tasks, name))
        wins = [win for win in record.wins.values() if win.submission.task and win.submission.task.key == key]
        if not wins:
            raise RelayError(f"No round of this run has done the task {task.id}.", remedy="`relay tasks` shows why.")
        return wins
    require_judged(state, number)
    if number not in record.wins:
        raise RelayError(f"Round {number} did not win, so it is no part of the champion.")
    win, tasks = record.wins[number], state.tasks.task_list.by_id if state.tasks else {}
    if name in tasks and not (win.submission.task and win.submission.task.id == name):
        raise RelayError(
            f"{name} names both a task and a round that was for other work.",
            remedy=f"Write {_TASK}{name} for the task, or 0{name} for the round.",
        )
    return [win]


def require_judged(state: RunState, number: int) -> None:
    if not number:
        raise RelayError("Round 0 is the project as you left it.", remedy="Name a later round.")
    if number in state.history.waiting:
        raise RelayError(f"Round {number} is not judged yet.", remedy="Wait for its verdict.")
    if number not in state.history.numbers:
        raise RelayError(f"There is no round {number}.", remedy="gauntlet/workbench.md lists the rounds.")
