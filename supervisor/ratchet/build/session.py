"""A builder's session as the engine is asked for it: its prompt, its variables and its rules."""

import time
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.ratchet.build.order import Order
from relay.supervisor.ratchet.build.outbox import Outbox
from relay.supervisor.ratchet.build.prompt import builder_prompt
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.session.hooking import GateRules, Rules
from relay.supervisor.session.spec import SessionSpec

_SUBMIT = 'relay round submit --summary "what changed" --handover "notes for the next session"'


def rules(paths: RunPaths, config: Config, clone: Path) -> Rules:
    outbox = Outbox(clone)
    remedy = f'Run `{_SUBMIT}`, or `relay round submit --no-change --summary "the reason"`.'
    markers = [(outbox.marker, f"A submission is half-written. Run `{_SUBMIT}` again to complete it.")]
    return Rules(
        deny_read=[paths.sealed, paths.engine.private, paths.judging],
        deny_write=[paths.root, paths.git.common_directory, paths.judging, paths.board, paths.slots],
        protect=[*config.protect, "relay.json", "gauntlet/"],
        readable=[paths.board],
        gate=GateRules(outbox.submissions, remedy, markers),
    )


def session_spec(state: RunState, order: Order, brief: str | None = None) -> SessionSpec:
    """Nothing is written. `brief` stands in for one that is not written yet."""
    paths = state.paths
    asked, clone = bar.Bar(brief, "") if brief else bar.Bar.read(paths), paths.slot_clone(order.slot or 0)
    env = {
        "RELAY_SESSION": str(order.session),
        "RELAY_ROUND": str(order.round),
        "RELAY_ROOT": str(paths.root),
        "RELAY_WORKTREE": str(clone),
    }
    if order.task:
        env["RELAY_TASK"] = order.task.given.id
    return SessionSpec(
        role=BUILDER,
        prompt=builder_prompt(state, order, asked, time.time()),
        cwd=clone,
        directory=state.config.directory,
        harness=order.harness,
        env=env,
        rules=rules(paths, state.config, clone),
        writable=[clone / ".git", clone] if state.config.directory else [clone / ".git"],
    )
