"""Running the Verify command of every finished task on the champion. A round reruns only some of them."""

from collections.abc import Callable, Mapping

from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates import run_gates
from relay.supervisor.gates.base import Candidate
from relay.supervisor.gates.flakes import ChampionRuns
from relay.supervisor.ratchet.backlog import Backlog, TickedTrees
from relay.supervisor.ratchet.judge import baseline
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.ratchet.record.lines import UndoneTask, Verification
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.tasks import DoneTask
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.git import AS_RELAY
from relay.supervisor.store.signing import signed
from relay.supervisor.text import one_line, plain, timestamp

_OUTPUTS_KEPT = 50


def verify_all(state: RunState, tasks: Backlog, evaluator: Evaluator, recheck: Callable[[], None]) -> Verification:
    """Write into the ledger which tasks are undone, and make the champion's ticks agree. No round may be in judging."""
    champion, claims, digest = state.history.champion, tasks.claims(), tasks.digest_of_claims()
    # The user may have accepted a task although its command fails, and their word stands.
    claims = {key: claim for key, claim in claims.items() if claim[0].proof != "user"}
    try:
        undone = evaluator.on_one_machine(lambda: _undone(state, evaluator, claims))
    except SetupFailed as failure:
        problem = f"the Verify commands could not run, because setup {failure.result.ending} on the champion"
        raise Stop(f"{problem}. Mend that, then run again", Exit.HARNESS) from None
    commit, tree = _with_true_ticks(state, tasks, evaluator, undone)
    line = Verification(
        at=timestamp(),
        round=champion.round,
        commit=commit,
        tree=tree,
        against=champion.commit,
        claims=digest,
        undone=undone,
    )
    recheck()
    state.ledger.append(line)
    return line


def _undone(state: RunState, evaluator: Evaluator, claims: Mapping[str, tuple[DoneTask, str]]) -> list[UndoneTask]:
    workspace, champion = workspace_for(state.paths, state.config, evaluator), state.history.champion.commit
    commands = dict.fromkeys(command for _, command in claims.values())
    runs = {command: _settled(workspace, champion, command) for command in commands}
    undone: list[UndoneTask] = []
    for key, (done, command) in claims.items():
        if (run := runs[command]).result == "pass":
            continue
        reason = f"`{one_line(command, 120)}` {run.ending} on the champion"
        # No builder can mend a database that is down.
        is_outside = command == done.verify and not _passes_on(workspace, done.commit, command)
        if is_outside:
            reason += ", and now also on the commit where it passed, so look for the cause outside the repository"
        detail = plain(run.output[-1500:]) if len(undone) < _OUTPUTS_KEPT else ""
        undone.append(UndoneTask(key=key, round=done.round, reason=reason, detail=detail, needs_user=is_outside))
    return undone


def _settled(workspace: Workspace, commit: str, command: str) -> CheckResult:
    """A failure must be shown again, on a clean clone."""
    runs = ChampionRuns()
    runs.add(workspace.verify(commit, "one", command))
    while runs.wants_another:
        workspace.begin_again("one")
        runs.add(workspace.verify(commit, "one", command))
    return runs.result()


def _passes_on(workspace: Workspace, commit: str, command: str) -> bool:
    try:
        return _settled(workspace, commit, command).result == "pass"
    except SetupFailed:
        return True  # Nothing shows that the code is blameless.


def _with_true_ticks(
    state: RunState, tasks: Backlog, evaluator: Evaluator, undone: list[UndoneTask]
) -> tuple[str, str]:
    """The champion's commit and tree, or those of one more commit that changes only ticks and passes the gates."""
    paths, champion, trees = state.paths, state.history.champion, TickedTrees(state.paths.git, tasks)
    failing, reopened = {one.key for one in undone}, tasks.reopened
    gone = reopened.keys() & state.history.tasks.gone.keys()
    tree = trees.unticked(champion.tree, failing | gone) if failing or gone else champion.tree
    for key in reopened.keys() - gone - failing:
        tree = trees.ticked(tree, tree, key)
    if tree == champion.tree:
        return champion.commit, tree
    identity = None if paths.git.attempt("var", "GIT_COMMITTER_IDENT") else AS_RELAY
    message = f"Correct the ticks in {tasks.name}\n".encode()
    commit = signed(paths.git, paths.git("commit-tree", tree, "-p", champion.commit, stdin=message, env=identity))
    before = baseline.champions_measurement(state, evaluator)

    def loses() -> bool:
        workspace = workspace_for(paths, state.config, evaluator)
        candidate = Candidate(
            paths.git,
            state.config,
            workspace,
            commit,
            champion.commit,
            before,
            task_list=tasks.name,
            original=state.history.original,
        )
        return bool(run_gates(candidate).loss)

    if evaluator.on_one_machine(loses):
        return champion.commit, champion.tree
    Measurements(paths, state.config).write(commit, before)
    return commit, tree
