"""`relay run --dry-run`: the next spawn, exactly, with nothing started and nothing written."""

import os
import shlex
from collections.abc import Mapping

from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.build.order import planned_order
from relay.supervisor.ratchet.build.session import session_spec
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.session import launch
from relay.supervisor.text import HIDDEN, duration, plain, redact


def preview(state: RunState, brief: str | None = None) -> str:
    """`brief` stands in for one that is not written yet."""
    account, spec = state.account, session_spec(state, planned_order(state), brief)
    plan = launch.plan(spec, spec.harness, account.usd_left)
    env = plan.env
    changed = {name: value for name, value in env.items() if os.environ.get(name) != value or name in plan.launch.env}
    lines = [
        "Dry run: nothing is started or written.",
        f"Caps: {account.caps.describe()}.",
        f"Command:   {shlex.join(plan.launch.argv)}",
        f"Directory: {spec.cwd}",
        f"Deadline:  {duration(account.deadline(BUILDER))} ({account.deadline(BUILDER):g} seconds)",
        "Variables that Relay sets:",
        *(f"  {name}={_shown(name, value, spec.harness.env)}" for name, value in sorted(changed.items())),
    ]
    if dropped := sorted(os.environ.keys() - env.keys() - {"OLDPWD"}):
        lines.append(f"Variables that Relay drops: {', '.join(dropped)}")
    lines += [f"File that Relay writes: {path}" for path in plan.launch.files]
    if not (brief or bar.Bar.read(state.paths).brief):
        lines.append("A real run would refuse to start: gauntlet/brief.md states no goal.")
    obstacle = state.history.start and stops.due(state)
    if reason := obstacle.reason if obstacle else account.brake(*stops.roles_of_a_round(state.config)):
        lines.append(f"A real run would stop before this session: {reason}.")
    lines += [f"Prompt ({'on stdin' if plan.launch.on_stdin else 'in a file'}):", "", plan.launch.prompt]
    return plain(redact("\n".join(lines), plan.secrets))


def _shown(name: str, value: str, configured: Mapping[str, str]) -> str:
    """Any of the user's own variables may be a secret, whatever its name."""
    return HIDDEN if name in configured or len(value) > 2000 else shlex.quote(value)
