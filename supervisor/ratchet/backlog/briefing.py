"""A backlog's part in a builder's session: which task it gets, what it starts from, and what its ending counts as."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from relay.supervisor.ratchet.backlog.backlog import ATTEMPTS, Backlog
from relay.supervisor.ratchet.backlog.order import next_task, states
from relay.supervisor.ratchet.record.lines import GivenTask, NoChange, Submission, UndoneTask
from relay.supervisor.ratchet.record.tasks import Attempt, TaskWork

_NEIGHBOURS = 4


@dataclass(frozen=True)
class TaskBriefing:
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
    reopened: UndoneTask | None = None
    """Why it is no longer done."""
    is_resumed: bool = False
    """That work is already in the clone."""


def next_briefing(backlog: Backlog, with_builders: Collection[str]) -> TaskBriefing | None:
    task_list, progress = backlog.task_list, backlog.progress(with_builders)
    if not (task := next_task(task_list, progress)):
        return None
    state = states(task_list, progress) | {task.id: "yours"}
    around = task_list.tasks[max(0, task.position - 1 - _NEIGHBOURS) : task.position + _NEIGHBOURS]
    return TaskBriefing(
        given=GivenTask.model_validate(task, from_attributes=True),
        list_name=backlog.name,
        position=task.position,
        total=len(task_list.tasks),
        around=[(state[one.id], one.title) for one in around],
        attempts=backlog.attempts(task.key)[-ATTEMPTS:],
        attempts_left=backlog.attempts_left(task.key),
        work=backlog.last_work(task.key),
        note=backlog.note(task.key),
        reopened=backlog.reopened.get(task.key),
    )


def task_work(task: GivenTask, answer: Submission | NoChange | None, *, had_its_chance: bool) -> TaskWork:
    question = answer.summary if isinstance(answer, NoChange) else ""
    return TaskWork(key=task.key, question=question, fell_short=had_its_chance and not answer)


def moves_the_list_on(backlog: Backlog, work: TaskWork, empty_in_a_row: int) -> bool:
    """Whether a session that submitted nothing is still no strike, because it parks its task.

    One task that defeats three sessions should not end the night. When the next does the same, the harness is suspect.
    """
    if work.question:
        return True
    return work.fell_short and backlog.attempts_left(work.key) == 1 and empty_in_a_row < ATTEMPTS
