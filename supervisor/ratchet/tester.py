"""A fresh session that uses the finished whole as its user would, in a clone that is thrown away."""

from dataclasses import replace
from pathlib import Path

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate import detect
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.harness.fields import items, obj, string
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.builder.rules import rules
from relay.supervisor.ratchet.judge.review.answers import final_text, last_object_with, notes_in
from relay.supervisor.ratchet.record.bar import Bar
from relay.supervisor.ratchet.record.sessions import TESTER, RoundFields
from relay.supervisor.ratchet.record.tasks import FoundTask, TesterReport
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.files import delete
from relay.supervisor.store.model import Model
from relay.supervisor.templates import render
from relay.supervisor.text import clip, counted, duration, fenced, one_line, plain

MOST_TASKS = 10
_TEMPLATE = Path(__file__).parent / "judge" / "templates" / "tester.md"
_LIST_LIMIT = 60_000
_TEXT_LIMIT = 4000


class _TesterTicket(Model):
    commit: str
    round: int


def read_report(text: str, commit: str) -> TesterReport | None:
    """None for a no that names nothing to build. A yes that names something is a no."""
    answer = last_object_with("done", text)
    if not answer or not isinstance(answer["done"], bool):
        return None
    given = items(answer.get("tasks"))
    tasks = [task for entry in given if (task := _found_task(entry))][:MOST_TASKS]
    is_satisfied = answer["done"] and not answer.get("tasks")
    return TesterReport(commit=commit, tasks=tasks, notes=notes_in(answer)) if tasks or is_satisfied else None


def _found_task(entry: object) -> FoundTask | None:
    fields = {"text": entry} if isinstance(entry, str) else obj(entry)
    title, text, verify = (plain(string(fields.get(name))).strip() for name in ("title", "text", "verify"))
    if not (title or text):
        return None
    # Part of a command is another command.
    return FoundTask(
        title=one_line(title or text), text=clip(text, _TEXT_LIMIT), verify=verify if len(verify) <= _TEXT_LIMIT else ""
    )


def try_the_whole(state: RunState, tasks: Backlog, engine: Engine) -> SessionLine:
    """One session on the champion. No slot may be at work."""
    paths, config, champion = state.paths, state.config, state.history.champion
    engine.admit(config.judge_harness, TESTER)
    clone = Clone(paths.git, paths.tester_clone, builders_carry(config))
    recipe = detect.recipe(config, paths.git, champion.commit)
    try:
        if failed := Setup(clone, recipe, engine.runner).for_judging(champion.commit, from_nothing=True):
            problem = f"no tester could start, because setup {failed.ending} on the champion, on this machine"
            raise Stop(f"{problem}. Mend that, or set judge.acceptance to 0, then run again", Exit.HARNESS)
        spec = SessionSpec(
            role=TESTER,
            prompt=_prompt(state, tasks, recipe.setup, engine.deadline(TESTER)),
            cwd=clone.path,
            directory=config.directory,
            harness=config.judge_harness,
            rules=replace(rules(paths, config, clone.path), protect=[], gate=None),
            writable=[clone.path],
            context=_TesterTicket(commit=champion.commit, round=champion.round).model_dump(),
        )
        return conclude(state, engine, engine.run(spec))
    finally:
        delete(clone.path)


def _prompt(state: RunState, tasks: Backlog, setup: str | None, deadline: float) -> str:
    asked, progress = Bar.read(state.paths), tasks.progress(None)
    done = [task for task in tasks.task_list.tasks if progress.is_done(task)]
    listed = "\n\n".join(task.text.strip() for task in done)
    if len(listed) > _LIST_LIMIT:
        listed = clip("\n".join(task.title for task in done), _LIST_LIMIT)
    return render(
        _TEMPLATE,
        brief=asked.brief,
        criteria=asked.written_criteria,
        rules=fenced(above) if (above := tasks.task_list.rules) else "",
        listed=fenced(listed),
        setup=setup,
        deadline=duration(deadline),
        max_turns=state.config.judge_harness.max_turns,
        most_tasks=MOST_TASKS,
        notes=list(state.history.user_notes.values()),
        refused_work=state.history.refused_work,
    )


def conclude(state: RunState, engine: Engine, outcome: Outcome) -> SessionLine:
    """The report is part of the session's line, so that no crash can separate it from its cost."""
    context, rounds = _TesterTicket.model_validate(outcome.ticket.context), state.history.rounds
    if outcome.killed == "crash":
        delete(state.paths.tester_clone)
    report = read_report(final_text(outcome), context.commit)
    fields = RoundFields(round_start=rounds, round_end=rounds, round=context.round, acceptance=report)
    found = report and (f"found {counted(len(report.tasks), 'thing')} missing" if report.tasks else "is satisfied")
    return engine.record(
        outcome,
        worked=report is not None,
        reason=f"the tester {found}" if found else "",
        warnings=[] if report or outcome.is_excused else ["the tester gave no valid answer, so another is asked"],
        fields=fields.model_dump(exclude_defaults=True),
    )
