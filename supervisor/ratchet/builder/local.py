"""Building on this machine. A worker uses the same clone on another."""

from collections.abc import Callable
from pathlib import Path

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.evaluate import detect
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.builder.in_session.resume import carry_on
from relay.supervisor.ratchet.builder.job import BuildJob
from relay.supervisor.ratchet.builder.tools import SessionTools
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome
from relay.supervisor.store.clone import Clone


def prepare_clone(clone: Clone, config: Config, runner: Runner, champion: str, *, is_clean: bool = False) -> None:
    """`is_clean` says that the last session left the clone at this commit, with nothing else."""
    if is_clean and clone.is_as_made():
        clone.reuse()
    else:
        clone.clean(champion)
    clone.folder(config.directory)
    if failed := Setup(clone, detect.recipe(config, clone.git, champion), runner).for_building(champion):
        runner.watcher.say(f"Warning: setup {failed.ending} in the builder's clone.")


class LocalExecutor:
    def __init__(self, clone: Clone, config: Config) -> None:
        self._clone, self._config = clone, config
        self.clean_at: str | None = None
        """The commit that the clone is known to hold, with nothing else."""

    def with_machine(self, engine: Engine, harness: HarnessConfig, work: Callable[[], Outcome]) -> Outcome:
        return work()

    def prepare(self, engine: Engine, champion: str) -> None:
        is_clean, self.clean_at = self.clean_at == champion, None
        prepare_clone(self._clone, self._config, engine.runner, champion, is_clean=is_clean)

    def carry_on(self, assignment: Assignment) -> str | None:
        return carry_on(assignment)

    def deadline(self, usual: float) -> float:
        return usual

    def run(self, engine: Engine, job: BuildJob, attend: Callable[[], None]) -> Outcome:
        tools = SessionTools(Path(job.spec.env["RELAY_TOOLS"]), *job.tools.pack())
        with job.assignment.posted(), Outbox(self._clone.path).attended(attend):
            outcome = engine.run_reserved(job.spec, job.lease)
        outcome.warnings += job.tools.take(*tools.changes())
        return outcome
