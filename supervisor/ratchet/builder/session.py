"""A builder's session as the engine is asked for it: its prompt and its variables."""

import time
from dataclasses import replace

from relay.supervisor.ratchet.builder.order import Order
from relay.supervisor.ratchet.builder.prompt import builder_prompt
from relay.supervisor.ratchet.builder.rules import spec_in
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.spec import SessionSpec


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
    prompt = builder_prompt(state, order, asked, time.time())
    return replace(spec_in(paths, state.config, clone, order.harness, prompt, env), deadline=order.deadline)
