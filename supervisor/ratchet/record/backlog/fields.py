"""What a backlog adds to the lines of the two ledgers."""

from typing import Literal

from relay.supervisor.ratchet.tasks.backlog import Task
from relay.supervisor.store.model import Model

Proof = Literal["verify", "review"]


class GivenTask(Model):
    """A task as its builder got it. The round is judged by this, whatever happens to the list meanwhile."""

    id: str
    key: str
    title: str
    text: str
    section: str = ""
    verify: str = ""

    @classmethod
    def of(cls, task: Task) -> "GivenTask":
        return cls.model_validate(task, from_attributes=True)


class TaskOutcome(Model):
    """In a verdict."""

    proof: Proof | None = None
    """What showed the task to be done."""
    carry_on: bool = False
    """It fell short and harmed nothing, so the next attempt starts from its work."""


class Review(Model):
    done: bool
    gap: str = ""


class TaskWork(Model):
    """In the line of a builder's or a reviewer's session."""

    key: str
    fell_short: bool = False
    """The builder had its chance and submitted nothing."""
    question: str = ""
    """What the builder needs from the user."""
    review: Review | None = None
