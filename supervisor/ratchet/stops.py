"""The reasons to stop that depend on rounds. The session engine has those that depend on spend."""

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.modes.metric import reaches_target
from relay.supervisor.ratchet.record.sessions import BUILDER, REVIEWER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.text import counted

ONCE = Stop("--once: one builder session has run")


def roles_of_a_round(config: Config) -> list[str]:
    """No round starts unless it could also be judged."""
    return [BUILDER, *mode_of(config).roles, *([REVIEWER] if config.reviews_wins else [])]


def round_cap(state: RunState) -> Stop | None:
    cap, rounds = state.account.caps.rounds, state.history.rounds
    return Stop(f"the round cap is reached: {counted(rounds, 'round')} of {cap}") if cap and rounds >= cap else None


def target(state: RunState) -> Stop | None:
    """The goal is met, so further work would be wasted."""
    history, judge = state.history, state.config.judge
    champion, first = history.champion, history.bar
    if reaches_target(judge, champion.score):
        return Stop(f"the target is reached: the champion scores {champion.score:.10g}")
    if history.meets_criteria == champion.commit and champion.round in history.met_reworks:
        return Stop("the target is reached: all four judges found every criterion met, and your rework is done")
    if history.meets_criteria == champion.commit:
        return Stop("the target is reached: all four judges find that the champion meets every criterion")
    began_failing = first and (first.passed != first.total or (not first.total and state.stated_config.checks))
    if judge.stop_when_passing and began_failing and champion.total and champion.passed == champion.total:
        return Stop("the target is reached: every check passes")
    return None


def final(state: RunState, stop: Stop) -> Stop:
    """A backlog has an exit code of its own for tasks that need the user, and for a tester that is not satisfied."""
    if not state.tasks or stop.code != Exit.OK or stop is ONCE:
        return stop
    if state.tasks.needs_user():
        return Stop(stop.reason, Exit.PARKED)
    if not (state.history.start and state.config.tester_passes) or (acceptance := state.tasks.acceptance).is_satisfied:
        return stop
    if acceptance.failed_passes or state.tasks.is_finished:
        return Stop(f"{stop.reason}, but {acceptance.finding}", Exit.PARKED)
    return stop


def awaits_a_tester(state: RunState) -> bool:
    history, tasks = state.history, state.tasks
    if not (tasks and history.start) or history.waiting or history.open_reworks or history.to_overrule:
        return False
    return tasks.acceptance.wants_a_pass and tasks.is_finished


def is_on_a_plateau(state: RunState) -> bool:
    plateau = state.account.caps.rounds_without_promotion
    return bool(plateau and state.history.rounds_without_promotion >= plateau)


def due(state: RunState) -> Stop | None:
    if state.history.open_reworks:
        return round_cap(state)
    if reached := target(state) or (state.tasks and state.tasks.end_of_list()):
        return reached
    if is_on_a_plateau(state) and not round_cap(state) and not _awaits_a_resolution(state):
        streak = counted(state.history.rounds_without_promotion, "round")
        return Stop(f"a plateau: {streak} without promotion (caps.rounds_without_promotion)")
    return round_cap(state)


def _awaits_a_resolution(state: RunState) -> bool:
    """A round that did not merge has not been judged yet, and may be the one that ends the plateau."""
    conflicts = [one for one, _ in state.history.conflicts.values()]
    if not (tasks := state.tasks):
        return bool(conflicts)
    keys = {one.task.key for one in conflicts if one.task} & tasks.task_list.by_key.keys()
    return any(key not in tasks.done and tasks.attempts_left(key) for key in keys)
