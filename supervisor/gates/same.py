"""The gate of `judge.same`: commands, called probes, whose output and exit status no round may change."""

import os
import random
from dataclasses import dataclass, field
from itertools import zip_longest

from relay.supervisor.evaluate.requests import CloneName
from relay.supervisor.evaluate.workspace import SetupFailed, SetupOutage, Workspace
from relay.supervisor.gates.base import Candidate, GateResults, Loss
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line

SEEDS = 3
MAX_BYTES = 64 * 2**20
_SHOWN = 200
# Through a file, because what a command prints is kept only in part, and as text.
_INTO_A_FILE = 'pwd -P >"$RELAY_CAPTURE_DIR/place"; exec >"$RELAY_CAPTURE_DIR/printed"; unset RELAY_CAPTURE_DIR\n'


@dataclass(frozen=True)
class ProbeOutput:
    ending: str
    printed: bytes
    exit_code: int | None = 0
    errors: str = field(default="", compare=False)
    """The end of its standard error, where build tools print their times."""


def gate(candidate: Candidate, _: GateResults) -> Loss | None:
    if not candidate.original:
        return None
    losses = (_compare(candidate, candidate.original, command) for command in candidate.config.judge.same)
    return next(filter(None, losses), None)


def _compare(candidate: Candidate, original: str, command: str) -> Loss | None:
    """A seed on which the original differs from itself says nothing about the round."""
    workspace, name, unsteady = candidate.workspace, f"`{one_line(command, 120)}`", 0
    for seed in fresh_seeds():
        old = _run_original(workspace, original, command, seed)
        new = run(workspace, candidate.commit, "one", command, seed)
        if old == new:
            continue
        if old == _run_original(workspace, original, command, seed):
            where, shown = first_difference(old, new)
            detail = f"With RELAY_SEED={seed}, {name} must do as it does on commit {original[:12]}.\n{shown}"
            return Loss(f"it changes {where} of {name}, with RELAY_SEED={seed}", detail)
        unsteady += 1
        workspace.warnings.append(f"{name} differs from itself with RELAY_SEED={seed}, so that seed was left out")
    if unsteady == SEEDS:
        return Loss(f"it could not be compared: {name} differs from itself on commit {original[:12]}")
    return None


def _run_original(workspace: Workspace, original: str, command: str, seed: int) -> ProbeOutput:
    try:
        return run(workspace, original, "two", command, seed)
    except SetupFailed as failure:
        raise SetupOutage(failure.result) from None


def fresh_seeds() -> list[int]:
    """No builder can know them beforehand. Each fits a signed 32-bit integer."""
    return random.SystemRandom().sample(range(2**31), SEEDS)


def run(workspace: Workspace, commit: str, clone: CloneName, command: str, seed: int) -> ProbeOutput:
    with temporary_folder() as folder:
        result = workspace.probe(commit, clone, _INTO_A_FILE + command, seed, folder / "probe")
        file, place = folder / "probe/printed", folder / "probe/place"
        if not (file.is_file() and place.is_file()):
            return ProbeOutput(result.ending, b"", None, result.output)
        if file.stat().st_size > MAX_BYTES:
            return ProbeOutput(f"printed more than the limit of {MAX_BYTES // 2**20} MiB", b"", None)
        if result.ending.startswith("timed out"):
            return ProbeOutput("timed out", b"", None, result.output)
        # The two sides run in different folders, which a stack trace would give away.
        here, inside = place.read_bytes().removesuffix(b"\n"), os.fsencode(workspace.directory or "")
        printed = file.read_bytes().replace(here.removesuffix(inside).rstrip(b"/"), b".")
    return ProbeOutput(result.ending, printed, result.exit_code, result.output)


def first_difference(old: ProbeOutput, new: ProbeOutput) -> tuple[str, str]:
    """What differs, and both sides of it."""
    if old.ending != new.ending:
        return "the exit status", f"before: it {old.ending}\nnow:    it {new.ending}\n{new.errors}".strip()
    pairs = zip_longest(old.printed.splitlines(keepends=True), new.printed.splitlines(keepends=True), fillvalue=b"")
    number, (before, now) = next((number, pair) for number, pair in enumerate(pairs, 1) if pair[0] != pair[1])
    column = next(at for at, (one, other) in enumerate(zip_longest(before, now)) if one != other)
    start = max(0, column - _SHOWN // 2)
    return f"line {number} of the output", f"before: {_excerpt(before, start)}\nnow:    {_excerpt(now, start)}"


def _excerpt(line: bytes, start: int) -> str:
    """Quoted, so that a difference in white space shows."""
    if not line:
        return "(the output has ended)"
    text = line[start : start + _SHOWN].decode(errors="backslashreplace")
    return f"{'…' if start else ''}{text!r}{'…' if len(line) > start + _SHOWN else ''}"
