"""The hidden constraints' part of each verdict. Builders can read the ledger, so it lies beside the measurements."""

from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.evaluate.results import ComparedResult
from relay.supervisor.ratchet.record.lines import Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import files
from relay.supervisor.store.model import Model


class _HiddenValues(Model):
    constraints: list[ComparedResult]


def write(paths: RunPaths, verdict: Verdict, constraints: Sequence[ComparedResult]) -> None:
    if constraints:
        files.replace(_path(paths, verdict), _HiddenValues(constraints=list(constraints)).model_dump_json(), mode=0o600)


def read(paths: RunPaths, verdict: Verdict) -> list[ComparedResult]:
    try:
        return _HiddenValues.model_validate_json(_path(paths, verdict).read_bytes()).constraints
    except (OSError, ValueError):
        return []


def _path(paths: RunPaths, verdict: Verdict) -> Path:
    return paths.engine.private / "hidden-values" / f"{verdict.round}-{verdict.commit}.json"
