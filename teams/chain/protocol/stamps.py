"""What Relay records on a message beside its sender's words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import PurePosixPath
from typing import Any, Self


class Stamp:
    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Raises TypeError when a field is missing. Those of a later release are passed over."""
        known = {one.name for one in fields(cls)}  # type: ignore[arg-type]
        return cls(**{name: value for name, value in data.items() if name in known})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)  # type: ignore[call-overload,no-any-return]


@dataclass(frozen=True)
class Attachment(Stamp):
    name: str
    sha256: str | None = None
    bytes: int = 0
    excerpt: str = ""
    problem: str | None = None
    """Why it was not kept."""

    @property
    def file(self) -> str:
        """Its name in evidence/, with the extension that a viewer needs."""
        suffix = PurePosixPath(self.name).suffix.lower()
        return f"{self.sha256}{suffix if re.fullmatch(r'[.][a-z0-9]{1,8}', suffix) else ''}"

    def as_json(self) -> dict[str, Any]:
        names = ("name", "problem") if self.problem else ("name", "sha256", "bytes", "excerpt")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class FailedGate(Stamp):
    """Why a commit may not be delivered, whatever its evidence shows."""

    reason: str
    output: str = ""


@dataclass(frozen=True)
class EvidenceRun(Stamp):
    command: str
    commit: str | None
    made: Sequence[str]
    """The commits that the Builder has made since its last evidence."""
    dirty: bool
    exit_code: int | None
    passed: bool
    ending: str
    seconds: float
    output: str
    attachments: Sequence[Attachment] = ()
    gate: FailedGate | None = None
    changed_checks: Sequence[str] = ()
    """What the work on this behaviour did to tests and scripts that were there before."""
    passes_before: str | None = None
    """The commit from before that work, if the command passes there too."""

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        attachments = [Attachment.parse(one) for one in data.get("attachments", ())]
        gate = FailedGate.parse(data["gate"]) if data.get("gate") else None
        return super().parse({**data, "attachments": attachments, "gate": gate})

    def as_json(self) -> dict[str, Any]:
        data = asdict(self) | {"attachments": [one.as_json() for one in self.attachments]}
        optional = ("gate", "changed_checks", "passes_before")
        return {name: value for name, value in data.items() if value or name not in optional}


@dataclass(frozen=True)
class Regression(Stamp):
    """Evidence that passed once and fails now. It has no output: the Interpreter reads this, and must see no code."""

    seq: int
    behaviour: str
    expectations: Sequence[str]
    ending: str

    def __str__(self) -> str:
        names = " ".join([self.behaviour, ",".join(self.expectations)]).strip()
        return f"{names} no longer holds: its evidence (#{self.seq}) {self.ending} when it was run again"


@dataclass(frozen=True)
class RecheckSummary(Stamp):
    """On an increment: how earlier evidence fared when Relay ran it again."""

    commit: str | None
    ran: int
    regressions: Sequence[Regression]

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        return super().parse({**data, "regressions": [Regression.parse(one) for one in data["regressions"]]})


@dataclass(frozen=True)
class HowToTry(Stamp):
    """For the Owner, in the Builder's words. It goes past the roles between them, who must not name files."""

    behaviour: str
    text: str
    files: Sequence[str] = ()
    """What its evidence produced, each as a name and the place where it is kept."""

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name != "files"}
