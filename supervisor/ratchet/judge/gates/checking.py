"""Running the checks, and the sealed checks, as often as it takes to believe their results.

A check may rely on those before it, and must not profit from what its own last run left. So each rerun starts from a
clean clone and from the first check.
"""

from collections.abc import Sequence

from relay.supervisor.evaluate.flakes import ChallengerRuns, ChampionRuns, Runs
from relay.supervisor.evaluate.requests import CheckRequest, CloneName, SealedRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.ratchet.judge.evidence_runner import EvidenceRunner
from relay.supervisor.ratchet.judge.gates import losses

Suite = Sequence[CheckRequest | SealedRequest]


def on_champion(runner: EvidenceRunner, suite: Suite, commit: str) -> list[CheckResult]:
    every = [ChampionRuns() for _ in suite]
    while count := _due(every):
        runner.begin_again("one")
        for request, runs in zip(suite[:count], every, strict=False):
            result = runner.check(commit, "one", request)
            if runs.wants_another:
                runs.add(result)
    return [runs.result() for runs in every]


def on_challenger(
    runner: EvidenceRunner,
    suite: Suite,
    commit: str,
    champion: str,
    old: Sequence[CheckResult],
    *,
    counts_passes: bool,
    lets_tests_go: bool = False,
) -> list[tuple[CheckResult, CheckResult]]:
    """The champion's result and the challenger's, for each check up to the first certain loss."""
    every = [ChallengerRuns(result, counts_passes=counts_passes) for result in old]
    while count := _due(every):
        runner.begin_again("one")
        for number, runs in enumerate(every[:count]):
            result = runner.check(commit, "one", suite[number])
            if lets_tests_go and not (result.report_problem or result.faults):
                gone = dict.fromkeys(result.after(runs.champion).vanished)
                kept = {name: outcome for name, outcome in runs.champion.tests.items() if name not in gone}
                runs.champion = runs.champion.model_copy(update={"tests": kept})
                runner.missing_tests += gone
            runs.add(result)
            while runs.wants_the_champions:
                runs.add_the_champions(_last_of(runner, suite[: number + 1], champion, "two"))
            if losses.regression(runs.champion, runs.result()):
                if runs.wants_another:
                    break  # Settle this one before the others cost any time.
                return [(one.champion, one.result()) for one in every[: number + 1]]
    return [(runs.champion, runs.result()) for runs in every]


def _due(every: Sequence[Runs]) -> int:
    """How many checks must run to reach the last that wants another run."""
    return max((number for number, runs in enumerate(every, 1) if runs.wants_another), default=0)


def _last_of(runner: EvidenceRunner, suite: Suite, commit: str, clone: CloneName) -> CheckResult:
    runner.begin_again(clone)
    return [runner.check(commit, clone, request) for request in suite][-1]
