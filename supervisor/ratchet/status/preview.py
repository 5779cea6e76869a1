"""`relay run --dry-run`: the next spawn, exactly, with nothing started and nothing written."""

import shlex

from relay.supervisor.config.models import Config
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.builder.prompt import planned_spec
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.remote import launcher
from relay.supervisor.workflow.preview import describe_spawn


def preview(state: RunState, brief: str | None = None) -> str:
    """`brief` stands in for one that is not written yet."""
    account, spec = state.account, planned_spec(state, brief)
    notes = _executors(state.config)
    if not (brief or bar.Bar.read(state.paths).brief):
        notes.append("A real run would refuse to start: gauntlet/brief.md states no goal.")
    obstacle = state.history.start and stops.due(state)
    if reason := obstacle.reason if obstacle else account.brake(*stops.roles_of_a_round(state.config)):
        notes.append(f"A real run would stop before this session: {reason}.")
    return describe_spawn(spec, state.config, account, state.cap_flags.describe(account.caps), notes)


def _executors(config: Config) -> list[str]:
    notes = []
    if config.executor.is_remote:
        notes.append(f"The session starts through: {shlex.join(launcher.argv(config.executor, 'relay-ID'))}")
        notes.append("It gets that machine's paths and variables in place of those above, and harness.env.")
    if config.judge_executor.is_remote:
        notes.append(f"Its round is judged through: {shlex.join(launcher.argv(config.judge_executor, 'relay-ID'))}")
    return notes
