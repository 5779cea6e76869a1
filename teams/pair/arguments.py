"""The tools' arguments. Each docstring is the description that a model reads."""

from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, Field, ValidationError

from relay.supervisor.errors import RelayError
from relay.teams.pair.events import Decision, ReportStatus
from relay.teams.pair.machine import CamelModel, Role, TaskId

MAX_TITLE = 1000
MAX_CONTENT = 100_000
MAX_WAIT_SECONDS = 3600


def _filled(text: str) -> str:
    if text.strip().strip("\ufeff\u200b") in ("", "## EXECUTE", "## CHANGES"):
        raise ValueError("it is empty; write what the other role needs to know")
    return text


Content = Annotated[str, Field(max_length=MAX_CONTENT), AfterValidator(_filled)]


class Arguments(CamelModel):
    roles: ClassVar[tuple[Role, ...]]


class PlanTask(Arguments):
    """Architect: start a task. The answer holds its taskId. Then call submit_directive."""

    roles = ("architect",)
    title: Annotated[str, Field(max_length=MAX_TITLE), AfterValidator(_filled)]
    description: Content = Field(description="What is wanted, and how to tell that it is done.")


class SubmitDirective(Arguments):
    """Architect: give the Engineer work, or approve the latest report."""

    roles = ("architect",)
    task_id: TaskId
    content: Content = Field(description="The steps to carry out, or why the work is approved. Markdown.")
    decision: Decision = Field(
        description="REJECT hands work to the Engineer, so the first directive is a REJECT too. "
        "APPROVE ends the task; it needs a COMPLETED report and passing checks."
    )


class SubmitReport(Arguments):
    """Engineer: report on the latest directive. Relay runs the project's checks and attaches their result."""

    roles = ("engineer",)
    task_id: TaskId
    content: Content = Field(description="What changed, how it was verified, and what is left. Markdown.")
    status: ReportStatus = Field(description="COMPLETED when the whole directive is carried out, else FAILED.")


class CancelTask(Arguments):
    """Architect: give up the active task without approving it. Its history is kept."""

    roles = ("architect",)
    task_id: TaskId
    reason: str = Field("", max_length=MAX_CONTENT)


class AwaitTurn(Arguments):
    """Block until it is your turn, then return the task and the other role's last message. Changes nothing.

    The answer's instructions begin with ACT:, or with WAIT: if the time ran out first."""

    roles = ("architect", "engineer")
    role: Role | None = Field(None, description="Your role. Needed unless the connection is pinned to one.")
    timeout_seconds: float = Field(50, ge=0, le=MAX_WAIT_SECONDS, description="0 answers at once.")


TOOLS: dict[str, type[Arguments]] = {
    "plan_task": PlanTask,
    "submit_directive": SubmitDirective,
    "submit_report": SubmitReport,
    "await_turn": AwaitTurn,
    "cancel_task": CancelTask,
}
_Kind = TypeVar("_Kind", bound=Arguments)


def parse(kind: type[_Kind], data: dict[str, Any]) -> _Kind:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problems = (f"{found['loc'][0]}: {found['msg'].removeprefix('Value error, ')}." for found in error.errors())
        raise RelayError(f"{' '.join(problems)} Nothing was changed.") from None
