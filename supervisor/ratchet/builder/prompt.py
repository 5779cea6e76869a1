"""A builder's session as the engine is asked for it: its prompt and its variables."""

import time
from dataclasses import replace
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import detect
from relay.supervisor.ratchet.builder import lessons, tools
from relay.supervisor.ratchet.builder.job import RoundPlan, StartingPoint, plan_round
from relay.supervisor.ratchet.builder.rules import spec_in
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.templates import render
from relay.supervisor.text import duration, fenced, some, timestamp

_TEMPLATES = Path(__file__).with_name("templates")


def session_spec(state: RunState, plan: RoundPlan, start: StartingPoint, brief: str | None = None) -> SessionSpec:
    """Nothing is written. `brief` stands in for one that is not written yet."""
    paths = state.paths
    env = {"RELAY_SESSION": str(plan.session), "RELAY_ROUND": str(plan.round)}
    if plan.task:
        env["RELAY_TASK"] = plan.task.given.id
    prompt = _prompt(paths, state.config, plan, start, bar.Bar(brief, "") if brief else bar.Bar.read(paths))
    spec = spec_in(paths, state.config, paths.numbered_clone(plan.slot), plan.harness, prompt, env)
    return replace(spec, deadline=start.deadline)


def planned_spec(state: RunState, brief: str | None = None) -> SessionSpec:
    """The next builder's session, for a preview. Nothing is reserved."""
    plan = plan_round(state, state.account.totals.numbers.next(), state.config.builder_harnesses[0])
    return session_spec(state, plan, StartingPoint.read(state, plan), brief)


def _prompt(paths: RunPaths, config: Config, plan: RoundPlan, start: StartingPoint, asked: bar.Bar) -> str:
    """It is not given the record, so it cannot describe a later champion than the clone holds."""
    own = _TEMPLATES / ("task.md" if plan.task else "builder.md")
    template = paths.root / config.prompt_template if config.prompt_template and not plan.rework else own
    mode, now, learnt = mode_of(config, plan.rework), time.time(), lessons.for_prompt(paths.lessons)
    prompt = render(
        template,
        session=plan.session,
        started_at=timestamp(now),
        deadline=f"{timestamp(now + start.deadline)} ({duration(start.deadline)} from the start)",
        ledger_lines=start.ledger_lines,
        round=plan.round,
        max_turns=plan.harness.max_turns,
        judge=config.judge,
        how_to_win=mode.tell_builder(config, start.measurement),
        submit_flags=mode.submit_flags,
        checks=config.checks,
        is_reviewed=config.reviews_wins,
        offers_trials=bool(plan.task or config.checks or mode.metric(config) or config.judge.same),
        judged_elsewhere=config.judge_executor.is_remote,
        tools=some(tools.RunTools(paths.tools).names(), 20),
        tools_limit=tools.LIMIT,
        sealed_checks=len(bar.sealed_checks(paths.sealed)),
        protect=config.protect,
        setup=detect.recipe(config, paths.git, start.champion).setup if start.champion else config.setup,
        detects=config.detect,
        directory=config.directory,
        carry=[entry.path for entry in config.carry],
        handover=start.handover,
        builders=config.parallel if plan.slot else 1,
        conflict=start.conflict,
        notes=list(plan.notes.values()),
        task=plan.task,
        rework=start.rework,
        last_notes=start.last_notes,
        lessons=learnt,
        fenced=fenced,
        brief=asked.brief,
        criteria=asked.written_criteria,
    )
    if plan.task and plan.task.given.text not in prompt:  # A template that was written for a run with no list.
        prompt += f"\n# Your task: {plan.task.given.id}\n\n{fenced(plan.task.given.text)}\n"
    if learnt not in prompt:
        prompt += f"\n# Lessons from earlier builders\n\n{fenced(learnt)}\n"
    return prompt + start.refused_work
