"""A round wins when its task is shown to be done: by its Verify command, or else by a reviewer."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.gates.edited_tests import demands_a_failure
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedReview, NeedVerify, TaskEvidence
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.record.lines import TaskOutcome
from relay.supervisor.ratchet.record.sessions import REVIEWER
from relay.supervisor.text import one_line, some

_CARRY_ON = TaskOutcome(carry_on=True)


class TasksMode(Mode):
    roles = (REVIEWER,)
    reviews_missing_tests = True

    def step(self, evidence: Evidence) -> Decision | Need:
        facts = evidence.task
        if not facts:
            return Decision(False, "it was built for no task of the list")
        own = facts.given.verify
        if own and own not in facts.runs:
            return NeedVerify(own, is_proof=True)
        if step := earlier_tasks(facts):
            return step
        short = TaskOutcome() if facts.doubts else _CARRY_ON
        # A test that is marked as an expected failure does not fail the way such a command demands.
        wants_red = demands_a_failure(facts.given.title, own)
        if own and (run := facts.runs[own].challenger).result != "pass" and not wants_red:
            return Decision(False, f"its Verify fails: {_ending(run)}", run.output, task=short)
        is_in_doubt = facts.doubts or facts.own_proof or facts.is_unchanged or wants_red
        if own and _never_passed(facts.runs[own].champion) and not is_in_doubt:
            reason = f"`{one_line(own, 120)}` fails on the champion and passes now"
            return Decision(True, reason, task=TaskOutcome(proof="verify"))
        if not evidence.review:
            return NeedReview(tuple(results_for_the_reviewer(facts, evidence.challenger)))
        if evidence.review.done:
            return Decision(True, "the reviewer found it done", task=TaskOutcome(proof="review"))
        gap = evidence.review.gap
        return Decision(False, f"the reviewer found it not done: {gap or 'no gap was named'}", gap=gap, task=short)

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        return "It wins if the task is shown to be done."

    def tell_user(self, config: Config) -> list[str]:
        return [
            f"the tasks in {config.tasks}. One is done when its Verify command goes from failing to passing.",
            "Without that proof one reviewer session decides, and it counts against the caps.",
        ]


def earlier_tasks(facts: TaskEvidence) -> Decision | Need | None:
    """As with a check, a failure that the champion shares is not this round's doing."""
    for command, name in facts.gates.items():
        if not (runs := facts.runs.get(command)):
            return NeedVerify(command, is_proof=False)
        if runs.challenger.result != "pass" and runs.champion and runs.champion.result == "pass":
            return Decision(False, f"it undoes the task {name}: {_ending(runs.challenger)}", runs.challenger.output)
    return None


def _never_passed(runs: CheckResult | None) -> bool:
    return runs is not None and runs.result != "pass" and not runs.flaked


def _ending(run: CheckResult) -> str:
    return f"`{one_line(run.name, 120)}` {run.ending}"


def results_for_the_reviewer(facts: TaskEvidence, measured: Measurement) -> list[str]:
    """For the reviewer. Of sealed checks it tells nothing, since its gap goes on to a builder."""
    results = [
        f"The check `{one_line(run.name)}` passes."
        if run.result == "pass"
        else f"The check {_ending(run)}, and failed before the change too: {one_line(run.output[-400:], 400)}"
        for run in measured.checks
    ]
    own = facts.given.verify
    if demands_a_failure(facts.given.title, own):
        results.append(
            f"The task's own command `{one_line(own)}` asks for a test that fails, and "
            f"{'passes' if facts.runs[own].challenger.result == 'pass' else 'does not pass'}. "
            "A test that is marked as an expected failure meets that too."
        )
    elif own:
        if facts.own_proof:
            remark = f"But the change itself wrote or edited {some(facts.own_proof, 10)}, so check what that tests."
        elif _never_passed(facts.runs[own].champion) and not facts.is_unchanged:
            remark = "It failed before, but the tests were changed too."
        else:
            remark = "It passed before the change too, so it does not show that the task is done."
        results.append(f"The task's own command `{one_line(own)}` passes. {remark}")
    return results
