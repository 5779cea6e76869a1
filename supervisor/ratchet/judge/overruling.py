"""`relay drop` and `relay accept`: the user's word, through the same gates and measuring as any champion.

Either becomes one more commit on top of the champion. So no history is rewritten, and the rounds that are in work
merge onto the result as they would onto a win.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import SetupFailed
from relay.supervisor.gates import checks, run_gates
from relay.supervisor.gates.base import Candidate, Loss
from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.judge import champion
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.ratchet.judge.evidence import NeedVerify
from relay.supervisor.ratchet.judge.measure.verifying import verify
from relay.supervisor.ratchet.judge.replaying import replay
from relay.supervisor.ratchet.record.lines import Overruling, Submission
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.wins import Outcomes, Win, outcomes, paths_of
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.clone.message import combine
from relay.supervisor.store.git import AS_RELAY
from relay.supervisor.store.inbox import AcceptRequest, DropRequest
from relay.supervisor.store.signing import signed
from relay.supervisor.text import one_line, plain, some, timestamp

_DROP_REMEDY = "Drop that first, or have a builder take it out with `relay rework`."


class CannotOverrule(RelayError):
    def __init__(self, problem: str, remedy: str = "", detail: str = "") -> None:
        super().__init__(problem, Exit.FAILURE, remedy=remedy)
        self.detail = detail


def carry_out(
    state: RunState, evaluator: Evaluator, request: DropRequest | AcceptRequest, recheck: Callable[[], None]
) -> Overruling:
    """Write what comes of the request into the ledger. No round may be in judging meanwhile."""
    paths, before = state.paths, state.history.champion
    change, found = change_for(state, request), None
    outcome: dict[str, object] = {name: getattr(before, name) for name in ("round", "commit", "tree")}
    try:
        commit = signed(paths.git, change.commit())
        evaluator.on_one_machine(lambda: change.gate(evaluator, commit))
        found = champion.measure(paths, state.config, evaluator, commit)
        if found.setup:
            raise CannotOverrule(f"Setup {found.setup.ending} on the result.", detail=found.setup.output)
        counts = {"passed": found.passed, "total": found.total} if found.total else {}
        tree, score = paths.git("rev-parse", f"{commit}^{{tree}}"), found.score and found.score.value
        outcome = {"commit": commit, "tree": tree, "score": score, "warnings": change.warnings, **counts}
        earlier = champion.measurement(paths, state.config, evaluator, before.commit)
        outcome |= change.recorded() | champion.changes(state.config, before.commit, earlier, found)
    except CannotOverrule as error:
        outcome |= {"refusal": str(error), "detail": plain(error.detail)}
    asked = {"request": request.id, "action": request.kind, "rounds": change.rounds, "summary": change.summary}
    line = Overruling.model_validate({"at": timestamp(), "against": before.commit, **asked, **outcome})
    recheck()
    if found and not line.refusal:  # First, so that no crash leaves a champion without its measurement.
        Measurements(paths, state.config).write(line.commit, found)
        paths.git("update-ref", ref(state.history.run, f"adopted/{line.commit[:12]}"), line.commit)
    state.ledger.append(line)
    return line


def change_for(state: RunState, request: DropRequest | AcceptRequest) -> "_Drop | _Accept":
    """Its `commit` makes the result, or raises CannotOverrule for what git alone can tell."""
    rounds = outcomes(state.paths)
    return _Drop(state, rounds, request) if isinstance(request, DropRequest) else _Accept(state, rounds, request)


@dataclass
class _Change:
    state: RunState
    record: Outcomes
    warnings: list[str] = field(default_factory=list, init=False)

    def _replay(self, old: str, new: str, onto: str) -> tuple[str, list[str]]:
        """Of two commits. The task list stays as `onto` has it."""
        git = self.state.paths.git
        old_tree, new_tree = git("rev-parse", f"{old}^{{tree}}", f"{new}^{{tree}}").split()
        if self.state.tasks:
            new_tree = TickedTrees(git, self.state.tasks).without_list_edits(new_tree, old)
        return replay(git, old_tree, new_tree, onto)

    def _touching(self, paths: Sequence[str], wins: Sequence[Win]) -> str:
        changed = paths_of(self.state.paths.git, (win.verdict.commit for win in wins))
        return _named([win for win in wins if set(paths).intersection(changed[win.verdict.commit])])

    def _run_gates(self, evaluator: Evaluator, commit: str, base: str, before: Measurement) -> Loss | None:
        """The user may change what is protected from builders."""
        paths, config = self.state.paths, self.state.config.model_copy(update={"protect": []})
        workspace, name = workspace_for(paths, config, evaluator), self.state.tasks.name if self.state.tasks else None
        candidate = Candidate(
            paths.git, config, workspace, commit, base, before, task_list=name, original=self._original
        )
        return run_gates(candidate).loss

    @property
    def _original(self) -> str | None:
        return self.state.history.original

    def _undone_task(self, evaluator: Evaluator, commit: str, apart_from: Sequence[int] = ()) -> Loss | None:
        """The first task that is done, and whose Verify command stops passing."""
        state, base = self.state, self.record.champion
        with state.lock:
            commands = state.tasks.gates(apart_from) if state.tasks else {}
        workspace = workspace_for(state.paths, state.config, evaluator)
        for command, name in commands.items():
            try:
                runs = verify(workspace, NeedVerify(command, is_proof=False), commit, base)
            except SetupFailed as failure:
                return Loss.of_setup(failure.result)
            if runs.challenger.result != "pass" and runs.champion and runs.champion.result == "pass":
                ending = f"`{one_line(command, 120)}` {runs.challenger.ending}"
                return Loss(f"it undoes the task {name}: {ending}", runs.challenger.output)
        return None

    def _champions_measurement(self, evaluator: Evaluator) -> Measurement:
        return champion.measurement(self.state.paths, self.state.config, evaluator, self.record.champion)


@dataclass
class _Drop(_Change):
    request: DropRequest

    @property
    def rounds(self) -> list[int]:
        """With any rework of them that has won since the request was made."""
        asked = self.request.rounds
        return sorted({*asked, *(win.verdict.round for win in self.record.with_reworks(asked))})

    @property
    def summary(self) -> str:
        win = self.record.wins.get(self.rounds[0])
        return win.submission.summary if win else ""

    def commit(self) -> str:
        state, git, going = self.state, self.state.paths.git, self._going
        if not going:
            raise CannotOverrule(f"The champion does not hold round {self.rounds[0]}.")
        keys = {win.submission.task.key for win in going if win.submission.task}
        with state.lock:
            dependants = state.tasks.done_after(keys) if state.tasks else []
        if dependants:
            raise CannotOverrule(f"Later work needs it: the list has {some(dependants)} depend on it.", _DROP_REMEDY)
        tree, conflicts = self._taken_out_of(self.record.champion, going)
        if conflicts:
            later = self._touching(conflicts, self._later) or "a commit of yours"
            raise CannotOverrule(f"Later work needs it: {later} changed it in {some(conflicts)}.", _DROP_REMEDY)
        if state.tasks:
            tree = TickedTrees(git, state.tasks).unticked(tree, keys)
        reverts = "\n".join(f"This reverts commit {win.verdict.commit}." for win in going)
        trailer = f"Relay-Drop: {', '.join(map(str, self.rounds))}"
        message = combine(f'Revert "{self.summary}"', [f"{self.request.reason}\n\n{reverts}"], trailer)
        identity = None if git.attempt("var", "GIT_COMMITTER_IDENT") else AS_RELAY
        return git("commit-tree", tree, "-p", self.record.champion, stdin=message.encode(), env=identity)

    def gate(self, evaluator: Evaluator, commit: str) -> None:
        """What the dropped work itself made pass may fail again. Anything else that fails needed it."""
        base, before = self.record.champion, self._champions_measurement(evaluator)
        if loss := self._run_gates(evaluator, commit, base, before):
            around = [self._with_and_without(evaluator, win) for win in self._going]
            if needed := self._run_gates(evaluator, commit, base, _excusing(before, around)):
                culprit = self._first_to_need_it(evaluator, around)
                raise CannotOverrule(
                    f"Later work needs it: {culprit}. Without it, {needed.reason}.", _DROP_REMEDY, needed.detail
                )
            if not (loss.names and loss.run and set(loss.names) <= set(loss.run.vanished)):
                self.warnings.append(f"what round {self.rounds[0]} mended went with it: {loss.reason}")
        if loss := self._undone_task(evaluator, commit, self.rounds):
            raise CannotOverrule(f"Later work needs it: {loss.reason}.", _DROP_REMEDY, loss.detail)

    def recorded(self) -> dict[str, object]:
        left = [win.verdict.round for win in self.record.held if win.verdict.round not in self.rounds]
        return {"round": left[-1] if left else 0, "reason": self.request.reason}

    @property
    def _original(self) -> str | None:
        """Only a round that the user put in can have changed what `judge.same` prints."""
        history = self.state.history
        return None if history.taken.intersection(self.rounds) else history.original

    @property
    def _going(self) -> list[Win]:
        return self.record.with_reworks(self.request.rounds)

    @property
    def _later(self) -> list[Win]:
        held, going = self.record.held, self._going
        return [win for win in held[held.index(going[0]) :] if win not in going]

    def _taken_out_of(self, commit: str, wins: Sequence[Win]) -> tuple[str, list[str]]:
        tree = self.state.paths.git("rev-parse", f"{commit}^{{tree}}")
        for win in reversed(wins):
            tree, conflicts = self._replay(win.verdict.commit, f"{win.verdict.commit}^", tree)
            if conflicts:
                return tree, conflicts
        return tree, []

    def _with_and_without(self, evaluator: Evaluator, win: Win) -> tuple[Measurement, Measurement]:
        parent = self.state.paths.git("rev-parse", f"{win.verdict.commit}^")
        return self._checked(evaluator, win.verdict.commit), self._checked(evaluator, parent)

    def _checked(self, evaluator: Evaluator, commit: str) -> Measurement:
        try:
            return checks.measure_base(workspace_for(self.state.paths, self.state.config, evaluator), commit)
        except SetupFailed as failure:
            return Measurement(setup=failure.result)

    def _first_to_need_it(self, evaluator: Evaluator, around: Sequence[tuple[Measurement, Measurement]]) -> str:
        """By bisection over the later wins, each with the dropped work taken out."""
        git, held, later = self.state.paths.git, self.record.held, self._later

        def needs_it(win: Win) -> bool:
            base = win.verdict.commit
            tree, conflicts = self._taken_out_of(base, [one for one in held[: held.index(win)] if one in self._going])
            if conflicts or (before := self._checked(evaluator, base)).setup:
                return True
            commit = git.recommit(base, tree, base)
            return self._run_gates(evaluator, commit, base, _excusing(before, around)) is not None

        first = bisect_left(later, True, key=needs_it)
        return _named(later[first : first + 1]) or "a commit of yours"


@dataclass
class _Accept(_Change):
    request: AcceptRequest

    @property
    def rounds(self) -> list[int]:
        return [self.request.round]

    @property
    def summary(self) -> str:
        return found[0].summary if (found := self.record.left_out(self.request.round)) else ""

    def commit(self) -> str:
        state, git, number = self.state, self.state.paths.git, self.request.round
        if not (found := self.record.left_out(number)):
            raise CannotOverrule(f"Round {number} is not one that lost or was dropped.")
        task, work, base = found[0].task, found[1].commit, self.record.champion
        with state.lock:
            done = state.tasks.done.get(task.key) if task and state.tasks else None
        if done:
            raise CannotOverrule(f"Round {done.round} has done the task {done.id} since.", "Drop that first.")
        tree, conflicts = self._replay(f"{work}^", work, old := git("rev-parse", f"{base}^{{tree}}"))
        if conflicts:
            since = set(git("rev-list", base, f"^{work}", "--").split())
            later = self._touching(conflicts, [win for win in self.record.held if win.verdict.commit in since])
            raise CannotOverrule(
                f"It conflicts with {later or 'the champion'} in {some(conflicts)}.",
                f"Drop that first, or ask a builder for it with `relay note`. Its commit is {work[:12]}.",
            )
        if task and state.tasks:
            tree = TickedTrees(git, state.tasks).ticked(tree, base, task.key)
        elif tree == old:
            raise CannotOverrule("The champion has the same change already.")
        is_on_top = git.resolve(f"{work}^", f"{work}^{{tree}}") == [base, tree]
        return work if is_on_top else git.recommit(work, tree, base)

    def gate(self, evaluator: Evaluator, commit: str) -> None:
        """The user's word covers what the round lost for, and not what merging it has broken."""
        found, base = self.record.left_out(self.request.round), self.record.champion
        assert found
        loss = self._run_gates(evaluator, commit, base, self._champions_measurement(evaluator))
        if not (loss := loss or self._undone_task(evaluator, commit)):
            return
        if found[1].against != base and loss.reason != found[1].reason:
            remedy = "Ask a builder for it with `relay note`, or merge it yourself and run `relay amend --adopt HEAD`."
            raise CannotOverrule(f"On top of the later work, {loss.reason}.", remedy, loss.detail)
        self.warnings.append(f"{loss.reason}. What the champion fails holds no later round back")

    def recorded(self) -> dict[str, object]:
        found = self.record.left_out(self.request.round)
        assert found
        one: Submission = found[0]
        return {"round": one.round, "accepted": one if one.task or one.rework else None}


def _named(wins: Sequence[Win]) -> str:
    return some([win.name for win in wins])


def _excusing(base: Measurement, around: Sequence[tuple[Measurement, Measurement]]) -> Measurement:
    """The base's results, without the passes that are owed to rounds measured with and without their work."""
    for having, lacking in around:
        if not (having.setup or lacking.setup):
            visible = list(map(_excused, base.checks, having.checks, lacking.checks))
            sealed = list(map(_excused, base.sealed, having.sealed, lacking.sealed))
            base = base.model_copy(update={"checks": visible, "sealed": sealed})
    return base


def _excused(base: CheckResult, having: CheckResult, lacking: CheckResult) -> CheckResult:
    owed = {name for name, result in having.tests.items() if lacking.tests.get(name) not in (result, "pass")}
    tests = {name: result for name, result in base.tests.items() if name not in owed}
    return base.model_copy(update={"tests": tests, "result": base.result if lacking.result == "pass" else "fail"})
