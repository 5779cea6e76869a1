"""The beginning of each round's diff, for the page. A commit is read once, however often the page is drawn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from relay.supervisor.report.view import DiffView, RoundView
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.secrets import hide

BUDGET = 2_000_000
"""Characters, for all diffs together."""
_PER_ROUND = 24_000
_LONGEST_LINE = 4000
_BATCH = 50
_HEADERS = ("index ", "--- ", "+++ ", "similarity index", "rename to")


class Diffs:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._known: dict[str, DiffView | None] = {}

    def of(self, rounds: Sequence[RoundView]) -> dict[str, DiffView]:
        """By commit. What the champion holds comes first, and then the newest, until the budget is used."""
        ranked = sorted((one for one in reversed(rounds) if one.kind == "round"), key=lambda one: not one.is_held)
        commits, used = [one.commit for one in ranked], 0
        kept: dict[str, DiffView | None] = {}
        for index, commit in enumerate(commits):
            if commit not in self._known:
                self._read([one for one in commits[index : index + _BATCH] if one not in self._known])
            kept[commit] = diff = self._known[commit]
            if (used := used + (sum(map(len, diff.lines)) if diff else 0)) > BUDGET:
                break
        self._known = kept
        return {commit: diff for commit, diff in kept.items() if diff}

    def _read(self, commits: Sequence[str]) -> None:
        """Through a file, since a round may add any amount of data."""
        self._known |= dict.fromkeys(commits)
        with TemporaryFile() as output, suppress(GitError):
            names = "".join(f"{commit}\n" for commit in filter(None, self._git.resolve(*commits))).encode()
            self._git.raw("diff-tree", "--stdin", "--patch", "--find-renames", stdin=names, stdout=output)
            output.seek(0)
            patches: dict[str, _Patch] = {}
            patch = _Patch()
            for line in _lines(output):
                if line in self._known:
                    patch = patches[line] = _Patch()
                else:
                    patch.take(line)
            self._known |= {commit: one.view() for commit, one in patches.items()}


@dataclass
class _Patch:
    lines: list[str] = field(default_factory=list)
    size: int = 0
    files: int = 0
    added: int = 0
    removed: int = 0
    is_in_hunk: bool = False
    is_cut: bool = False

    def take(self, line: str) -> None:
        if line.startswith("diff --git "):
            self.files, self.is_in_hunk = self.files + 1, False
            line = "file " + line.rpartition(" b/")[2] if " b/" in line else line.replace("diff --git", "file", 1)
        elif line.startswith("@@"):
            self.is_in_hunk = True
        elif self.is_in_hunk:
            self.added += line.startswith("+")
            self.removed += line.startswith("-")
        elif line.startswith(_HEADERS):
            return
        self.size += len(line) + 1
        self.is_cut = self.size > _PER_ROUND
        if not self.is_cut:
            self.lines.append(line)

    def view(self) -> DiffView:
        return DiffView(self.files, self.added, self.removed, hide("\n".join(self.lines)).split("\n"), self.is_cut)


def _lines(file: IO[bytes]) -> Iterator[str]:
    """A very long one is left out whole, since a cut could go through a secret and keep it from being hidden."""
    for line in iter(partial(file.readline, _LONGEST_LINE), b""):
        text = line.decode(errors="replace").rstrip("\r\n")
        while not line.endswith(b"\n") and (line := file.readline(_LONGEST_LINE)):
            text = f"{text[0]}(a very long line)"
        yield text
