"""pair.jsonl: one line per move. Each line carries the state after it, so only the file's end is ever needed."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainSerializer

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.store import files
from relay.supervisor.store.follower import explain
from relay.supervisor.store.journal import FORMAT_VERSION, MAX_LINE_BYTES, NewerFormat, parse_line
from relay.supervisor.store.secrets import hide_in_record
from relay.supervisor.text import timestamp
from relay.teams.disk import pieces_backwards
from relay.teams.pair.machine import CamelModel, PairState, Role, TaskId

Decision = Literal["APPROVE", "REJECT"]
ReportStatus = Literal["COMPLETED", "FAILED"]
How = Literal["added", "changed", "deleted", "reverted"]
_SLUG_LENGTH = 172


def _stored(check: CheckResult) -> dict[str, object]:
    return {"command": check.name, "passed": check.result == "pass", "ending": check.ending, "output": check.output}


def _restored(data: object) -> object:
    if isinstance(data, dict) and isinstance(data.get("passed"), bool):
        return {**data, "name": data.get("command"), "result": "pass" if data["passed"] else "fail"}
    return data


StoredCheck = Annotated[CheckResult, BeforeValidator(_restored), PlainSerializer(_stored)]
"""In the log and for a client, a check's result has `command`, `passed`, `ending` and `output`."""


class FileChange(CamelModel):
    path: str
    how: How


class PairEvent(CamelModel):
    kind: Literal["plan", "directive", "report", "cancel"]
    task_id: TaskId
    title: str
    decision: Decision | None = None
    status: ReportStatus | None = None
    """None for a report from orchestrator-relay, which did not keep it."""
    content: str
    """The description, the directive, the report, or the reason for cancelling."""
    checks: tuple[StoredCheck, ...] = ()
    changes: tuple[FileChange, ...] | None = None
    """On a report: the files that changed since the directive, as Relay found them."""
    more_changes: int = 0
    state: PairState

    @property
    def role(self) -> Role:
        return "engineer" if self.kind == "report" else "architect"

    @property
    def at(self) -> str:
        return timestamp(self.state.updated_at / 1000)

    @property
    def exchange(self) -> str | None:
        """Its file in exchanges/. Neither the id's pattern nor the slug lets a dot or a slash through."""
        if self.kind in ("plan", "cancel"):
            return None
        return f"{self.task_id}-{self.state.iteration:03}-{self.role}-{slug(self.title)}.md"

    def line(self) -> bytes:
        data = {"v": FORMAT_VERSION, "at": self.at, **self.model_dump(by_alias=True, exclude_defaults=True)}
        return json_line(hide_in_record(data))


def slug(title: str) -> str:
    return re.sub("[ -]+", "-", re.sub("[^a-z0-9_ -]", "", title.lower()))[:_SLUG_LENGTH]


def json_line(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def newest_first(path: Path) -> Iterator[PairEvent]:
    for line in lines_backwards(path):
        try:
            yield PairEvent.model_validate(parse_line(line))
        except ValueError as error:
            remedy = "" if isinstance(error, NewerFormat) else " Correct or remove it, or restore the file from git."
            raise RelayError(f"{path}: line {_number(path, line)} {explain(error)}.{remedy}", Exit.FAULT) from None


def lines_backwards(path: Path) -> Iterator[bytes]:
    """Without blank lines, and without the torn tail of an interrupted append."""
    for index, piece in enumerate(pieces_backwards(path, MAX_LINE_BYTES)):
        line = piece.removeprefix(codecs.BOM_UTF8).strip()
        if line and (index or not _is_torn(line)):
            yield line


def append(path: Path, lines: bytes, *, durable: bool) -> None:
    """The caller holds the lock. A last line that lacks its newline gets one; a torn one is dropped."""
    if tail := next(pieces_backwards(path, MAX_LINE_BYTES), b""):
        if _is_torn(tail.removeprefix(codecs.BOM_UTF8)):
            files.truncate(path, path.stat().st_size - len(tail))
        else:
            lines = b"\n" + lines
    files.append(path, lines, durable=durable)


def _is_torn(tail: bytes) -> bool:
    """The start of a line of ours, or the zeros that a power cut can leave. Other text is somebody's edit."""
    if not tail.startswith((b"{", b"\0")) or len(tail) > MAX_LINE_BYTES:
        return False
    try:
        json.loads(tail)
    except (ValueError, RecursionError):
        return True
    return False


def _number(path: Path, wanted: bytes) -> int:
    with path.open("rb") as file:
        return next((number for number, line in enumerate(file, 1) if wanted[:1000] in line), 1)
