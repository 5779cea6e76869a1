"""The rounds that won, and which of them a commit still holds.

The ledger knows what `relay drop` took out. What the user did by hand is found by comparing files, when their commit
becomes the champion, and its line keeps the answer.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from relay.supervisor.config.load import load_config
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.lines import (
    Baseline,
    Measured,
    Overruling,
    Submission,
    Verdict,
    Verification,
    parse,
)
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line

_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")


@dataclass(frozen=True)
class Win:
    """A round that has been part of the champion."""

    submission: Submission
    verdict: Verdict
    """For a lost round that the user took, it has the commit that they took and says so."""

    @property
    def name(self) -> str:
        one = self.submission
        return f"round {one.round} ({f'the task {one.task.id}' if one.task else one_line(one.summary, 50)})"


@dataclass(frozen=True)
class Outcomes:
    """Every judged round of a run, by number."""

    wins: Mapping[int, Win]
    """In the order in which they entered the champion."""
    losses: Mapping[int, tuple[Submission, Verdict]]
    gone: frozenset[int]
    """The wins whose work the champion no longer holds."""
    champion: str
    champions: Sequence[Measured] = ()
    """The line of every one so far, oldest first."""

    @property
    def held(self) -> list[Win]:
        return [win for number, win in self.wins.items() if number not in self.gone]

    def with_reworks(self, numbers: Collection[int]) -> list[Win]:
        """Those of these rounds that are held, with the held rounds that reworked them."""
        found: dict[int, Win] = {}
        for win in self.held:
            if win.verdict.round in numbers or (win.submission.rework and win.submission.rework.round in found):
                found[win.verdict.round] = win
        return list(found.values())

    def left_out(self, number: int) -> tuple[Submission, Verdict] | None:
        """A round that lost, or that is gone."""
        win = self.wins[number] if number in self.gone else None
        return (win.submission, win.verdict) if win else self.losses.get(number)


def outcomes(paths: RunPaths, commit: str | None = None) -> Outcomes:
    """From the whole ledger. With `commit`, as they would be if the user adopted that."""
    waiting: dict[int, Submission] = {}
    wins: dict[int, Win] = {}
    losses: dict[int, tuple[Submission, Verdict]] = {}
    gone: set[int] = set()
    champion = ""
    champions: list[Measured] = []

    def take(number: int, **changes: object) -> None:
        earlier = wins.pop(number, None)
        submission, verdict = (earlier.submission, earlier.verdict) if earlier else losses.pop(number)
        wins[number] = Win(submission, verdict.model_copy(update={"promoted": True, **changes}))
        gone.discard(number)

    for line in (parse(json.loads(text)) for text in paths.ledger.lines()):
        if isinstance(line, Submission):
            waiting[line.round] = line
        elif isinstance(line, Verdict) and line.promoted:
            wins[line.round], champion = Win(waiting.pop(line.round), line), line.commit
        elif isinstance(line, Verdict):
            losses[line.round] = waiting.pop(line.round), line
        elif isinstance(line, Overruling) and not line.refusal:
            champion = line.commit
            if line.action == "drop":
                gone.update(line.rounds)
            else:
                measured = line.model_dump(include={"commit", "against", "score", "passed", "total"})
                take(line.rounds[0], reason="the user accepted it", **measured)
        elif isinstance(line, Verification):
            champion = line.commit
        elif isinstance(line, Baseline):
            for number in line.taken:
                take(number, reason="the user adopted it")
            if line.gone is not None:
                gone = set(line.gone)
            elif champion not in ("", line.commit):
                gone = _gone(paths, Outcomes(wins, losses, frozenset(gone), champion), line.commit)
            champion = line.commit
        if isinstance(line, Measured) and line.commit == champion != (champions[-1].commit if champions else ""):
            champions.append(line)
    if commit and commit != champion:
        added = set(paths.git("rev-list", commit, f"^{champion}", "--").split())
        gone = _gone(paths, Outcomes(wins, losses, frozenset(gone), champion), commit)
        for number in [number for number, (_, verdict) in losses.items() if verdict.commit in added]:
            take(number, reason="the user adopted it")
    return Outcomes(wins, losses, frozenset(gone), commit or champion, champions)


def wins_in(paths: RunPaths, commit: str, *, but_not_in: str) -> list[Win]:
    """Those whose work one commit holds, and that are not in the history of the other. Oldest first."""
    held = outcomes(paths, commit).held
    new = not_in(paths.git, [win.verdict.commit for win in held], but_not_in)
    return [win for win in held if win.verdict.commit in new]


def not_in(git: Git, commits: Iterable[str], base: str) -> set[str]:
    """These commits and their ancestors, without the history of `base`."""
    names = "".join(f"{commit}\n" for commit in commits) + f"^{base}\n"
    return set(git("rev-list", "--ignore-missing", "--stdin", stdin=names.encode()).split())


def _gone(paths: RunPaths, before: Outcomes, commit: str) -> set[int]:
    """A round's files decide, so a squash keeps it and an undoing by hand does not.

    Where they were changed in some third way, history decides.
    """
    git, scope = paths.git, _work_only(paths)
    differing = set(git.paths("diff-tree", "-r", "-z", "--name-only", before.champion, commit, "--", *scope))
    commits = {number: win.verdict.commit for number, win in before.wins.items()}
    touching = paths_of(git, commits.values()) if differing else {}
    doubtful = {number: one for number, one in commits.items() if differing.intersection(touching.get(one, ()))}
    options = ("-r", "--patch", "--unified=1", "--binary", "--no-commit-id")
    patches = [(number, git.raw("diff-tree", *options, one, "--", *scope)) for number, one in doubtful.items()]
    absent, present = _applying(git, commit, patches), _applying(git, commit, patches[::-1], "--reverse")
    left_behind = set(git("rev-list", before.champion, f"^{commit}", "--").split())
    undone = left_behind | _reverted(git, before.champion, commit)
    gone = set(before.gone)
    for number, one in doubtful.items():
        if number in present - absent:
            gone.discard(number)
        elif number in absent - present or one in undone:
            gone.add(number)
    return gone


def paths_of(git: Git, commits: Iterable[str]) -> dict[str, list[str]]:
    """What each commit changes, in one call."""
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    names = "".join(f"{commit}\n" for commit in found).encode()
    current: list[str] = []
    for field in git("diff-tree", "--stdin", "-r", "-z", "--name-only", stdin=names).split("\0"):
        if field in found:
            current = found[field]
        elif field:
            current.append(field)
    return found


def _work_only(paths: RunPaths) -> list[str]:
    """As git's pathspecs. A tick in the list is no part of a round's work."""
    own = list(OWN_PATHS)
    with suppress(RelayError):
        own += filter(None, [load_config(paths.root).tasks])
    return [f":(exclude,literal,icase){path}" for path in own]


def _applying(git: Git, commit: str, patches: Sequence[tuple[int, bytes]], *options: str) -> set[int]:
    """The rounds whose patches apply to the commit, each on top of those before it."""
    applied = set()
    with temporary_folder() as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        git("read-tree", commit, env=env)
        for number, patch in patches:
            with suppress(GitError):
                git("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch, env=env)
                applied.add(number)
    return applied


def _reverted(git: Git, older: str, newer: str) -> set[str]:
    """The commits that `git revert` undid between the two, unless that was reverted in turn."""
    undone: set[str] = set()
    for entry in git.paths("log", "-z", "--topo-order", "--format=%H %b", newer, f"^{older}", "--"):
        if entry.partition(" ")[0] not in undone:
            undone.update(_REVERTS.findall(entry))
    return undone
