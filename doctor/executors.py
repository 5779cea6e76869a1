"""The other machines that sessions and evaluations run on."""

import shutil
import sys

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped
from relay.doctor.probe_job import probe
from relay.supervisor.config.models import ExecutorConfig, HarnessConfig
from relay.supervisor.process.watcher import Watcher
from relay.supervisor.text import one_line, plain


class _Aloud(Watcher):
    """Without it, a job in the queue would look like a doctor that hangs."""

    def say(self, text: str) -> None:
        print(plain(text), file=sys.stderr)


def _programs(context: Context) -> Finding:
    config = context.config
    programs = [one.program for one in (config.executor, config.judge_executor) if one.is_remote]
    if not programs:
        return skipped("Everything runs on this machine.")
    if not context.is_preflight:
        context.runner.watcher = _Aloud()
    for program in programs:
        if not shutil.which(str(context.root / program) if "/" in program else program):
            return failed(f"The executor's program {one_line(program)} was not found.", "Install it, or correct that.")
    return passed(f"Jobs are started with {' and '.join(map(one_line, dict.fromkeys(programs)))}.")


def _builders(context: Context) -> Finding:
    config = context.config
    if not config.executor.is_remote:
        return skipped("Builders run on this machine.")
    if context.is_resuming:
        return skipped("The run's first start tried it.")
    return _probe(context, config.executor, config.builder_harnesses)


def _evaluations(context: Context) -> Finding:
    if not context.config.judge_executor.is_remote:
        return skipped("Rounds are judged on this machine.")
    return _probe(context, context.config.judge_executor, [])


def _probe(context: Context, executor: ExecutorConfig, harnesses: list[HarnessConfig]) -> Finding:
    return probe(context, executor, harnesses)


_READY = ("commit", "config", "state-folder", "executor-program")
CHECKS = [
    Check("executor-program", "The program that starts jobs on other machines is installed.", _programs),
    Check(
        "builder-job", "A probe job finds Relay, the CLI, its login and `setup` where builders run.", _builders, _READY
    ),
    Check(
        "evaluation-job",
        "A probe job finds Relay and `setup` where rounds are judged.",
        _evaluations,
        _READY,
        in_preflight=False,
    ),
]
