"""The gate against a conflict that was committed unresolved."""

import os
import re

from relay.supervisor.gates.base import Candidate, GateResults, Loss
from relay.supervisor.text import some

_MARKER = "^(<{7}|>{7}) "
"""A line of equals signs alone may underline a heading."""


def gate(candidate: Candidate, results: GateResults) -> Loss | None:
    """Markers that a file had before, as a manual or a fixture may, count only if there are more of them now."""
    git, sides = candidate.git, (candidate.base, candidate.commit)
    touched = git.paths("diff-tree", "-r", "-z", "--name-only", "-M", "--diff-filter=d", f"-G{_MARKER}", *sides)
    marked = [path for path in touched if _count(candidate, sides[1], path) > _count(candidate, sides[0], path)]
    return Loss(f"it adds conflict markers to {some(marked, 3)}", kind="markers", names=marked) if marked else None


def _count(candidate: Candidate, commit: str, path: str) -> int:
    text = candidate.git.raw("cat-file", "blob", f"{commit}:{path}", may_exit=(0, 128))
    return len(re.findall(_MARKER, os.fsdecode(text), re.MULTILINE))
