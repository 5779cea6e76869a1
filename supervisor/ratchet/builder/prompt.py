"""The builder's prompt."""

from pathlib import Path

from relay.supervisor.ratchet.builder import handover
from relay.supervisor.ratchet.builder.order import Order
from relay.supervisor.ratchet.judge import ungated
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.templates import render
from relay.supervisor.text import duration, fenced, timestamp

_TEMPLATES = Path(__file__).with_name("templates")
_FIRST_HANDOVER = "# Handover\n\nThis is the first round. The champion is round 0: the project as the user left it.\n"


def builder_prompt(state: RunState, order: Order, asked: bar.Bar, now: float) -> str:
    config, history, paths = state.config, state.history, state.paths
    seconds = order.deadline or state.account.deadline(BUILDER)
    own = _TEMPLATES / ("task.md" if order.task else "builder.md")
    template = paths.root / config.prompt_template if config.prompt_template else own
    recorded = Measurements(paths, config).read(history.champion.commit) if history.start else None
    champion, mode = recorded.measurement if recorded else None, mode_of(config)
    prompt = render(
        template,
        session=order.session,
        started_at=timestamp(now),
        deadline=f"{timestamp(now + seconds)} ({duration(seconds)} from the start)",
        ledger_lines=max(state.ledger.follower.count, 1),
        round=order.round,
        max_turns=order.harness.max_turns,
        judge=config.judge,
        how_to_win=mode.tell_builder(config, champion),
        submit_flags=mode.submit_flags,
        checks=config.checks,
        offers_trials=config.judge_executor.is_remote,
        sealed_checks=len(bar.sealed_checks(paths.sealed)),
        protect=config.protect,
        setup=config.setup,
        directory=config.directory,
        carry=[entry.path for entry in config.carry],
        handover=handover.render(history, state.sessions, ungated.failing(champion))
        if history.start
        else _FIRST_HANDOVER,
        builders=config.parallel if order.slot else 1,
        conflict=history.conflicts.get(order.resolves or 0),
        notes=list(order.notes.values()),
        task=order.task,
        last_notes=history.last_notes.handover if history.last_notes else "",
        fenced=fenced,
        brief=asked.brief,
        criteria=asked.written_criteria,
    )
    if order.task and order.task.given.text not in prompt:  # A template that was written for a run with no list.
        prompt += f"\n# Your task: {order.task.given.id}\n\n{fenced(order.task.given.text)}\n"
    return prompt
