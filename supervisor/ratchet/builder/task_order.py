"""A backlog's part in a builder's session: which task it gets, what it starts from, and what its ending counts as."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from relay.supervisor.ratchet.record.backlog.fields import GivenTask, TaskWork
from relay.supervisor.ratchet.record.backlog.folds import Attempt
from relay.supervisor.ratchet.record.backlog.tracker import ATTEMPTS, Tracker
from relay.supervisor.ratchet.record.lines import NoChange, Submission
from relay.supervisor.ratchet.tasks.order import next_task, states

_NEIGHBOURS = 4


@dataclass(frozen=True)
class TaskOrder:
    given: GivenTask
    list_name: str
    position: int
    total: int
    around: Sequence[tuple[str, str]]
    """The state and the title of the tasks before and after it in the list, and of itself."""
    attempts: Sequence[Attempt]
    """The last few that fell short."""
    attempts_left: int
    work: Attempt | None
    """The last that left work to resume."""
    note: str
    """What the user said when they unparked it."""
    is_resumed: bool = False
    """That work is already in the clone."""


def task_order(tracker: Tracker, with_builders: Collection[str]) -> TaskOrder | None:
    backlog, standing = tracker.backlog, tracker.standing(with_builders)
    if not (task := next_task(backlog, standing)):
        return None
    state = states(backlog, standing) | {task.id: "yours"}
    around = backlog.tasks[max(0, task.position - 1 - _NEIGHBOURS) : task.position + _NEIGHBOURS]
    return TaskOrder(
        given=GivenTask.of(task),
        list_name=tracker.name,
        position=task.position,
        total=len(backlog.tasks),
        around=[(state[one.id], one.title) for one in around],
        attempts=tracker.attempts(task.key)[-ATTEMPTS:],
        attempts_left=tracker.attempts_left(task.key),
        work=tracker.last_work(task.key),
        note=tracker.note(task.key),
    )


def task_work(task: GivenTask, answer: Submission | NoChange | None, *, had_its_chance: bool) -> TaskWork:
    question = answer.summary if isinstance(answer, NoChange) else ""
    return TaskWork(key=task.key, question=question, fell_short=had_its_chance and not answer)


def moves_the_list_on(tracker: Tracker, work: TaskWork, empty_in_a_row: int) -> bool:
    """Whether a session that submitted nothing is still no strike, because it parks its task.

    One task that defeats three sessions should not end the night. When the next does the same, the harness is suspect.
    """
    if work.question:
        return True
    return work.fell_short and tracker.attempts_left(work.key) == 1 and empty_in_a_row < ATTEMPTS
