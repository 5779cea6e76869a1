"""A round that answers `relay rework` wins when a reviewer finds the request met, whatever the run's own mode."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedReview
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.judge.modes.tasks import earlier_tasks, results_for_the_reviewer
from relay.supervisor.ratchet.record.sessions import REVIEWER


class ReworkMode(Mode):
    roles = (REVIEWER,)
    reviews_missing_tests = True

    def step(self, evidence: Evidence) -> Decision | Need:
        assert evidence.task
        if step := earlier_tasks(evidence.task):
            return step
        old, new = evidence.champion.score, evidence.challenger.score
        moved, is_worse = "", False
        if old and new and old.value is not None:
            if new.value is None:
                return Decision(False, f"the metric {new.problem}", new.output)
            moved = f"went from {old.value:.6g} to {new.value:.6g}"
            is_worse = new.value > old.value if evidence.config.judge.better == "lower" else new.value < old.value
        if not evidence.review:
            scores = [f"The score {moved}, and {evidence.config.judge.better} is better."] if moved else []
            return NeedReview((*results_for_the_reviewer(evidence.task, evidence.challenger), *scores))
        if not evidence.review.done:
            why = evidence.review.gap.removesuffix(".") or "no gap was named"
            return Decision(False, f"the reviewer found the request not met: {why}", score=new)
        warnings = (f"with this rework the score {moved}, which is worse",) if is_worse else ()
        return Decision(True, "the reviewer found the request met", score=new, warnings=warnings)

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        proofs = "It loses if it breaks the Verify command of a task that is done. " if config.tasks else ""
        score = (
            " It need not improve the score, but give up no more of it than you must." if config.judge.command else ""
        )
        return (
            f"{proofs}It wins if a reviewer, who reads your diff, finds the user's request met. The reviewer is shown "
            f"every test that you change, delete or skip.{score}"
        )

    def tell_user(self, config: Config) -> list[str]:
        return []
