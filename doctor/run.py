"""Every check in its order, and running them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from relay.doctor import clones, executors, repository, sandbox, secrecy, settings, state, tasks
from relay.doctor.base import Check, Context, Finding, failed, skipped
from relay.doctor.clis import harness, hooks
from relay.doctor.project import browser, capture, commands, isolation, same
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.text import one_line, plain, redact, secrets_in

# The project's own commands come last, because they alone can be slow.
_SUBJECTS = (
    repository,
    settings,
    clones,
    state,
    tasks,
    secrecy,
    sandbox,
    harness,
    hooks,
    executors,
    commands,
    same,
    isolation,
    browser,
    capture,
)
_INIT = "relay init"
_SUBJECTS_THAT_START_PROGRAMS = (harness, commands)
CHECKS: list[Check] = [
    replace(check, needs=(*check.needs, "sandbox")) if subject in _SUBJECTS_THAT_START_PROGRAMS else check
    for subject in _SUBJECTS
    for check in subject.CHECKS
]


def examine(context: Context, names: Sequence[str] = (), *, fix: bool = False) -> Iterator[tuple[Check, Finding]]:
    """With `names`, only those checks, and any failure that keeps one of them from running."""
    wanted = _with_needs(names)
    blockers: dict[str, str] = {}
    with context.cleanup:
        for check in CHECKS:
            if check.id not in wanted or (context.is_preflight and not check.in_preflight):
                continue
            blocker = next((blockers[need] for need in check.needs if need in blockers), None)
            if not blocker and check.needs_init and "config" in blockers and context.is_before_init:
                blocker = "config"
            if not blocker and check.needs_init and context.is_only_for_teams:
                blocker = _INIT
            finding = skipped(_why_skipped(blocker)) if blocker else _run_check(check, context, fix)
            if blocker or finding.status == "fail":
                blockers[check.id] = blocker or check.id
            if not names or check.id in names or finding.status == "fail":
                yield check, _presentable(finding, context)


def preflight(paths: RunPaths, config: Config, runner: Runner) -> None:
    """For `relay run`, which holds the lock and has checked the record."""
    context = Context(paths.root, is_preflight=True)
    context.paths, context.config, context.runner = paths, config, runner
    failures = []
    for check, finding in examine(context):
        if finding.status == "warn":
            runner.watcher.say(f"Warning: {one_line(finding.detail, 600)} {one_line(finding.fix, 400)}")
        elif finding.status == "fail":
            failures.append(f"{check.id}: {finding.detail}\nFix: {finding.fix}".replace("\n", "\n    "))
    if failures:
        raise RelayError("\n  ".join(["The doctor refused to start, and nothing was spent.", *failures]), Exit.DOCTOR)


def _why_skipped(blocker: str) -> str:
    if blocker == _INIT:
        return "A team does not need this. `relay init` sets it up for `relay run`."
    return f'It needs "{blocker}" to pass first.'


def _with_needs(names: Sequence[str]) -> set[str]:
    known = [check.id for check in CHECKS]
    for name in names:
        if name not in known:
            nearest = get_close_matches(name, known, 1, cutoff=0)[0]
            raise RelayError(f'There is no check "{one_line(name, 60)}". Did you mean "{nearest}"? --list shows all.')
    wanted = set(names or known)
    for check in reversed(CHECKS):
        if check.id in wanted:
            wanted.update(check.needs)
    return wanted


def _run_check(check: Check, context: Context, fix: bool) -> Finding:
    try:
        finding = check.look(context)
        if not (fix and finding.repair):
            return finding
        finding.repair()
        after = check.look(context)
        if after.status != "pass":
            return after
        return replace(after, detail=f"Repaired. {after.detail}", was_repaired=True)
    except RelayError as error:
        return failed(error.problem, error.remedy or "Correct that, then try again.")
    except OSError as error:
        return failed(f"{error.filename or check.id}: {error.strerror or error}.", "Mend that, then try again.")


def _presentable(finding: Finding, context: Context) -> Finding:
    config: Config | None = vars(context).get("config")
    secrets = secrets_in(os.environ, *(one.env for one in (config.harnesses if config else ())))
    return replace(finding, detail=redact(plain(finding.detail), secrets), fix=redact(plain(finding.fix), secrets))
