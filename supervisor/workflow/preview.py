"""`--dry-run`: the next spawn, exactly, with nothing started and nothing written."""

import os
import shlex
from collections.abc import Mapping, Sequence

from relay.supervisor.budget.account import Account
from relay.supervisor.config.models import Config
from relay.supervisor.process.sandbox import variables
from relay.supervisor.report import wording
from relay.supervisor.session import launch
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.text import HIDDEN, duration, plain, redact

NOTHING_STARTS = "Dry run: nothing is started or written."


def describe_spawn(spec: SessionSpec, config: Config, account: Account, caps: str, notes: Sequence[str]) -> str:
    """`notes` stand just above the prompt."""
    sandbox = sandbox_for(config, account.paths.root)
    plan = launch.plan(spec, spec.harness, account.usd_left, sandbox)
    env = variables.confined(plan.env, sandbox, plan.grant) if sandbox else plan.env
    changed = {name: value for name, value in env.items() if os.environ.get(name) != value or name in plan.launch.env}
    lines = [
        NOTHING_STARTS,
        f"Caps: {caps}.",
        f"Command:   {shlex.join(plan.launch.argv)}",
        f"Directory: {spec.cwd}",
        f"Deadline:  {duration(account.deadline(spec.role))} ({account.deadline(spec.role):g} seconds)",
        *([f"Sandbox:   {wording.sandbox(config.sandbox)}"] if sandbox else []),
        "Variables that Relay sets:",
        *(f"  {name}={_shown(name, value, spec.harness.env)}" for name, value in sorted(changed.items())),
    ]
    if dropped := sorted(os.environ.keys() - env.keys() - {"OLDPWD"}):
        lines.append(f"Variables that Relay drops: {', '.join(dropped)}")
    lines += [f"File that Relay writes: {path}" for path in plan.launch.files]
    lines += [*notes, f"Prompt ({'on stdin' if plan.launch.on_stdin else 'in a file'}):", "", plan.launch.prompt]
    return plain(redact("\n".join(lines), plan.secrets))


def _shown(name: str, value: str, configured: Mapping[str, str]) -> str:
    """Any of the user's own variables may be a secret, whatever its name."""
    return HIDDEN if name in configured or len(value) > 2000 else shlex.quote(value)
