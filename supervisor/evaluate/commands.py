"""Running the project's own commands in a folder. Setup, checks, scores and captures all pass through `run`."""

import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from relay.supervisor.evaluate import junit, printed_tests, suites
from relay.supervisor.evaluate.requests import CheckRequest, CommandRequest, ScoreRequest
from relay.supervisor.evaluate.results import UNRUNNABLE, CheckResult, Score
from relay.supervisor.evaluate.scores import count_scores, read_score
from relay.supervisor.process import machine
from relay.supervisor.process.policy import Policy
from relay.supervisor.process.runner import CommandResult, Runner
from relay.supervisor.process.sharing import USE_THE_SLOT
from relay.supervisor.store.files import delete
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import plain

_LENT_FOLDERS = ("RELAY_SEALED", "RELAY_CAPTURE_DIR")
"""A sandbox lets a command use the folders that these variables name."""
_FAILURE = re.compile(
    r"^\s*(not ok\b|(--- )?FAIL(ED|URE)?\b|ERROR\b|[✖✗✕●] |panic:|Traceback\b|\w*Error:|error(\[\w+\])?:)|\bFAILED$",
    re.MULTILINE,
)


def run(runner: Runner, folder: Path, request: CommandRequest, sealed: Path | None = None) -> CommandResult:
    """With `sealed`, the command names a file in that folder, and its programs' names are kept out of the record."""
    lent = [Path(request.env[name]) for name in _LENT_FOLDERS if name in request.env]
    share = runner.share
    # In this order, or a slot could keep the right to time something from one that has the judging to itself.
    timing = machine.timing_alone(partial(_wait_a_moment, runner)) if isinstance(request, ScoreRequest) else None
    with share.turn(request.label, request.command) as turn, timing or nullcontext():
        done = runner.command(
            ["/bin/sh", "-c", '"$0"', str(sealed / request.command)] if sealed else request.command,
            folder,
            timeout=request.timeout_seconds,
            label=request.label,
            env=request.env,
            policy=Policy(writable=[*lent, sealed] if sealed else lent),
            anonymous=sealed is not None or (isinstance(request, ScoreRequest) and request.is_hidden),
            keep_raw=isinstance(request, ScoreRequest),
            is_unwanted=lambda: share.is_unwanted,
        )
        failure = None if done.passed else done.stdout + done.stderr
        share.ended(turn, done.cpu_seconds, done.seconds, failure, timed_out=done.timed_out)
    if turn.has_collided:
        runner.watcher.say(f"Warning: {request.label} found a port or file taken, so it runs alone. {USE_THE_SLOT}.")
        return run(runner, folder, request, sealed)
    return done


def result_of(request: CommandRequest, done: CommandResult, folder: Path) -> CheckResult:
    return CheckResult(
        name=request.command,
        result="pass" if done.passed else "fail",
        exit_code=done.exit_code,
        ending=done.ending,
        output=excerpt(done, request.output_limit).replace(f"{folder}/", ""),
        reached_summary=printed_tests.reaches_summary(f"{done.stdout}\n{done.stderr}"),
    )


def run_check(runner: Runner, folder: Path, request: CheckRequest) -> CheckResult:
    if request.junit and request.junit != junit.PRINTED:
        delete(folder / request.junit)  # A report that was already there proves nothing.
    done = run(runner, folder, request)
    result = result_of(request, done, folder)
    if request.junit:
        try:
            is_printed = request.junit == junit.PRINTED
            report = (
                junit.read_printed(done.stdout, folder) if is_printed else junit.read(folder / request.junit, folder)
            )
            result.tests, result.faults, result.todos = report.tests, report.faults, report.todos
        except ValueError as error:
            result.report_problem = str(error)
    return result


def run_sealed_check(runner: Runner, folder: Path, request: CommandRequest, sealed: Path) -> CheckResult:
    done = run(runner, folder, request, sealed)
    result = result_of(request, done, folder)
    if done.exit_code in UNRUNNABLE and not done.timed_out:
        result.result = "unrunnable"
    return result


def run_metric(runner: Runner, folder: Path, request: ScoreRequest) -> Score:
    if request.results:
        suites.remove_file(folder, request.results)
    done = run(runner, folder, request)
    facts = {"exit_code": done.exit_code, "output": result_of(request, done, folder).output, "seconds": done.seconds}
    score = _suite_score(done, folder, request.results) if request.results else _printed_score(done, request.pattern)
    constraints = {
        name: _printed_score(done, pattern).model_copy(update=facts) for name, pattern in request.constraints.items()
    }
    return score.model_copy(update={**facts, "constraints": constraints})


def _printed_score(done: CommandResult, pattern: str | None) -> Score:
    if not done.passed:
        return Score(problem=done.ending)
    try:
        printed = read_score(*done.raw, pattern)
    except ValueError:
        return Score(problem=_why_no_score(done, pattern))
    return Score(value=printed.value, unit=printed.unit, times_printed=count_scores(*done.raw, pattern))


def _suite_score(done: CommandResult, folder: Path, results: str) -> Score:
    if not done.passed:
        return Score(problem=done.ending)
    try:
        return suites.read(done.raw[0]) if results == suites.ON_STDOUT else suites.read_file(folder, results)
    except ValueError as error:
        return Score(problem=hide(str(error)))


def _wait_a_moment(runner: Runner) -> None:
    runner.rest(0.05)
    runner.interrupts.raise_if_paused()


def _why_no_score(done: CommandResult, pattern: str | None) -> str:
    """The reason quotes the output, so it is taken from the copy in which secrets are hidden."""
    try:
        read_score(done.stdout, done.stderr, pattern)
    except ValueError as error:
        return str(error)
    return "printed no score"


def excerpt(done: CommandResult, limit: int) -> str:
    """The end of the output. Some runners end with the tests that passed, and then the first failure comes first."""
    tail = done.tail(limit)
    if done.passed or done.timed_out or _is_telling(tail):
        return tail
    for text in map(plain, (done.stdout, done.stderr)):
        if found := _FAILURE.search(text):
            start = text[found.start() : found.start() + limit * 2 // 3].strip("\n")
            return f"{start}\n…\n{done.tail(limit // 3 - 3)}"
    return tail


def _is_telling(tail: str) -> bool:
    """Go ends with a bare FAIL, and with the name of the package."""
    return bool(_FAILURE.search(re.sub(r"(?m)^FAIL(\t.*)?$", "", plain(tail))))
