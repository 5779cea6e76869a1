"""The user's requests, which wait in a folder until the supervisor has dealt with them.

Each is a file of its own, so a command needs no lock to add one, and removing one cannot erase another.
"""

import json
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from relay.supervisor.store import files
from relay.supervisor.store.model import Model
from relay.supervisor.store.secrets import hide_in_record
from relay.supervisor.text import timestamp

NOTE_LIMIT = 20_000


class _Stamped(Model):
    at: str = Field(default_factory=timestamp)
    id: str = Field(default_factory=lambda: f"{time.time_ns()}-{uuid.uuid4().hex[:6]}")
    """Requests are applied in the order of their ids."""


class NoteRequest(_Stamped):
    """For the next builder. A session's line lists the ids of those that it used up, so each arrives once."""

    kind: Literal["note"] = "note"
    text: str


class RetryRequest(_Stamped):
    kind: Literal["retry"] = "retry"
    key: str
    """The task's."""
    after_session: int
    """Attempts up to this session no longer count, and nor does a finish."""
    note: str = ""


class StopRequest(_Stamped):
    """It stays in the inbox for as long as its supervisor lives, so that every slot sees it."""

    kind: Literal["stop"] = "stop"


class DropRequest(_Stamped):
    kind: Literal["drop"] = "drop"
    rounds: list[int] = Field(min_length=1)
    """A won round or all of a task's, with those that reworked them."""
    reason: str


class AcceptRequest(_Stamped):
    kind: Literal["accept"] = "accept"
    round: int


class ReworkRequest(_Stamped):
    """A builder changes won work as the text says, and a reviewer holds it to that."""

    kind: Literal["rework"] = "rework"
    round: int
    text: str
    source: str = ""
    """Where the text came from, such as a review comment's address."""


UserRequest = NoteRequest | RetryRequest | StopRequest | DropRequest | AcceptRequest | ReworkRequest
REQUESTS: TypeAdapter[UserRequest] = TypeAdapter(Annotated[UserRequest, Field(discriminator="kind")])


@dataclass(frozen=True)
class Inbox:
    folder: Path

    def put(self, request: UserRequest) -> Path:
        path = self.folder / f"{request.id}.{request.kind}.json"
        files.replace(path, json.dumps(hide_in_record(request.model_dump(mode="json"))), mode=0o600)
        return path

    def waiting(self) -> dict[Path, UserRequest | None]:
        """Each file with its request, oldest first. None stands for one that cannot be read."""
        found: dict[Path, UserRequest | None] = {}
        for path in sorted(self.folder.glob("*.json")):
            with suppress(FileNotFoundError):  # The supervisor has just dealt with it.
                try:
                    found[path] = REQUESTS.validate_json(path.read_bytes())
                except ValueError:
                    found[path] = None
        return found

    def stops(self) -> list[Path]:
        return list(self.folder.glob("*.stop.json"))

    @property
    def has_stop(self) -> bool:
        return bool(self.stops())
