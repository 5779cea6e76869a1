"""What a run says as it starts and as it ends."""

import shlex

from relay.supervisor.budget import brake
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.deliver.delivery import Delivery
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.resume import how_to_go_on
from relay.supervisor.text import counted, dollars, duration, tokens


def fit(state: RunState, line: SessionLine, cost: Cost) -> list[str]:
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


def closing(state: RunState, stop: Stop, delivery: Delivery | None) -> list[str]:
    history, spend = state.history, state.account.spend
    if stop.code == Exit.PAUSED:
        lines = ["Paused. Nothing is left running, and the same command resumes the run."]
    else:
        lines = [f"Stopped: {stop.reason}."]
    if not history.start:
        return lines
    champion = delivery.champion if delivery else history.champion
    score = "" if champion.score is None else f", score {champion.score:.10g}"
    basis = "" if spend.usd_basis == "reported" else f" ({spend.usd_basis})"
    cost = "" if spend.usd is None else f", {dollars(spend.usd)}{basis}"
    lines += [
        f"Champion: round {champion.round}, commit {champion.commit[:12]}{score}.",
        f"Spent: {counted(history.rounds, 'round')}, {counted(state.account.totals.sessions, 'session')}, "
        f"{tokens(spend.tokens)} tokens{cost}, {duration(spend.hours * 3600)}.",
    ]
    if history.pending:
        lines.append(f"Round {history.pending.round} is not judged yet; the next start does that first.")
    workflow = views.workflow(state.paths)
    if stop.code not in (Exit.OK, Exit.PAUSED) and workflow.status().caps:
        lines.append(f"To keep this start's caps, resume with `{workflow.resume_command()}`.")
    if delivery:
        lines += _next_steps(history.start.commit, history.start.branch, delivery)
    elif stop is stops.ONCE:
        shown = f"`relay show {history.rounds}` shows the round"
        lines.append(f"Your tree is untouched. {shown}, and {how_to_go_on(state)}.")
    elif stop.code == Exit.OK and champion.commit == history.start.commit:
        lines.append("No round beat round 0, so your tree is untouched. gauntlet/workbench.md says why each lost.")
    return lines


def _next_steps(start: str, home_branch: str | None, delivery: Delivery) -> list[str]:
    commit = delivery.champion.commit[:12]
    if delivery.branch:
        lines = [f"The champion is checked out on the branch {delivery.branch}."]
        back = f"git switch {shlex.quote(home_branch)} && " if home_branch else ""
    else:
        lines, back = [f"The champion is not checked out: {delivery.obstacle}."], ""
    if delivery.command:
        lines.append(f"  Check out: {delivery.command}")
    lines.append(f"  Review:    git log -p {start[:12]}..{commit}")
    if delivery.branch or delivery.command:
        lines.append(f"  Merge:     {back}git merge {delivery.branch or commit}")
    return lines
