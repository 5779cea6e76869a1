"""What the supervisor tells `relay round`."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files

_NAME = "relay-round.json"


class Assignment(NamedTuple):
    """It lies in the git directory of the builder's clone, and only while the session runs."""

    root: str
    git_directory: str
    """The user's. A builder needs only to read its objects."""
    clone: str
    board: str
    session: int
    round: int
    champion: str
    champion_tree: str
    resumable: str | None
    leave_out: Sequence[str]
    """Paths that the round keeps as the champion has them."""
    task: str | None = None
    """Its id, in a backlog."""
    task_list: str | None = None
    is_resumed: bool = False
    """The resumable work was put into the clone before the session."""

    @contextmanager
    def posted(self) -> Iterator[None]:
        path = Path(self.clone, ".git", _NAME)
        files.replace(path, json.dumps(self._asdict()), durable=False)
        try:
            yield
        finally:
            with suppress(OSError):
                files.remove(path)

    @classmethod
    def find(cls) -> "Assignment":
        places = [Path.cwd(), *Path.cwd().parents]
        if clone := os.environ.get("RELAY_WORKTREE"):
            places.append(Path(clone))
        for place in places:
            if (path := place / ".git" / _NAME).is_file():
                return cls(**json.loads(path.read_bytes()))
        raise RelayError(
            "`relay round` is for the builder, inside a session that `relay run` started. None is live here."
        )
