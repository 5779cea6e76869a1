"""What a run says as it starts and as it ends."""

from collections.abc import Iterable
from contextlib import suppress

from relay.supervisor.budget import brake
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.backlog import Backlog, tasks_view
from relay.supervisor.ratchet.deliver.delivery import Delivery, warnings
from relay.supervisor.ratchet.deliver.upstream import review_base, upstream
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Baseline, Champion
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.resume import how_to_go_on, how_to_resume
from relay.supervisor.report import wording
from relay.supervisor.report.tasks import describe, tally
from relay.supervisor.store.clone import hazards
from relay.supervisor.store.git import GitError
from relay.supervisor.text import counted, dollars, duration, one_line, some, tokens

_BLOCKED_SHOWN = 20


def after_once(state: RunState, line: SessionLine, cost: Cost) -> list[str]:
    """What `--once` found out. `cost` is that of the session and its judging."""
    caps, max_turns = state.account.caps, state.config.harness.max_turns
    turns = "hit the turn cap; raise harness.max_turns" if line.hit_max_turns else "fitted the turn cap"
    late = line.killed == "deadline"
    deadline = "missed the deadline; raise session.deadline_seconds" if late else "fitted the deadline"
    lines = [
        f"The session used {line.turns} of {max_turns} turns: it {turns}.",
        f"It took {duration(line.wall_ms / 1000)} of {duration(line.deadline_ms / 1000)}: it {deadline}.",
    ]
    if not line.worked:
        return [*lines, f"It submitted no round, so it says little about cost. `relay logs {line.session}` shows why."]
    limits = [brake.affordable(caps, state.account.spent, cost)]
    limits.append(caps.rounds and max(0, caps.rounds - state.history.rounds))
    more = min((limit for limit in limits if limit is not None), default=None)
    allowed = "set no limit on further rounds" if more is None else f"allow about {counted(more, 'more round')}"
    return [*lines, f"At {tokens(cost.tokens)} tokens a round, the caps {allowed}."]


def at_the_end(state: RunState, stop: Stop, delivery: Delivery | None) -> list[str]:
    history, spend = state.history, state.account.spend
    if stop.code == Exit.PAUSED:
        lines = ["Paused. Nothing is left running, and the same command resumes the run."]
    else:
        lines = [f"Stopped: {stop.reason}."]
    if not history.start:
        return lines
    champion = delivery.champion if delivery else history.champion
    name = history.champion_name if champion == history.champion else f"round {champion.round}"
    score = "" if champion.score is None else f", score {champion.score:.10g}"
    basis = "" if spend.usd_basis == "reported" else f" ({spend.usd_basis})"
    cost = "" if spend.usd is None else f", {dollars(spend.usd)}{basis}"
    lines += [
        f"Champion: {name}, commit {champion.commit[:12]}{score}.",
        f"Spent: {counted(history.rounds, 'round')}, {counted(state.account.totals.sessions, 'session')}, "
        f"{tokens(spend.tokens)} tokens{cost}, {duration(spend.hours * 3600)}.",
    ]
    for builder, won, spent in map(wording.builder_row, views.builder_views(state)):
        lines.append(f"  {one_line(builder, 80)}: won {won}; {spent}.")
    lines += [*_detected(state), *_tasks(state), *_unfinished(history, is_backlog=bool(state.tasks))]
    if remarks := history.remarks.shown():
        lines += [f"{wording.FOR_THE_USER}:", *(f"  {one_line(f'{label}: {said}', 800)}" for label, said in remarks)]
    with suppress(GitError):  # After a fault, the commits may be gone.
        lines += _for_the_review(state, champion.commit)
    if delivery:
        lines += _next_steps(state, delivery)
    elif stop is stops.ONCE:
        last = history.recent[-1][0].round if history.recent else None
        shown = f"`relay show {last}` shows the round" if last else "No round is judged yet"
        lines.append(f"Your tree is untouched. {shown}, and {how_to_go_on(state)}.")
    elif stop.code == Exit.OK and champion.commit == history.start.commit:
        lines.append("No round beat round 0, so your tree is untouched. gauntlet/workbench.md says why each lost.")
    return lines


def synced(state: RunState, line: Baseline, before: Champion, delivery: Delivery | None) -> list[str]:
    lines = [f"Synced: {line.summary}. The champion is commit {state.history.champion.commit[:12]}."]
    if line.score is not None and before.score is not None:
        lines.append(f"Its score is {line.score:.10g}, and was {before.score:.10g}.")
    if line.total or before.total:
        now, then = (f"{one.passed or 0} of {one.total or 0}" for one in (line, before))
        lines.append(f"It passes {now} checks and tests, and passed {then}.")
    if _failing(line) > _failing(before) or (before.total and not line.total):
        lines.append(
            "Warning: more fails than before the merge, and what the champion fails holds no round back. "
            f"`relay amend --adopt {before.commit[:12]}` undoes the merge."
        )
    return [*lines, *between_runs(state, delivery)]


def between_runs(state: RunState, delivery: Delivery | None) -> list[str]:
    """Where the champion is after a command of the user's has changed it."""
    git, champion = state.paths.git, state.history.champion.commit
    base = review_base(git, state.history, champion)
    lines = [f"Warning: {one}." for one in warnings(git, state.config, base, champion)]
    if delivery and delivery.obstacle and delivery.check_out and not delivery.branch:
        lines.append(f"Your tree is not updated: {delivery.obstacle}. `{delivery.check_out}` does it.")
    elif delivery and delivery.branch:
        lines.append(f"It is on the branch {delivery.branch}.")
    elif delivery and delivery.in_the_way:
        lines.append(f"Your tree is not updated: {delivery.obstacle}.")
    return [*lines, f"From there, {how_to_go_on(state)}."]


def _unfinished(history: History, *, is_backlog: bool) -> list[str]:
    """Work that is paid for, and that no verdict has settled."""
    lines = []
    if history.waiting:
        lines.append(f"{_rounds_are(history.waiting)} not judged yet; the next start does that first.")
    if reworks := history.open_reworks:
        lines.append(f"{_rounds_are({one.round for one in reworks})} still to be reworked; the next builder does that.")
    if history.to_overrule:
        lines.append("A drop or an accept of yours still waits; the next start does that first.")
    if history.conflicts and not is_backlog:  # There the task stays open, which the tally shows.
        lines.append(f"{_rounds_are(history.conflicts)} kept with conflicts, which the next builders get to resolve.")
    return lines


def _rounds_are(numbers: Iterable[int]) -> str:
    *others, last = sorted(numbers)
    return f"Rounds {', '.join(map(str, others))} and {last} are" if others else f"Round {last} is"


def _failing(measured: Baseline | Champion) -> int:
    return (measured.total or 0) - (measured.passed or 0)


def _for_the_review(state: RunState, champion: str) -> list[str]:
    git, history = state.paths.git, state.history
    base = review_base(git, history, champion)
    found = [*hazards.between(git, base, champion), *warnings(git, state.config, base, champion)]
    lines = [f"Warning: {one}." for one in found]
    if moved := upstream(git, history):
        lines.append(f"Your branch {wording.upstream(moved)}")
    return lines


def _tasks(state: RunState) -> list[str]:
    try:
        view = tasks_view(state.tasks) if state.tasks else None
    except RelayError:
        view = None
    if not view:
        return []
    lines, blocked = [f"Tasks: {tally(view)}."], view.having("blocked")
    assert state.tasks
    reopened = {task.id for key in state.tasks.reopened if (task := state.tasks.task_list.by_key.get(key))}
    lines += [f"  Reopened:  {describe(task)}" for task in view.having("todo") if task.id in reopened]
    lines += [f"  Parked:    {describe(task)}" for task in view.having("parked")]
    lines += [f"  Blocked:   {describe(task)}" for task in blocked[:_BLOCKED_SHOWN]]
    if blocked[_BLOCKED_SHOWN:]:
        lines.append(f"  And {len(blocked) - _BLOCKED_SHOWN} more blocked, which `relay tasks` lists.")
    if view.counts["parked"]:
        lines.append(f'`relay tasks retry ID --note "your advice"` unparks one, and {how_to_resume(state)}.')
    return [*lines, *_the_whole(state.tasks)]


def _the_whole(backlog: Backlog) -> list[str]:
    acceptance = backlog.acceptance
    lines = [f"Acceptance: {acceptance.finding}."]
    if acceptance.most_passes and not (acceptance.is_satisfied or acceptance.wants_a_pass):
        lines.append("  For another pass, raise judge.acceptance in relay.json and run again.")
    return lines + [f"  The tester notes: {note}" for report in acceptance.reports[-1:] for note in report.notes]


def _detected(state: RunState) -> list[str]:
    if not (state.config.detect and (found := state.history.detection)):
        return []
    commands = [found.setup, *(check.command for check in found.checks.values())]
    return [f"Detected and run on each round: {one_line(command, 600)}" for command in commands if command]


def _next_steps(state: RunState, delivery: Delivery) -> list[str]:
    git, commit = state.paths.git, delivery.champion.commit
    if delivery.obstacle:
        place = f" It is on the branch {delivery.branch}." if delivery.branch else ""
        lines = [f"The champion is not checked out: {delivery.obstacle}.{place}"]
    else:
        lines = [f"The champion is checked out on the branch {delivery.branch}."]
    if delivery.in_the_way:
        lines.append(
            f"Changing branches or merging would destroy {some(delivery.in_the_way, 10)}, of which git has no copy. "
            "Move that out of the repository first."
        )
    steps = {
        "Check out": delivery.check_out,
        "Review": f"git log -p {review_base(git, state.history, commit)[:12]}..{commit[:12]}",
        "Merge": delivery.merge,
        "Propose": "relay pr" if delivery.branch and git("remote") else "",
    }
    return [*lines, *(f"  {name + ':':<11}{command}" for name, command in steps.items() if command)]
