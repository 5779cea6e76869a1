"""Both ends of the job that looks at another machine. It makes no model request."""

import os
from importlib.metadata import version

from relay.doctor import sandbox
from relay.doctor.base import Check, Context, Finding, Status, failed, passed, warned, worst
from relay.doctor.clis import harness
from relay.supervisor.config.models import ExecutorConfig, HarnessConfig
from relay.supervisor.errors import Stop
from relay.supervisor.evaluate.evaluator import LocalEvaluator
from relay.supervisor.evaluate.requests import PrepareRequest, Recipe
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.remote.executor import Executor
from relay.supervisor.remote.job import INSTALL, NodeLost, RemoteJob
from relay.supervisor.remote.messages import JobSettings
from relay.supervisor.remote.upload import upload
from relay.supervisor.remote.worker import Worker
from relay.supervisor.store.model import Model
from relay.supervisor.text import duration, one_line, redact, secrets_in

_SHOWN_WHEN_WELL = ("sandbox", "cli-version", "cli-login")


class Probe(Model):
    commit: str
    has_harnesses: bool


class Seen(Model):
    status: Status
    detail: str
    fix: str


class Probed(Model):
    seen: list[Seen]


def probe(context: Context, executor: ExecutorConfig, harnesses: list[HarnessConfig]) -> Finding:
    config, starter = context.config, Executor(executor, context.root, context.runner)
    try:
        job = starter.start("probe", "the doctor's probe", JobSettings.of(config, harnesses))
        try:
            limit = job.seconds_left()
            upload(job, context.git, [context.champion], builders_carry(config))
            seen = job.ask(Probe(commit=context.champion, has_harnesses=bool(harnesses)), Probed).seen
        finally:
            job.end()
    except NodeLost as lost:
        return failed(f"The probe job gave no answer: {lost}.", "Check that machine, then try again.")
    findings = [_version(job), *(Finding(one.status, one.detail, one.fix) for one in seen)]
    if limit is not None and not harnesses and limit <= config.judge.timeout_seconds:
        findings.append(_too_short(limit, config.judge.timeout_seconds))
    return worst(Finding(one.status, f"On {job.node}: {one.detail}", one.fix) for one in findings)


def _version(job: RemoteJob) -> Finding:
    assert job.hello
    theirs, ours = one_line(job.hello.version, 40), version("relay-supervisor")
    return passed(f"Relay {ours} answers.") if theirs == ours else warned(f"Relay is {theirs}, not {ours}.", INSTALL)


def _too_short(limit: float, timeout: float) -> Finding:
    return warned(
        f"A job has {duration(limit)} and one command may take {duration(timeout)}, so a hang would stop the run.",
        "Raise --time in the executor's args, or lower judge.timeout_seconds.",
    )


def serve_probe(worker: Worker) -> None:
    asked, paths = worker.receive().open(Probe), RunPaths(worker.cache.git)
    findings = _look(worker, paths, [*sandbox.CHECKS, *(harness.CHECKS if asked.has_harnesses else ())])
    with worker.clone_number(paths.judging) as number:
        evaluator = LocalEvaluator(paths.git, paths.judging / str(number), worker.runner)
        run = evaluator.prepare(PrepareRequest(commit=asked.commit, recipe=Recipe.of(worker.config), from_nothing=True))
    if run and worker.was_signalled(run.exit_code):
        raise Stop("the job was ended")
    if run:
        detail = f"`{one_line(run.name, 120)}` {run.ending} in a clean clone of the champion.\n{run.output[-600:]}"
        findings.append(failed(detail.strip(), 'Install what "setup" calls on that machine.'))
    else:
        findings.append(passed("setup works." if worker.config.setup else "a clone of the champion can be made."))
    secrets = secrets_in(os.environ)
    seen = [Seen(status=one.status, detail=redact(one.detail, secrets), fix=one.fix) for one in findings]
    worker.link.send(Probed(seen=seen))


def _look(worker: Worker, paths: RunPaths, checks: list[Check]) -> list[Finding]:
    """With checks that the doctor also makes at home."""
    context = Context(paths.root)
    context.paths, context.config = paths, worker.config
    with context.cleanup:
        found = {check.id: check.look(context) for check in checks}
    return [one for name, one in found.items() if one.status in ("fail", "warn") or name in _SHOWN_WHEN_WELL]
