"""The evaluator that relay.json asks for."""

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Stop
from relay.supervisor.evaluate.evaluator import Evaluator, LocalEvaluator
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.judge.remote import RemoteEvaluator
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.remote.executor import Executor
from relay.supervisor.session.engine import Engine


def evaluator_for(
    paths: RunPaths, config: Config, runner: Runner, engine: Engine | None = None, challenger: str | None = None
) -> Evaluator:
    """With the engine whose runner that is, a job that is still queued gives way to `relay stop` and the hours cap."""
    if not config.judge_executor.is_remote:
        return local_evaluator(paths, runner, engine.slot if engine else 0)
    executor = Executor(config.judge_executor, paths.root, runner, lambda: _obstacle(engine) if engine else None)
    return RemoteEvaluator(paths.git, config, executor, paths.sealed, challenger)


def local_evaluator(paths: RunPaths, runner: Runner, slot: int = 0) -> LocalEvaluator:
    folder = paths.judging / f"slot-{slot}" if slot else paths.judging
    return LocalEvaluator(paths.git, folder, runner, paths.sealed)


def workspace_for(paths: RunPaths, config: Config, evaluator: Evaluator, champion: str | None = None) -> Workspace:
    sealed = [path.relative_to(paths.sealed).as_posix() for path in bar.sealed_checks(paths.sealed)]
    return Workspace(evaluator, config, sealed, champion, paths.git)


def _obstacle(engine: Engine) -> Stop | None:
    """An evaluation spends only time, so no other cap keeps a round that is paid for from its verdict."""
    hours = engine.account.caps.hours
    is_late = hours is not None and engine.account.spent.seconds >= hours * 3600
    return engine.obstacle() if is_late or engine.paths.inbox.has_stop else None
