"""A builder's session as the engine is asked for it: its prompt, its variables and its rules."""

import time
from collections.abc import Mapping
from pathlib import Path

from relay.supervisor.config.models import Config, HarnessConfig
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
    }
    if order.task:
        env["RELAY_TASK"] = order.task.given.id
    return spec_in(paths, state.config, clone, order.harness, builder_prompt(state, order, asked, time.time()), env)


def spec_in(
    paths: RunPaths, config: Config, clone: Path, harness: HarnessConfig, prompt: str, env: Mapping[str, str]
) -> SessionSpec:
    """All that depends on the machine that the session runs on."""
    return SessionSpec(
        role=BUILDER,
        prompt=prompt,
        cwd=clone,
        directory=config.directory,
        harness=harness,
        env={**env, "RELAY_ROOT": str(paths.root), "RELAY_WORKTREE": str(clone)},
        rules=rules(paths, config, clone),
        writable=[clone / ".git", clone] if config.directory else [clone / ".git"],
    )
