"""The project's own commands, run on a clean clone of the champion just as judging runs them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.doctor.project import noise
from relay.doctor.project.missing_programs import INSTALL, absent_program, is_installed, missing_program
from relay.supervisor.config.models import Constraint
from relay.supervisor.evaluate import detect
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.requests import PrepareRequest
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.scores import read_score
from relay.supervisor.ratchet.judge import champion, ungated
from relay.supervisor.ratchet.judge.evaluators import evaluator_for, local_evaluator
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.text import counted, one_line, some

_IF_THE_SANDBOX = (
    "It ran in the sandbox. If it works outside, name what it needs under sandbox.env (variables named like secrets), "
    "sandbox.read, sandbox.write or sandbox.network."
)
_NO_TESTS = re.compile(r"^(Ran 0 tests in |[#\u2139] tests 0$)", re.MULTILINE)
_NUMBER = "([0-9.]+)"
_FIRST_ROW = re.compile(r"^Name \(time in \w+\).*\n-+\n(\S+)", re.MULTILINE)
_COUNT = re.compile(r"-?\d[\d.,]* *([^\W\d]\D*)")
_LABEL = re.compile(r"(\D+?)\s*-?\d[\d.,]*\D*")


def evaluator(context: Context) -> Evaluator:
    if not context.is_preflight:
        context.cleanup.enter_context(hold_lock(context.paths.engine))
    return evaluator_for(context.paths, context.config, context.runner)


def local_clone(context: Context) -> Clone:
    """The one that rounds are judged in, unless they are judged on another machine."""
    context.once(evaluator)
    return local_evaluator(context.paths, context.runner).clone()


def absent(context: Context, command: str) -> str | None:
    """This machine's PATH says nothing about another's."""
    return None if context.config.judge_executor.is_remote else absent_program(command)


def prepare(context: Context) -> CheckResult | None:
    """Put the champion into the judging clone. Returns a setup that failed."""
    recipe = detect.recipe(context.config, context.git, context.champion)
    return context.once(evaluator).prepare(PrepareRequest(commit=context.champion, recipe=recipe))


def measured(context: Context) -> Measurement:
    """`relay run` takes over what is known, unless something went wrong then that the user may since have mended."""
    paths, config, own = context.paths, context.config, context.once(evaluator)
    store = Measurements(paths, config)
    recorded = store.read(context.champion)
    # Left by a look that found a program missing, so that the next start looks too, and refuses if it must.
    doubt = paths.engine.private / "measure-again"
    is_known = recorded and not store.has_new_inputs(recorded) and _still_holds(context, recorded.measurement)
    if recorded and is_known and context.is_preflight and not doubt.exists():
        return recorded.measurement
    found = champion.measure(paths, config, own, context.champion)
    if context.is_preflight or not paths.has_run:
        champion.take(paths, config, context.champion, found)
    if found.setup or any(_missing(context, run) for run in every_run(context, found)):
        files.replace(doubt, "", durable=False)
    else:
        files.remove(doubt)
    return found


def every_run(context: Context, measurement: Measurement) -> Iterator[CheckResult]:
    yield from (*measurement.checks, *measurement.sealed)
    if score := measurement.score:
        name, is_scored = context.config.judge.command or "", score.value is not None
        ending, exit_code, output = score.problem, score.exit_code, score.output
        yield CheckResult(
            name=name, result="pass" if is_scored else "fail", exit_code=exit_code, ending=ending, output=output
        )


def _still_holds(context: Context, measurement: Measurement) -> bool:
    """A failure that was the machine's must not become the bar: any round at all would clear it."""
    if measurement.setup or (measurement.score and measurement.score.value is None):
        return False
    if any(best.score.value is None for best in measurement.constraints.values()):
        return False
    return (measurement.all_pass or context.paths.has_run) and not any(
        run.exit_code in (77, 126, 127) or _missing(context, run) or needs_a_browser(run)
        for run in every_run(context, measurement)
    )


def needs_a_browser(run: CheckResult) -> bool:
    """Whether it failed for want of Playwright or of Playwright's browser."""
    signs = r"playwright install|Executable doesn't exist at|(module|package)( named)? ['\"]?@?playwright"
    return run.result != "pass" and bool(re.search(signs, run.output))


def _missing(context: Context, run: CheckResult) -> str | None:
    return missing_program(run.name, run.exit_code, run.output, context.tracked) if run.output else None


def _cannot_run(context: Context, run: CheckResult) -> Finding | None:
    """For a check or the metric."""
    command = f"`{one_line(run.name, 120)}`"
    if program := absent(context, run.name) or _missing(context, run):
        return failed(f"{command} cannot run: {program} was not found.", INSTALL)
    if run.exit_code == 126:
        fix = "Make the script executable with `chmod +x`, and commit that."
        return failed(f"{command} cannot run: {_last_line(run)}", fix)
    if run.result != "pass" and (left_out := _uncommitted_scripts(context, run.name)):
        fix = "Commit it, then run `relay amend --adopt HEAD`." if context.paths.has_run else "Commit it."
        return warned(f"{command} names {some(left_out)}, which is in your tree but not in the champion.", fix)
    if run.ending.startswith("timed out"):
        return warned(f"{command} {run.ending} on the champion.", "Raise judge.timeout_seconds, or make it quicker.")
    return None


def _uncommitted_scripts(context: Context, command: str) -> list[str]:
    words = {word.removeprefix("./") for word in re.findall(r"(?<![\w/=.-])[\w.][\w./-]*", command)}
    found = {word for word in words if os.path.isfile(context.root / word) and word not in context.tracked}
    # What is installed or ignored, such as .venv/bin/python or a report, is for setup or the command to make.
    return sorted(
        word
        for word in found
        if not (is_installed(word) or word.startswith("../"))
        and context.git.attempt("check-ignore", "--quiet", "--", word) is None
    )


def _last_line(run: CheckResult) -> str:
    return one_line(run.output.rpartition("\n")[2])


def _last_lines(run: CheckResult) -> str:
    """Whole ones, unless the very last is too long."""
    end = run.output[-600:]
    return end if end == run.output else end.partition("\n")[2] or end


def _checkout(context: Context) -> Finding:
    clone = local_clone(context)
    clone.reset(context.champion)
    folders = [clone.path / name for name in context.tracked] if ".gitmodules" in context.tracked else []
    if empty := [str(path.relative_to(clone.path)) for path in folders if path.is_dir() and not os.listdir(path)]:
        detail = f"These submodules are empty in a clean clone: {some(empty)}."
        return warned(detail, "Run `git submodule update --init --recursive`.")
    return passed(f"{context.champion[:12]} checks out cleanly.")


def _setup(context: Context) -> Finding:
    if not context.config.setup:
        return skipped("There is no setup command.")
    if program := absent(context, context.config.setup):
        return failed(f"setup cannot run: {program} was not found.", "Install it, or correct the command.")
    if run := context.once(measured).setup:
        detail = f"`{one_line(run.name, 120)}` {run.ending} in a clean clone of the champion.\n{_last_lines(run)}"
        fix = 'Make "setup" work with only the committed files, and install what it calls.'
        return failed(detail.strip(), f"{fix} {_IF_THE_SANDBOX}" if context.sandbox else fix)
    return passed("It works in a clean clone.")


def _checks(context: Context) -> Finding:
    if not context.config.checks:
        return skipped("There are no checks.")
    runs = context.once(measured).checks
    # A report's tests count one by one, as they do in a verdict.
    visible = Measurement(checks=runs)
    count = f"They run, and {visible.passed} of {visible.total} pass on the champion."
    count = f"{count} {mode_of(context.config).remark(context.once(measured))}".strip()
    findings = [passed(count)]
    for check, run in zip(context.config.checks, runs, strict=True):
        problem = _cannot_run(context, run)
        if not (check.may_fail or (problem and problem.status == "fail")):
            problem = _gates_nothing(context, run, problem) or problem
        findings += [problem] if problem else []
    if not context.is_preflight:  # The run gives these warnings itself.
        for one in ungated.find(context.git, context.config, context.champion, visible):
            findings.append(warned(f"{one.problem[0].upper()}{one.problem[1:]}.", one.cause))
    for run in runs:
        if run.result == "pass" and _NO_TESTS.search(run.output):
            detail = f"`{one_line(run.name, 120)}` passes without running a test, so it guards nothing."
            findings.append(warned(detail, "Point it at the tests, unless the run has yet to write them."))
        # The run gives this warning itself.
        if run.report_problem and not context.is_preflight:
            detail = f"The report of `{one_line(run.name, 120)}` {run.report_problem}."
            findings.append(warned(detail, 'Have the command write JUnit XML to the path under "junit".'))
    return worst(findings)


def _gates_nothing(context: Context, run: CheckResult, cause: Finding | None) -> Finding | None:
    """A run that is open carries on, and in a project with no code and no score yet, the check is work to do."""
    score = context.once(measured).score
    is_empty = not context.has_code and (score is None or score.value is None)
    has_report = run.tests or (run.faults and context.config.tasks)  # A backlog's tests may not even load yet.
    if has_report or context.paths.has_run or is_empty:
        return None
    for one in ungated.find(context.git, context.config, context.champion, Measurement(checks=[run])):
        fix = 'Make it pass, or start without this gate: write the check as {"command": "...", "may_fail": true}.'
        detail = f"{one.problem[0].upper()}{one.problem[1:]}."
        return failed(f"{detail} {cause.detail if cause else one.cause}", f"{cause.fix} {fix}" if cause else fix)
    return None


def _sealed_checks(context: Context) -> Finding:
    folder = context.paths.sealed
    every, executable = bar.files_under(folder), bar.sealed_checks(folder)
    runs = context.once(measured).sealed if executable else []
    passing = sum(run.result == "pass" for run in runs)
    findings = [passed(f"They run, and {passing} of {len(runs)} pass.")] if runs else []
    for run in runs:
        program = _missing(context, run) or ("its interpreter" if run.exit_code == 126 else None)
        if program and context.is_preflight:
            findings.append(failed("A sealed check needs a program that was not found.", "`relay doctor` says which."))
        elif program:
            findings.append(failed(f"{run.name} cannot run: {program} was not found.", INSTALL))
        elif run.result == "unrunnable" and not context.is_preflight:
            detail = f"{run.name} {run.ending}, so it counts as unrunnable and fails nothing. {_last_line(run)}"
            findings.append(warned(detail.strip(), "Give it what it needs, unless the run has yet to write that."))
    failing = [run for run in runs if run.result == "fail" and not context.is_preflight]
    if ungated.find(context.git, context.config, context.champion, Measurement(sealed=failing)):
        for run in failing:
            detail = f"{run.name} {run.ending} on the champion, so it gates nothing. {_last_line(run)}"
            findings.append(warned(detail.strip(), "Make it pass in a clean clone, unless the run is to do that."))
    has_a_reader = any(constraint.hidden for constraint in context.config.judge.constraints)
    if not (executable or has_a_reader) and (idle := [path for path in every if not path.name.startswith(".")]):
        detail = f"gauntlet/sealed/ holds {counted(len(idle), 'file')} but nothing executable, so nothing is run."
        findings.append(warned(detail, "Run `chmod +x` on each check."))
    return worst(findings, "There are no sealed checks.")


def _metric(context: Context) -> Finding:
    if not mode_of(context.config).metric(context.config):
        return skipped("There is no metric.")
    measurement = context.once(measured)
    *_, run = every_run(context, measurement)
    # Where there is no code, the run is to write the benchmark too.
    must_score = context.has_code and not context.paths.has_run
    if problem := _cannot_run(context, run):
        return failed(problem.detail, problem.fix) if must_score else problem
    if measurement.score and measurement.score.value is not None:
        own, score = context.once(evaluator), measurement.score
        return own.on_one_machine(lambda: noise.assess(context, own, score))
    detail = f"The champion has no score, so any round with one would win: the metric {run.ending}."
    opening = (
        "Commit a benchmark that works in a clean clone, and" if must_score else "Unless the run has yet to write it,"
    )
    fix = f"{opening} make its last line a number, or set judge.pattern."
    if context.config.judge.results:
        fix = f"{opening} make it leave its results where judge.results says."
    elif run.exit_code == 0 and (pattern := suggest_pattern(run.output)):
        fix = f'Set judge.pattern. This reads a score from its output: "pattern": {json.dumps(pattern)}'
    last = _last_line(run)
    return (failed if must_score else warned)(detail if last in detail else f"{detail} {last}", fix)


def _constraints(context: Context) -> Finding:
    return worst((_constraint(context, one) for one in context.config.judge.constraints), "There are no constraints.")


def _constraint(context: Context, constraint: Constraint) -> Finding:
    score, name = context.once(measured).constraints[constraint.name].score, one_line(constraint.name, 60)
    if score.value is not None:
        steadiness = "the same each time" if score.is_exact else "and it varies, so rounds are measured in pairs"
        return passed(f"{name} is {score.value:.10g}, {steadiness}.")
    command = constraint.command
    if program := absent(context, command) or missing_program(command, score.exit_code, score.output, context.tracked):
        if constraint.hidden and context.is_preflight:
            return failed("A hidden constraint needs a program that was not found.", "`relay doctor` says which.")
        return failed(f"{name} cannot run: {program} was not found.", INSTALL)
    if context.is_preflight:
        return passed("The run warns of a constraint without a value itself.")
    said = one_line(score.output.rpartition("\n")[2])
    detail = f"{name} has no value on the champion, so it gates nothing yet: it {score.problem}. {said}"
    return warned(detail.strip(), 'Make its last line a number, or give it a "pattern".')


_READY = ("commit", "config", "state-folder", "disk-space", "lock", "record")
CHECKS = [
    Check("checkout", "A clean clone of the champion can be made.", _checkout, _READY, in_preflight=False),
    Check("setup", "`setup` works in that clone.", _setup, (*_READY, "checkout")),
    Check("checks", "The checks can run on the champion.", _checks, ("setup",)),
    Check("sealed-checks", "The sealed checks can run on the champion.", _sealed_checks, ("setup",)),
    Check("metric", "The metric can run on the champion, and gives a score.", _metric, ("setup",)),
    Check("constraints", "Each constraint gives a value on the champion.", _constraints, ("setup",)),
]


def suggest_pattern(output: str) -> str | None:
    """A judge.pattern that reads a score from this output, for a metric that prints more than a number."""
    for pattern in _candidate_patterns(output):
        with suppress(ValueError):
            read_score(output, "", pattern)
            return pattern
    return None


def _candidate_patterns(output: str) -> Iterator[str]:
    """For hyperfine, `go test -bench`, pytest-benchmark, and a last line with one number and a label on either side."""
    yield rf"Time \(.*\): +{_NUMBER}"
    yield f"{_NUMBER} ns/op"
    if row := _FIRST_ROW.search(output):
        yield f"^{_literal(row[1])} +{_NUMBER}"
    last = output.strip().rpartition("\n")[2]
    if len(last) < 200 and (line := _LABEL.fullmatch(last)):
        yield f"{_literal(line[1].strip())} *(-?[0-9.]+)"
    if len(last) < 200 and (line := _COUNT.fullmatch(last)):
        yield f"(-?[0-9.]+) *{_literal(line[1])}"


def _literal(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")
