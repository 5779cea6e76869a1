"""One fresh read-only session that says yes or no to a round's change. It never hears the builder's account."""

import re
from pathlib import Path

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.gates.base import is_list
from relay.supervisor.ratchet.judge.judging import Judging, MergedRound
from relay.supervisor.ratchet.judge.review import blind_copies
from relay.supervisor.ratchet.judge.review.answers import final_text, last_object_with, notes_in
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.sessions import REVIEWER, RoundFields
from relay.supervisor.ratchet.record.tasks import Review, TaskWork
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model
from relay.supervisor.templates import render
from relay.supervisor.text import fenced, one_line, plain

_TEMPLATES = Path(__file__).parent.parent / "templates"
_DIFF_IN_PROMPT = 50_000
_WHOLE_DIFF = "_change.diff"


class _ReviewTicket(Model):
    ballot: str
    round: int
    key: str | None = None
    """The task's, in a backlog."""


def read_review(text: str) -> Review | None:
    """Only JSON's own true is a yes."""
    answer = last_object_with("done", text)
    if not answer or not isinstance(answer["done"], bool):
        return None
    gap = answer.get("gap")
    return Review(done=answer["done"], gap=one_line(gap, 2000) if isinstance(gap, str) else "", notes=notes_in(answer))


def ask(judging: Judging, merged: MergedRound, template: str, **values: object) -> Review:
    """Hear reviewers until one gives an answer. One that was given before a pause or a crash counts.

    Beside `values`, the template gets `brief`, `criteria`, `change`, `refused_work` and `fenced`.
    """
    state, ballot = judging.state, _ballot(judging.state, merged)
    while not (review := state.sessions.review_on(ballot)):
        judging.recheck()
        judging.heard(_hear(judging, merged, ballot, _TEMPLATES / template, values))
    return review


def changed_lines(git: Git, base: str, commit: str) -> dict[str, list[str]]:
    """By path, the lines that are added or removed, each with its sign."""
    patch = git.raw("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-U0", "--no-renames", base, commit)
    found = {}
    for part in re.split(r"^diff --git ", patch.decode(errors="replace"), flags=re.MULTILINE)[1:]:
        header, _, hunks = part.partition("\n@@")
        path = header.partition("\n")[0].rpartition(" b/")[2]
        # A file that git shows no lines of is told by its header, which names its content.
        found[path] = [line for line in hunks.split("\n") if line.startswith(("+", "-"))] or [header]
    return found


def _ballot(state: RunState, merged: MergedRound) -> str:
    """The same change on a newer champion needs no second review. The claim that none is needed does."""
    frozen, one = state.history.bar, merged.submission
    assert frozen
    lines = changed_lines(state.paths.git, merged.base.commit, one.commit)
    if state.tasks:
        lines = {path: count for path, count in lines.items() if not is_list(path, state.tasks.name)}
    return bar.digest(one.round, one.session, lines or merged.base.tree, frozen.at)


def _hear(judging: Judging, merged: MergedRound, ballot: str, template: Path, values: dict[str, object]) -> SessionLine:
    state, engine, challenger = judging.state, judging.engine, merged.submission
    paths, harness, task = state.paths, state.config.judge_harness, challenger.task
    # Before the copy is made, since this may wait for hours.
    engine.admit(harness, REVIEWER, heed_stop=False)
    apart_from_list = [f":(exclude,literal){state.tasks.name}"] if state.tasks else []
    sides = merged.base.commit, challenger.commit
    whole = paths.git.raw("diff-tree", "-r", "-p", "-M", "-U6", *sides, "--", *apart_from_list)
    asked, is_long = bar.Bar.read(paths), len(whole) > _DIFF_IN_PROMPT
    change = fenced(plain(whole[:_DIFF_IN_PROMPT].decode(errors="replace")).rstrip("\n")) if whole else ""
    if is_long:
        change += f"\n\nThat is only its beginning. Read the rest in {_WHOLE_DIFF}."
    with state.lock:
        values = {"refused_work": state.history.refused_work, **values}
    prompt = render(
        template, brief=asked.brief, criteria=asked.written_criteria, change=change, fenced=fenced, **values
    )
    context = _ReviewTicket(ballot=ballot, round=challenger.round, key=task.key if task else None)
    with blind_copies.alone(paths, challenger.commit) as folder:
        if is_long:
            files.replace(folder / _WHOLE_DIFF, whole, durable=False)
        spec = SessionSpec(
            role=REVIEWER,
            prompt=prompt,
            cwd=folder,
            harness=harness,
            access="read",
            neutral=True,
            env={"RELAY_TASK": task.id} if task else {},
            rules=Rules(deny_read=[paths.root, paths.git.directory, paths.clones]),
            context=context.model_dump(),
        )
        return conclude(engine, engine.run(spec, heed_stop=False, beside_others=True))


def conclude(engine: Engine, outcome: Outcome) -> SessionLine:
    """The review is part of the session's line, so that no crash can separate it from its cost."""
    context = _ReviewTicket.model_validate(outcome.ticket.context)
    if outcome.killed == "crash":
        blind_copies.discard(outcome.ticket.cwd)
    review, number = read_review(final_text(outcome)), context.round
    fields = RoundFields(round_start=number, round_end=number, round=number, ballot=context.ballot)
    if context.key:
        fields.task = TaskWork(key=context.key, review=review)
        yes, no = "found the task done", "found the task not done"
    else:
        fields.review = review
        yes, no = f"accepted round {number}", f"refused round {number}"
    return engine.record(
        outcome,
        worked=review is not None,
        reason=(yes if review.done else no) if review else "",
        warnings=[] if review or outcome.is_excused else ["the reviewer gave no valid answer, so another is asked"],
        fields=fields.model_dump(exclude_defaults=True),
    )
