"""One fresh read-only session that says whether a task is done. It never hears the builder's account."""

from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.judge.review import blind_copies
from relay.supervisor.ratchet.judge.review.answers import final_text, last_object_with
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.lines import Submission
from relay.supervisor.ratchet.record.sessions import REVIEWER, RoundFields
from relay.supervisor.ratchet.record.tasks import Review, TaskWork
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.model import Model
from relay.supervisor.templates import render
from relay.supervisor.text import fenced, one_line, plain

_TEMPLATE = Path(__file__).parent.parent / "templates" / "reviewer.md"
_DIFF_IN_PROMPT = 50_000
_WHOLE_DIFF = "_change.diff"
_MOST_DOUBTS = 200


class _ReviewTicket(Model):
    ballot: str
    round: int
    key: str


def read_review(text: str) -> Review | None:
    """Only JSON's own true is a yes."""
    answer = last_object_with("done", text)
    if not answer or not isinstance(answer["done"], bool):
        return None
    gap = answer.get("gap")
    return Review(done=answer["done"], gap=one_line(gap, 2000) if isinstance(gap, str) else "")


class Reviewer:
    def __init__(self, state: RunState, engine: Engine, tracker: Backlog) -> None:
        self.state = state
        self.engine = engine
        self.tracker = tracker

    def review(self, challenger: Submission, champion: str) -> Review | None:
        """One that was given before a pause or a crash counts."""
        assert challenger.task
        return self.tracker.review(challenger.task.key, self._ballot(challenger, champion))

    def hear(self, challenger: Submission, champion: str, results: Sequence[str], doubts: Sequence[str]) -> SessionLine:
        paths, harness, task = self.state.paths, self.state.config.judge_harness, challenger.task
        assert task
        # Before the copy is made, since this may wait for hours.
        self.engine.admit(harness, REVIEWER, heed_stop=False)
        apart_from_list = f":(exclude,literal){self.tracker.name}"
        whole = paths.git.raw("diff-tree", "-r", "-p", "-M", champion, challenger.commit, "--", apart_from_list)
        asked, is_long = bar.Bar.read(paths), len(whole) > _DIFF_IN_PROMPT
        more = [f"and {len(doubts) - _MOST_DOUBTS} more"] if doubts[_MOST_DOUBTS:] else []
        prompt = render(
            _TEMPLATE,
            task=task,
            brief=asked.brief,
            criteria=asked.written_criteria,
            note=self.tracker.note(task.key),
            results=results,
            doubts=[*map(one_line, doubts[:_MOST_DOUBTS]), *more],
            diff=plain(whole[:_DIFF_IN_PROMPT].decode(errors="replace")),
            whole_diff=_WHOLE_DIFF if is_long else "",
            fenced=fenced,
        )
        context = _ReviewTicket(ballot=self._ballot(challenger, champion), round=challenger.round, key=task.key)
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
                env={"RELAY_TASK": task.id},
                rules=Rules(deny_read=[paths.root, paths.git.directory, paths.clones]),
                context=context.model_dump(),
            )
            return conclude(self.engine, self.engine.run(spec, heed_stop=False))

    def _ballot(self, challenger: Submission, champion: str) -> str:
        frozen = self.state.history.bar
        assert frozen
        return bar.digest(challenger.round, challenger.commit, champion, frozen.at)


def conclude(engine: Engine, outcome: Outcome) -> SessionLine:
    """The review is part of the session's line, so that no crash can separate it from its cost."""
    context = _ReviewTicket.model_validate(outcome.ticket.context)
    if outcome.killed == "crash":
        blind_copies.discard(outcome.ticket.cwd)
    review, number = read_review(final_text(outcome)), context.round
    work = TaskWork(key=context.key, review=review)
    fields = RoundFields(round_start=number, round_end=number, round=number, ballot=context.ballot, task=work)
    return engine.record(
        outcome,
        worked=review is not None,
        reason=f"found the task {'done' if review.done else 'not done'}" if review else "",
        warnings=[] if review or outcome.is_excused else ["the reviewer gave no valid answer, so another is asked"],
        fields=fields.model_dump(exclude_defaults=True),
    )
