"""Running a Verify command as often as it takes to believe its result, by the rules that hold for a check."""

from collections.abc import Collection

from relay.supervisor.evaluate.requests import CloneName
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.gates.edited_tests import read_changes
from relay.supervisor.gates.flakes import ChallengerRuns, ChampionRuns
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.judge.evidence import NeedVerify, TaskEvidence, Verified
from relay.supervisor.ratchet.judge.judging import MergedRound
from relay.supervisor.ratchet.record.lines import GivenTask
from relay.supervisor.store.git import Git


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
    gates = tracker.gates() if tracker else {}
    gates |= {one.task.verify: one.task.id for one in merged.ahead if one.task and one.task.verify}
    changes = read_changes(git, champion, challenger.commit, [task.verify, *gates], tracker.name if tracker else "")
    missing = [f"the test {name} is gone, renamed or skipped" for name in missing_tests]
    return TaskEvidence(task, gates, changes.is_empty, [*missing, *changes.doubts])
