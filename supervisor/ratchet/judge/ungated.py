"""Checks that fail on the champion. They gate nothing, and the user must hear of it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted, one_line, redact, secrets_in, some

_PATH = re.compile(r"[\w@~./-]*[./][\w@-]+")
_INSTALLED = re.compile(r"(\.?venv|node_modules)(/|$)")
_ERROR = re.compile(r"error:", re.IGNORECASE)
_PATHS_TRIED = 200
_USUAL_CAUSE = "If it passes for you, it may need a file that git ignores, or one outside the repository."


@dataclass(frozen=True)
class Ungated:
    problem: str
    cause: str

    def __str__(self) -> str:
        return f"{self.problem}. {self.cause.removesuffix('.')}"


@dataclass(frozen=True)
class Shortfall:
    """What a champion fails, as the reports and the handover tell it."""

    commit: str = ""
    failing: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, state: RunState) -> "Shortfall":
        commit = state.history.champion.commit
        if not (recorded := Measurements(state.paths, state.config).read(commit)):
            return cls(commit)
        ungated = find(state.paths.git, state.config, commit, recorded.measurement)
        return cls(commit, failing(recorded.measurement), [str(one) for one in ungated])


def find(git: Git, config: Config, commit: str, champion: Measurement) -> list[Ungated]:
    """No check is among them where making the checks pass is the goal."""
    secrets, found = secrets_in(os.environ), _without_value(config, champion)
    if mode_of(config).counts_passes or config.judge.stop_when_passing:
        return found
    found += [
        Ungated(redact(_problem(run), secrets), _likely_cause(git, config, commit, run))
        for run in champion.checks
        if run.result != "pass"
    ]
    if count := sum(run.result == "fail" for run in champion.sealed):
        problem = f"the champion fails {counted(count, 'sealed check')}, and such a check gates nothing"
        found.append(Ungated(problem, "`relay doctor sealed-checks` says which."))
    return found


def failing(champion: Measurement | None) -> list[str]:
    """The tests that it fails, and the checks that fail with no test to blame. Never a sealed one."""
    names = []
    for run in champion.checks if champion else ():
        tests = [*run.faults, *(test for test, result in run.tests.items() if result == "fail")]
        names += tests or ([run.name] if run.result != "pass" else [])
    secrets = secrets_in(os.environ)
    return [redact(name, secrets) for name in names]


def _without_value(config: Config, champion: Measurement) -> list[Ungated]:
    found = []
    for one in config.judge.constraints:
        if (best := champion.constraints.get(one.name)) and best.score.value is None:
            name = "a hidden constraint" if one.hidden else f"the constraint {one_line(one.name, 60)}"
            problem = f"{name} has no value on the champion, so it gates nothing yet"
            found.append(Ungated(problem, "`relay doctor constraints` says why."))
    return found


def _problem(run: CheckResult) -> str:
    name, said = f"`{one_line(run.name, 80)}`", _last_words(run.output)
    if failing := [test for test, result in run.tests.items() if result == "fail"]:
        tests = counted(len(failing), "test")
        return f"the champion fails {tests} of {name}, and only the passing ones are a gate: {some(failing, 3)}"
    gate = "only its passing tests are a gate" if run.tests else "it gates nothing"
    problem = f"{name} {run.ending} on the champion, so {gate}"
    return f"{problem}. It said: {said.rstrip('.')}" if said else problem


def _last_words(output: str) -> str:
    """The last three lines, from the one that names an error if one does."""
    lines = [line for line in output.splitlines() if line.strip()][-3:]
    if errors := [place for place, line in enumerate(lines) if _ERROR.search(line)]:
        return one_line(" ".join(lines[errors[0] :]), 160)
    text = " ".join(lines)
    return one_line(text if len(text) <= 160 else f"…{text[-159:]}")


def _likely_cause(git: Git, config: Config, commit: str, run: CheckResult) -> str:
    """From the paths that the command or its output names, and that the user's tree has and a clone lacks."""
    named = dict.fromkeys(map(os.path.normpath, _PATH.findall(f"{run.name}\n{run.output}")))
    paths = [path for path in named if not os.path.isabs(path) and os.path.exists(git.root / path)][:_PATHS_TRIED]
    if config.setup:  # It makes these in the clone.
        paths = [path for path in paths if not _INSTALLED.match(path)]
    if outside := [path for path in paths if path.startswith("../")]:
        return f"It names {some(outside, 2)}, outside the repository, and it runs in a clone elsewhere."
    found = git.resolve(*(f"{commit}:{path}" for path in paths)) if paths else []
    if missing := [path for path, is_tracked in zip(paths, found, strict=True) if not is_tracked]:
        return (
            f"It names {some(missing, 2)}, which is ignored or not committed, so a clean clone lacks it. "
            'Commit it, have "setup" make it, or list it under "carry".'
        )
    return _USUAL_CAUSE
