"""The pair's rules as a table. Nothing here reads a clock, a disk or a process."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from relay.supervisor.errors import RelayError
from relay.supervisor.text import one_line

Role = Literal["architect", "engineer"]
Status = Literal["idle", "planning", "waiting_for_engineer", "waiting_for_architect", "completed"]
Move = Literal["plan", "direct", "report", "approve", "cancel"]
TaskId = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]+$", max_length=64)]

# The status that a move leads to, and what it adds to the iteration. A move that is missing here is refused.
MOVES: dict[tuple[Status, Move], tuple[Status, int]] = {
    ("idle", "plan"): ("planning", 1),
    ("completed", "plan"): ("planning", 1),
    ("planning", "direct"): ("waiting_for_engineer", 0),
    ("planning", "cancel"): ("idle", 0),
    ("waiting_for_engineer", "report"): ("waiting_for_architect", 0),
    ("waiting_for_engineer", "cancel"): ("idle", 0),
    ("waiting_for_architect", "direct"): ("waiting_for_engineer", 1),
    ("waiting_for_architect", "approve"): ("completed", 1),
    ("waiting_for_architect", "cancel"): ("idle", 0),
}
# Whose turn it is, and what to call.
TURNS: dict[Status, tuple[Role, str]] = {
    "idle": ("architect", "plan_task to start a task"),
    "completed": ("architect", "plan_task when there is another task"),
    "planning": ("architect", "submit_directive with the decision REJECT, which hands the work to the Engineer"),
    "waiting_for_engineer": ("engineer", "submit_report once the directive is carried out"),
    "waiting_for_architect": ("architect", "submit_directive, with APPROVE to finish or REJECT to ask for more"),
}


class CamelModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True)


class PairState(CamelModel):
    """state.json."""

    status: Status
    active_task_id: TaskId | None
    active_task_title: str | None
    iteration: int = Field(ge=0)
    last_action_by: Role | None
    updated_at: int = Field(ge=0, lt=10**14)
    """Epoch milliseconds. Every move raises it, whatever the clock does, so it orders states."""

    @model_validator(mode="after")
    def _names_its_task(self) -> Self:
        if self.status != "idle" and (self.active_task_id is None or self.active_task_title is None):
            raise ValueError("it names no task")
        return self

    @property
    def is_open(self) -> bool:
        return (self.status, "cancel") in MOVES

    @property
    def turn(self) -> Role:
        return TURNS[self.status][0]


FRESH = PairState(
    status="idle", active_task_id=None, active_task_title=None, iteration=0, last_action_by=None, updated_at=0
)


def mover(move: Move) -> Role:
    return "engineer" if move == "report" else "architect"


def whose_turn(state: PairState) -> str:
    role, call = TURNS[state.status]
    task = f' The taskId is "{state.active_task_id}".' if state.is_open else ""
    return f"The status is {state.status}. It is the {role.title()}'s turn: call {call}.{task}"


def refusal(state: PairState, problem: str) -> RelayError:
    return RelayError(f"{problem} Nothing was changed. {whose_turn(state)}")


def advance(state: PairState, move: Move, task_id: str, title: str, now: int) -> PairState:
    """The state after the move. Only a plan uses `title`."""
    if (state.status, move) not in MOVES:
        is_early = (state.status, move) == ("planning", "approve")
        raise refusal(state, "There is no report to approve yet." if is_early else "This call is out of turn.")
    if move != "plan" and task_id != state.active_task_id:
        raise refusal(state, f'"{one_line(task_id, 64)}" is not the active task.')
    status, step = MOVES[state.status, move]
    changes: dict[str, object] = {"status": status, "last_action_by": mover(move)}
    changes["updated_at"] = max(now, state.updated_at + 1)
    if move == "plan":
        return FRESH.model_copy(
            update=changes | {"active_task_id": task_id, "active_task_title": title, "iteration": step}
        )
    if move == "cancel":
        return FRESH.model_copy(update=changes)
    return state.model_copy(update=changes | {"iteration": state.iteration + step})
