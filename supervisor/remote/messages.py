"""What every job's two ends tell each other. A kind of job adds messages of its own."""

from collections.abc import Container, Sequence
from typing import Any, Literal

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process.watcher import Activity
from relay.supervisor.remote.transfer import FileInfo
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line

PROTOCOL = 2
"""Raise it with any change to a message, apart from `Hello` and `Welcome`, which every version must be able to read."""

JobKind = Literal["evaluation", "builder", "probe"]
_KEYS_SENT = {"version", "session", "setup", "setup_inputs", "protect", "directory", "carry", "sandbox"}


class Hello(Model):
    """The worker's first word."""

    protocol: int
    version: str
    node: str
    slurm_job: str | None = None


class Welcome(Model):
    protocol: int
    kind: str
    project: str
    """Names the folder that the worker keeps for this repository."""
    silence_seconds: float
    grace_seconds: float


class JobSettings(Model):
    """As much of relay.json as a job needs. It is the first message after `Welcome`."""

    values: dict[str, Any]

    @classmethod
    def of(cls, config: Config, harnesses: Sequence[HarnessConfig] = ()) -> "JobSettings":
        """`harness.env` may hold keys, so it goes only to a job that starts that harness."""
        values = config.model_dump(mode="json", exclude_unset=True, include=_KEYS_SENT)
        values["judge"] = {"timeout_seconds": config.judge.timeout_seconds}
        if harnesses:
            first, *others = (one.model_dump(mode="json", exclude={"fallback"}) for one in harnesses)
            values["harness"] = {**first, "fallback": others}
        return cls(values=values)

    @property
    def config(self) -> Config:
        try:
            return Config.model_validate(self.values)
        except ValueError as error:
            problem = f"This Relay cannot read the supervisor's settings: {one_line(str(error))}"
            raise RelayError(problem, Exit.HARNESS, remedy="Install the same version on both machines.") from None


class WorkerNotice(Model):
    text: str


class WorkerActivity(Model):
    activity: Activity
    has_just_begun: bool


class CancelJob(Model):
    """End what is running, as a pause does, and still report on it."""


class Refused(Model):
    """The job cannot be done there, and trying again would not help."""

    message: str
    code: Exit


class UploadDone(Model):
    pass


class UploadOffer(Model):
    """Opens an exchange that brings the worker's repository up to date. `UploadDone` from each side closes it."""

    formats: dict[str, str]
    """The object format of each repository, by its path: "" for the project's own, and then its submodules."""
    linked: dict[str, str]
    """Where each linked `carry` path really lies, in case the worker has that place too."""


class CacheContents(Model):
    commits: dict[str, list[str]]
    settings_digests: dict[str, str]
    """The digest of each repository's `GitSettings`."""
    carry: str
    """The digest of the last `CarriedFiles`."""
    in_place: list[str]


class GitSettings(Model):
    """What makes git behave in a clone there as it does in one here."""

    settings: dict[str, str]
    files: dict[str, str]
    refs: dict[str, str]


class Bundle(Model):
    """The bundle is its attachment."""

    path: str
    commits: list[str]
    git_settings: GitSettings | None = None
    digest: str = ""


class LargeFiles(Model):
    """Those of Git LFS, by their paths in the git directory."""

    paths: list[str]


class CarriedFiles(Model):
    items: dict[str, FileInfo]
    links: dict[str, str]
    digest: str = ""


class WantedFiles(Model):
    paths: list[str]

    def among(self, offered: Container[str]) -> list[str]:
        return [path for path in self.paths if path in offered]
