"""Running a Verify command as often as it takes to believe its result, by the rules that hold for a check."""

from collections.abc import Collection, Sequence

from relay.supervisor.evaluate.requests import CloneName
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.gates.edited_tests import demands_a_failure, read_changes, written_proof
from relay.supervisor.gates.flakes import ChallengerRuns, ChampionRuns
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.judge.evidence import NeedVerify, TaskEvidence, Verified
from relay.supervisor.ratchet.judge.judging import MergedRound
from relay.supervisor.ratchet.record.lines import GivenTask
from relay.supervisor.store.git import Git

MOST_RERUN = 16
"""Of the finished tasks, in one round. The rest wait for the full pass."""
_MOST_RELATED, _LATEST, _IN_ROTATION = 8, 4, 4
_COMMITS_SEARCHED, _PATHS_SEARCHED = 1000, 200


def verify(workspace: Workspace, need: NeedVerify, commit: str, champion: str) -> Verified:
    """The champion runs it only when that can change the verdict."""

    def afresh(side: str, clone: CloneName) -> CheckResult:
        workspace.begin_again(clone)
        return workspace.verify(side, clone, need.command)

    so_far = [workspace.verify(commit, "one", need.command)]
    if so_far[0].result == "pass" and not need.is_proof:
        return Verified(so_far[0])
    if so_far[0].result != "pass" and need.is_proof:
        so_far.append(afresh(commit, "one"))
        if so_far[1].result != "pass":
            return Verified(so_far[1])

    before = ChampionRuns()
    while before.wants_another:
        before.add(afresh(champion, "two"))
    after = ChallengerRuns(before.result(), counts_passes=need.is_proof)
    for run in so_far:
        after.add(run)
    while after.wants_another:
        after.add(afresh(commit, "one"))
    # An unsteady champion excuses an earlier task's command. The round's own must hold by itself.
    while after.wants_the_champions and not need.is_proof:
        after.add_the_champions(afresh(champion, "two"))

    verified = Verified(after.result(), before.result())
    workspace.warnings += Measurement(checks=[before.result(), after.result()]).warnings
    return verified


def task_evidence(
    git: Git, tracker: Backlog | None, merged: MergedRound, missing_tests: Collection[str]
) -> TaskEvidence | None:
    challenger, champion = merged.submission, merged.base.commit
    # A rework is held to the earlier proofs as a task with no proof of its own would be.
    task = GivenTask(id="", key="", title="", text=challenger.rework.text) if challenger.rework else challenger.task
    if not task:
        return None
    name, every = (tracker.name, tracker.gates()) if tracker else ("", {})
    if tracker and (listed := tracker.task_list.by_key.get(task.key)):
        task = task.model_copy(update={"verify": listed.verify})  # The user may have tightened it meanwhile.
    gates = _earlier_commands(git, tracker, merged) if tracker else {}
    changes = read_changes(git, champion, challenger.commit, {task.verify, *gates, *every}, name)
    missing = [f"the test {test} is gone, renamed or skipped" for test in missing_tests]
    written = written_proof(git, champion, challenger.commit, task.verify) if task.verify else []
    own_proof = [path for path in written if path != name]
    return TaskEvidence(task, gates, changes.is_empty, [*missing, *changes.doubts], own_proof=own_proof)


def _earlier_commands(git: Git, tracker: Backlog, merged: MergedRound) -> dict[str, str]:
    """Those that this round reruns, each with its task's id."""
    challenger, reopened = merged.submission, tracker.reopened
    queued = (one.task for one in merged.ahead if one.task and one.task.verify)
    ahead = {task.verify: task.id for task in queued if not demands_a_failure(task.title, task.verify)}
    held = [claim for key, claim in tracker.claims().items() if key not in reopened]
    related = [done.commit for done, _ in held if challenger.rework and done.round == challenger.rework.round]
    if len(held) > MOST_RERUN:
        related += _sharing_files(git, merged.base.commit, challenger.commit, tracker.name)
    by_commit = {done.commit: (command, done.id) for done, command in held}
    chosen = to_rerun(list(by_commit), related, challenger.round, len(ahead))
    return dict(by_commit[commit] for commit in chosen) | ahead


def to_rerun(done: Sequence[str], related: Sequence[str], turn: int, ahead: int = 0) -> list[str]:
    """Of the commits of the finished tasks, oldest first, those whose commands a round reruns.

    They are the latest, those that changed the same files, and a few more in rotation. The rounds ahead in the queue
    are all rerun, and take the place of the latest and the rotation.
    """
    if len(done) <= MOST_RERUN:
        return list(done)
    known, start = set(done), turn * _IN_ROTATION % len(done)
    sharing = [commit for commit in related if commit in known][:_MOST_RELATED]
    chosen = dict.fromkeys([*sharing, *reversed(done[-_LATEST:]), *done[start:], *done[:start]])
    return list(chosen)[: max(MOST_RERUN - ahead, len(sharing))]


def _sharing_files(git: Git, base: str, commit: str, task_list: str) -> list[str]:
    """The latest commits that touched a file which this one changes."""
    changed = [f":(literal){path}" for path in git.changed_paths(base, commit) if path != task_list]
    # Git would walk all of a long history for a file that is new.
    oldest = git.attempt("rev-parse", "--verify", "--quiet", f"{base}~{_COMMITS_SEARCHED}")
    since = [f"^{oldest}"] if oldest else []
    return git("rev-list", base, *since, "--", *changed[:_PATHS_SEARCHED]).split() if changed else []
