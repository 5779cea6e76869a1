"""`relay pr --split`: the champion as one branch for each task or round, each on no more than it needs.

The same wins on the same base give the same commits, so a second split pushes only what has changed. The task list
stays as the base has it, since ticks on neighbouring lines would make every branch conflict with the next.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.evaluate.workspace import SetupFailed
from relay.supervisor.gates import run_gates
from relay.supervisor.gates.base import Candidate
from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.deliver.upstream import holds, review_base
from relay.supervisor.ratchet.judge import champion
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.ratchet.judge.evidence import NeedVerify
from relay.supervisor.ratchet.judge.measure.verifying import verify
from relay.supervisor.ratchet.judge.replaying import replay
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.wins import Win, not_in, outcomes, paths_of
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git
from relay.supervisor.store.signing import signed
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line, some

_SINGLE_PARTS_TRIED = 4
"""Each try runs the gates. After these, a part goes on top of all the earlier ones."""
_MOST_MERGES_TRIED = 50
_PATHS_SEARCHED = 200
PUSHED = "parts"
"""Refs with each part as Relay last pushed it, by the part's number."""
PROPOSED = "proposed"
"""Refs with the last part that held a round and got its pull request, by the round's number."""
WHOLE = 0
"""Stands for the champion's whole branch among those numbers."""


@dataclass(frozen=True, eq=False)
class Part:
    round: int
    """Its number: the first round of its group, even once that one is merged."""
    wins: Sequence[Win]
    needs: Sequence["Part"]
    """All that are under it, oldest first."""
    base: str
    commit: str


@dataclass
class Split:
    base: str
    parts: list[Part] = field(default_factory=list)
    """Each comes after those that it needs."""
    left_out: list[str] = field(default_factory=list)
    """Sentences about work that passes on no base."""


class _DoesNotFit(Exception):
    """Its text is a clause that says why."""


def split(state: RunState, evaluator: Evaluator, say: Callable[[str], None]) -> Split:
    git = state.paths.git

    def keep(commit: str) -> str:
        """A signature differs each time, so the first one is used again."""
        name = ref(state.history.run, f"signed/{commit}")
        if known := git.resolve(name)[0]:
            return known
        if (made := signed(git, commit)) != commit:
            git("update-ref", name, made)
        return made

    return _Splitter(state, git, keep, _Gates(state, evaluator, say).require).run()


def preview(state: RunState) -> Split:
    """From what git and the list can tell. It runs no gate, and writes nothing in the repository."""
    with temporary_folder() as folder:
        clone = Clone(state.paths.git, folder / "split")
        clone.clean(state.history.champion.commit)
        return _Splitter(state, clone.git, lambda commit: commit, lambda _: None).run()


def noted(state: RunState, kind: str) -> dict[int, str]:
    """The commits of the PUSHED or the PROPOSED refs, by number."""
    shape = "--format=%(refname:lstrip=-1) %(objectname)"
    lines = state.paths.git("for-each-ref", shape, ref(state.history.run, kind)).splitlines()
    return {int(number): commit for number, commit in map(str.split, lines)}


def grouped(wins: Sequence[Win]) -> list[list[Win]]:
    """Each task's rounds, or each other round, with their reworks."""
    groups: dict[object, list[Win]] = {}
    keys: dict[int, object] = {}
    for win in wins:
        one = win.submission
        own = one.task.key if one.task else one.round
        keys[one.round] = keys.get(one.rework.round, own) if one.rework else own
        groups.setdefault(keys[one.round], []).append(win)
    return list(groups.values())


class _Splitter:
    def __init__(self, state: RunState, git: Git, keep: Callable[[str], str], gate: Callable[[Part], None]) -> None:
        self._state, self._git, self._keep, self._gate = state, git, keep, gate
        commit = state.history.champion.commit
        self._split = Split(review_base(state.paths.git, state.history, commit))
        self._wins = outcomes(state.paths).held
        self._paths = paths_of(git, (win.verdict.commit for win in self._wins))
        self._unmerged = self._not_merged(commit)

    def _not_merged(self, champion: str) -> set[int]:
        """The rounds that the base lacks. It gets copies or squashes of them, and may change their lines later."""
        git, base, start = self._state.paths.git, self._split.base, self._state.history.start
        assert start
        new = not_in(git, (win.verdict.commit for win in self._wins), base)
        wins = {win.verdict.round: win for win in self._wins if win.verdict.commit in new}
        proposed = noted(self._state, PROPOSED) if base != start.commit else {}
        parts = {number: part for number, part in proposed.items() if number in wins}

        def was_merged(part: str, win: Win) -> bool:
            paths = [f":(literal){path}" for path in sorted(self._touched([win]))[:_PATHS_SEARCHED]]
            merges = git("rev-list", "--first-parent", "--reverse", base, f"^{start.commit}", "--", *paths).split()
            return any(holds(git, merge, part) for merge in merges[:_MOST_MERGES_TRIED])

        # With the parts under them, which went along.
        merged = not_in(git, [part for number, part in parts.items() if was_merged(part, wins[number])], start.commit)
        differing = set(git.changed_paths(base, champion))
        return wins.keys() - {
            number for number, part in parts.items() if part in merged or not differing & self._touched([wins[number]])
        }

    def run(self) -> Split:
        waiting = deque(grouped(self._wins))
        while waiting:
            wins = waiting.popleft()
            if self._unmerged.isdisjoint(win.verdict.round for win in wins):
                continue
            try:
                part = self._placed(wins)
            except _DoesNotFit as reason:
                if wins[1:]:  # A rework may rest on work that came after the round which it changes.
                    waiting.appendleft(wins[:-1])
                    waiting.append(wins[-1:])
                else:
                    self._split.left_out.append(f"There is no pull request for {wins[0].name}: {reason}.")
                continue
            if part.wins:
                self._split.parts.append(part)
        return self._split

    def _placed(self, wins: Sequence[Win]) -> Part:
        """On the first base that it fits. The last one tried gives the reason if there is none."""
        *fewer, every = dict.fromkeys(map(self._with_their_needs, self._choices(wins)))
        for needs in fewer:
            try:
                return self._built(wins, needs)
            except _DoesNotFit:
                continue
        return self._built(wins, every)

    def _choices(self, wins: Sequence[Win]) -> Iterator[list[Part]]:
        """What it may need, least first."""
        parts, touched = self._split.parts, self._touched(wins)
        stated = [part for part in parts if self._waits_for(wins, part)]
        sharing = [part for part in parts if touched & self._touched(part.wins)]
        yield stated
        likely = dict.fromkeys([*reversed(sharing), *reversed(parts)])
        yield from ([*stated, part] for part in list(likely)[:_SINGLE_PARTS_TRIED])
        yield [*stated, *sharing]
        yield parts

    def _waits_for(self, wins: Sequence[Win], part: Part) -> bool:
        rounds = {win.verdict.round for win in part.wins}
        if any(win.submission.rework and win.submission.rework.round in rounds for win in wins):
            return True
        keys = [win.submission.task.key for win in part.wins if win.submission.task]
        dependants = self._state.tasks.done_after(keys) if self._state.tasks else []
        return any(win.submission.task and win.submission.task.id in dependants for win in wins)

    def _touched(self, wins: Sequence[Win]) -> set[str]:
        own = {self._state.tasks.name} if self._state.tasks else set()
        return {path for win in wins for path in self._paths[win.verdict.commit]} - own

    def _with_their_needs(self, chosen: Sequence[Part]) -> tuple[Part, ...]:
        every = {one for part in chosen for one in (part, *part.needs)}
        return tuple(part for part in self._split.parts if part in every)

    def _built(self, wins: Sequence[Win], needs: Sequence[Part]) -> Part:
        """Without the wins that are merged already, or add nothing there."""
        git, added = self._git, []
        commit = base = self._joined(needs)
        for win in (one for one in wins if one.verdict.round in self._unmerged):
            work = win.verdict.commit
            old, new, onto = git("rev-parse", f"{work}^^{{tree}}", f"{work}^{{tree}}", f"{commit}^{{tree}}").split()
            if self._state.tasks:
                new = TickedTrees(git, self._state.tasks).without_list_edits(new, old)
            tree, conflicts = replay(git, old, new, onto)
            if conflicts:
                raise _DoesNotFit(f"it conflicts in {some(conflicts)}")
            if tree != onto:
                commit = self._keep(git.recommit(work, tree, commit))
                added.append(win)
        part = Part(wins[0].verdict.round, added, needs, base, commit)
        if added:
            self._gate(part)
        return part

    def _joined(self, needs: Sequence[Part]) -> str:
        """Merges keep each part's own commits, which so leave this one's diff as their pull requests are merged."""
        tips = [part for part in needs if not any(part in other.needs for other in needs)]
        commit = tips[-1].commit if tips else self._split.base
        for part in tips[:-1]:
            tree, conflicts = self._git.merge_trees(commit, part.commit)
            if conflicts:
                raise _DoesNotFit(f"the work that it needs conflicts in {some(conflicts)}")
            message = f"Merge round {part.round}\n".encode()
            commit = self._keep(self._git.recommit(commit, tree, commit, part.commit, message=message))
        return commit


class _Gates:
    def __init__(self, state: RunState, evaluator: Evaluator, say: Callable[[str], None]) -> None:
        self._state, self._evaluator, self._say = state, evaluator, say
        self._measured: Callable[[str], Measurement] = cache(
            lambda commit: champion.measure(state.paths, state.config, evaluator, commit)
        )

    def require(self, part: Part) -> None:
        below = some([f"round {one.round}" for one in part.needs]) or "the base"
        self._say(f"Trying {part.wins[0].name} on top of {below}.")
        before, after = self._measured(part.base), self._measured(part.commit)
        if after.setup:
            raise _DoesNotFit(f"setup {after.setup.ending}")
        if after.score and after.score.value is None and before.score and before.score.value is not None:
            raise _DoesNotFit("the metric gives no score")
        try:
            self._evaluator.on_one_machine(lambda: self._require(part, after if before.setup else before))
        except SetupFailed as failure:
            raise _DoesNotFit(f"setup {failure.result.ending}") from None

    def _require(self, part: Part, before: Measurement) -> None:
        """What is protected was settled when the rounds were judged, or by the user's word."""
        state, rounds = self._state, {win.verdict.round for win in part.wins}
        config = state.config.model_copy(update={"protect": []})
        workspace = workspace_for(state.paths, config, self._evaluator)
        candidate = Candidate(
            state.paths.git,
            config,
            workspace,
            part.commit,
            part.base,
            before,
            task_list=state.tasks.name if state.tasks else None,
            allows_missing_tests=bool(state.tasks) or any(win.submission.rework for win in part.wins),
            original=None if rounds & state.history.taken else part.base,
        )
        if loss := run_gates(candidate).loss:
            raise _DoesNotFit(loss.reason)
        rounds |= {win.verdict.round for one in part.needs for win in one.wins}
        for done, command in state.tasks.claims().values() if state.tasks else ():
            if done.round in rounds:
                run = verify(workspace, NeedVerify(command, is_proof=False), part.commit, part.base).challenger
                if run.result != "pass":
                    raise _DoesNotFit(f"`{one_line(command, 120)}` {run.ending}")
