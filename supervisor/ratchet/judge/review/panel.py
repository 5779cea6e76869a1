"""Four blind judges, each a fresh read-only session."""

import random
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal, cast

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.ratchet.judge.judging import Beside
from relay.supervisor.ratchet.judge.modes.panel import votes_still_needed
from relay.supervisor.ratchet.judge.review import blind_copies, differences
from relay.supervisor.ratchet.judge.review.answers import final_text, last_object_with
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.lines import SEATS, Submission, Vote
from relay.supervisor.ratchet.record.paths import is_own_path
from relay.supervisor.ratchet.record.sessions import JUDGE, RoundFields
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.files import delete
from relay.supervisor.store.model import Model
from relay.supervisor.templates import render
from relay.supervisor.text import fenced, one_line

Winner = Literal["A", "B", "tie"]
_SIDES: tuple[Literal["A", "B"], ...] = ("A", "B")
_WINNERS = {"a": "A", "b": "B", "tie": "tie"}
_TEMPLATE = Path(__file__).parent.parent / "templates" / "judge.md"
_PATH_LIMIT = 200
_CAPTURING = threading.Lock()
"""Rounds that are judged at the same time share the champion's capture."""


def read_vote(text: str) -> tuple[Winner, str] | None:
    """The last object in the text that names a winner, with its gap."""
    answer = last_object_with("winner", text) or {}
    winner, gap = _WINNERS.get(str(answer.get("winner")).strip().lower().removesuffix("/")), answer.get("gap")
    return (cast(Winner, winner), one_line(gap, 600) if isinstance(gap, str) else "") if winner else None


def read_met(text: str) -> list[Literal["A", "B"]]:
    """The sides that the same object finds to meet every criterion."""
    met = (last_object_with("winner", text) or {}).get("met")
    named = {str(side).strip().upper().removesuffix("/") for side in met} if isinstance(met, list) else set()
    return [side for side in _SIDES if side in named]


def judge_prompt(asked: bar.Bar, paths: Sequence[str], *, diff: str, checks: Sequence[str], judge: Judge) -> str:
    return render(
        _TEMPLATE,
        criteria=asked.criteria,
        paths=[one_line(path, 300) for path in paths[:_PATH_LIMIT]],
        more_paths=max(0, len(paths) - _PATH_LIMIT),
        diff=fenced(diff) if diff else "",
        checks=checks,
        capture_folder=blind_copies.CAPTURE_FOLDER if judge.capture else None,
        reference_folder=blind_copies.REFERENCE_FOLDER if judge.reference else None,
    )


def challenger_side(ballot: str, seat: int) -> Literal["A", "B"]:
    """Twice A and twice B, in an order that stays the same when an interrupted panel goes on."""
    return "A" if random.Random(ballot).sample("AABB", SEATS)[seat] == "A" else "B"


def _choice(vote: Vote) -> str:
    if vote.winner == "tie":
        return "a tie"
    return "the challenger" if vote.for_challenger else "the champion"


class Seat(Model):
    """What a judge's ticket holds, so that its vote counts even after a crash."""

    ballot: str
    seat: int
    side: Literal["A", "B"]
    round: int


class Panel:
    def __init__(self, state: RunState, engine: Engine, beside: Beside | None = None) -> None:
        self._beside = beside
        self.state = state
        self.engine = engine

    def ballot(self, challenger: Submission, champion: str) -> str:
        history = self.state.history
        assert history.bar
        return bar.digest(challenger.round, challenger.commit, champion, history.bar.at)

    def votes(self, challenger: Submission, champion: str) -> list[Vote]:
        return self.state.sessions.votes_on(self.ballot(challenger, champion))

    def capture(self, runner: Workspace, commit: str) -> CheckResult | None:
        """Render a commit, unless that has succeeded before. Returns a capture that failed."""
        target = self.state.paths.captures(commit)
        unfinished = target.with_suffix(".unfinished")
        with _CAPTURING:
            if target.exists() and not unfinished.exists():
                return None
            files.replace(unfinished, "", durable=False)
            delete(target)
            result = runner.capture(commit, target)
            if result.result != "pass":
                return result
            files.remove(unfinished)
        return None

    def hear_next(self, challenger: Submission, champion: str, old: Measurement, new: Measurement) -> SessionLine:
        """One more session for the first seat that has no vote. The next sits beside it if its vote is needed too."""
        votes = self.votes(challenger, champion)
        first, *others = (seat for seat in range(SEATS) if all(vote.seat != seat for vote in votes))
        hear = partial(self._hear, challenger, champion, old, new)
        if not self._beside or votes_still_needed(votes) < 2:
            return hear(first, self.engine)
        with self._beside(partial(hear, others[0])):
            return hear(first, self.engine)

    def _hear(
        self, challenger: Submission, champion: str, old: Measurement, new: Measurement, seat: int, engine: Engine
    ) -> SessionLine:
        paths, config = self.state.paths, self.state.config
        # Before the copies are made, since this may wait for hours.
        engine.admit(config.judge_harness, JUDGE, heed_stop=False)
        ballot = self.ballot(challenger, champion)
        side = challenger_side(ballot, seat)
        commits = {"A": champion, "B": champion} | {side: challenger.commit}
        changed = [path for path in paths.git.changed_paths(champion, challenger.commit) if not is_own_path(path)]
        prompt = judge_prompt(
            bar.Bar.read(paths),
            sorted(map(blind_copies.neutral_path, changed)),
            diff=differences.lines(paths.git, commits, changed),
            checks=differences.checks({"A": old, "B": old} | {side: new}),
            judge=config.judge,
        )
        with blind_copies.side_by_side(paths, commits, with_captures=bool(config.judge.capture)) as folder:
            if reference := config.judge.reference:
                blind_copies.add_reference(folder, bar.reference_files(paths.root, reference))
            spec = SessionSpec(
                role=JUDGE,
                prompt=prompt,
                cwd=folder,
                harness=config.judge_harness,
                access="read",
                neutral=True,
                rules=Rules(deny_read=[paths.root, paths.git.directory, paths.clones]),
                context=Seat(ballot=ballot, seat=seat, side=side, round=challenger.round).model_dump(),
            )
            return conclude(engine, engine.run(spec, heed_stop=False, beside_others=True))


def conclude(engine: Engine, outcome: Outcome) -> SessionLine:
    """The vote is part of the session's line, so that no crash can separate it from its cost."""
    seat = Seat.model_validate(outcome.ticket.context)
    if outcome.killed == "crash":
        blind_copies.discard(outcome.ticket.cwd)
    answer = read_vote(text := final_text(outcome))
    vote = answer and Vote(
        seat=seat.seat, challenger_side=seat.side, winner=answer[0], gap=answer[1], met=read_met(text)
    )
    number = seat.round
    fields = RoundFields(round_start=number, round_end=number, round=number, ballot=seat.ballot, vote=vote)
    return engine.record(
        outcome,
        worked=vote is not None,
        reason=f"voted for {_choice(vote)}" if vote else "",
        warnings=[] if vote or outcome.is_excused else ["the judge gave no valid vote, so its seat is tried again"],
        fields=fields.model_dump(exclude_defaults=True),
    )
