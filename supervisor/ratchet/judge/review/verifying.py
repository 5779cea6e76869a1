"""Running a Verify command as often as it takes to believe its result, by the rules that hold for a check."""

from relay.supervisor.evaluate.flakes import ChallengerRuns, ChampionRuns
from relay.supervisor.evaluate.requests import CloneName
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.evidence import NeedVerify, Verified
from relay.supervisor.ratchet.judge.evidence_runner import EvidenceRunner


def verify(runner: EvidenceRunner, need: NeedVerify, commit: str, champion: str) -> Verified:
    """The champion runs it only when that can change the verdict."""

    def afresh(side: str, clone: CloneName) -> CheckResult:
        runner.begin_again(clone)
        return runner.verify(side, clone, need.command)

    so_far = [runner.verify(commit, "one", need.command)]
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
    runner.warnings += Measurement(checks=[before.result(), after.result()]).warnings
    return verified
