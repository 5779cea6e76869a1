"""What the ledger's lines add up to."""

from collections import Counter, deque
from dataclasses import replace
from typing import Any

from relay.supervisor.ratchet.record.lines import (
    Baseline,
    Champion,
    Detection,
    Line,
    NoChange,
    Overruling,
    Revision,
    Submission,
    Verdict,
    Verification,
    parse,
)
from relay.supervisor.ratchet.record.remarks import Remarks, refused_work
from relay.supervisor.ratchet.record.tasks import TaskRounds
from relay.supervisor.store.inbox import (
    AcceptRequest,
    DropRequest,
    NoteRequest,
    RetryRequest,
    ReworkRequest,
    UserRequest,
)
from relay.supervisor.store.numbering import Numbering
from relay.supervisor.text import some

RECENT_ROUNDS = 6
REWORK_ATTEMPTS = 3
_SYNCED = " with a merge from upstream"


class History:
    """The ledger, folded. Only a backlog's tasks, the remarks and the user's requests make it grow with the run."""

    def __init__(self) -> None:
        self.bar: Baseline | None = None
        """The line that set the frozen things now in force."""
        self.start: Baseline | None = None
        self.original = ""
        """The commit that `judge.same` compares with: round 0, until the user brings in another or changes `judge`."""
        self.champions: deque[Champion] = deque(maxlen=20)
        self.champion_name = "round 0"
        """For sentences. A commit that the user brought in is no round."""
        self.amended_after: int | None = None
        """How many rounds there were at the last amendment."""
        self.numbers = Numbering()
        self.rounds_without_promotion = 0
        self.waiting: dict[int, Submission] = {}
        """The rounds that have no verdict yet, oldest first. A revision has replaced the commit."""
        self.conflicts: dict[int, tuple[Submission, Verdict]] = {}
        """The rounds that did not merge, and that no builder has answered yet."""
        self.resolving: dict[int, list[str]] = {}
        """The waiting rounds that answer a conflict, each with its paths."""
        self.recent: deque[tuple[Submission, Verdict]] = deque(maxlen=RECENT_ROUNDS)
        self.last_loss: Submission | None = None
        self.last_submission: Submission | NoChange | None = None
        self.last_notes: Submission | NoChange | None = None
        self.gap = ""
        self.meets_criteria: str | None = None
        """The last champion that a whole panel found to meet the criteria as they are now, or a rework of it."""
        self.detection: Detection | None = None
        self.tasks = TaskRounds()
        self.user_notes: dict[str, str] = {}
        """By id, oldest first, whether or not a builder has read them."""
        self.recorded_requests: set[str] = set()
        self.gone: set[int] = set()
        """The won rounds whose work the champion no longer holds."""
        self.taken: set[int] = set()
        """The lost rounds that the user brought into it."""
        self.remarks = Remarks(self.gone, self.taken)
        self.to_overrule: dict[str, DropRequest | AcceptRequest] = {}
        """By id, those that have not been carried out or refused yet."""
        self.overrulings: list[Overruling] = []
        self.reworks: dict[str, ReworkRequest] = {}
        """By id, those that no round has met, and no builder has declined."""
        self.rework_losses: dict[str, list[Verdict]] = {}
        self.met_reworks: dict[int, ReworkRequest] = {}
        """By the round that met it."""
        self.rounds_by_builder: Counter[str | None] = Counter()
        self.wins_by_builder: Counter[str | None] = Counter()

    @property
    def champion(self) -> Champion:
        return self.champions[-1]

    @property
    def rounds(self) -> int:
        return len(self.numbers)

    @property
    def pending(self) -> Submission | None:
        """The round that has waited longest for its verdict."""
        return next(iter(self.waiting.values()), None)

    @property
    def drops(self) -> list[Overruling]:
        """Those whose work is still out of the champion, oldest first."""
        carried_out = (one for one in self.overrulings if one.action == "drop" and not one.refusal)
        return [one for one in carried_out if one.rounds[0] in self.gone]

    @property
    def refused_work(self) -> str:
        """What the user's verdicts ask of all later work, for a prompt."""
        return refused_work(self.drops, [one for number, one in self.met_reworks.items() if number not in self.gone])

    @property
    def open_reworks(self) -> list[ReworkRequest]:
        """Those that a builder is still to try. One whose round has left the champion has nothing to change."""
        return [
            one for one in self.reworks.values() if one.round not in self.gone and not self._has_used_its_attempts(one)
        ]

    @property
    def run(self) -> str:
        assert self.start
        return self.start.run

    def validate(self, data: dict[str, Any]) -> Line:
        """Raises ValueError for a line that cannot come next."""
        if (self.start is None) != (data.get("kind") == "start"):
            raise ValueError("is out of order: a ledger opens with its one start line")
        if data.get("kind") == "round" and not self._is_due(data):
            raise ValueError(f"is out of order: round {self.numbers.next()} was due")
        line = parse(data)
        if isinstance(line, Verdict | Revision):
            waiting = self.waiting.get(line.round)
            if not waiting or (isinstance(line, Verdict) and line.commit != waiting.commit):
                raise ValueError(f"is out of order: round {line.round} was not waiting for a verdict")
        if isinstance(line, Overruling | Verification) and line.against != self.champion.commit:
            raise ValueError("is out of order: it changes a commit that was not the champion")
        return line

    def _is_due(self, data: dict[str, Any]) -> bool:
        """Builders that work side by side submit in any order. A second submit repeats its round's number."""
        number = data.get("round")
        if not isinstance(number, int):
            return False
        if number in self.waiting:
            return True
        return number == self.numbers.next() if data.get("slot") is None else self.numbers.can_add(number)

    def take(self, data: dict[str, Any]) -> None:
        line = self.validate(data)
        if isinstance(line, Baseline):
            self._set_baseline(line)
        elif isinstance(line, Verdict):
            self._judge(line)
        elif isinstance(line, Overruling):
            self._overrule(line)
        elif isinstance(line, Verification):
            self.tasks.take_verification(line)
            if line.commit != line.against:
                self.champions.append(replace(self.champion, commit=line.commit, tree=line.tree))
        elif isinstance(line, Detection):
            self.detection = line
        elif isinstance(line, UserRequest):
            self.recorded_requests.add(line.id)
            self.heed(line)
        elif isinstance(line, Revision):
            revised = line.model_dump(include={"commit", "tree", "base"})
            self.waiting[line.round] = self.waiting[line.round].model_copy(update=revised)
        else:
            if (answered := self.conflicts.pop(line.resolves or 0, None)) and isinstance(line, Submission):
                self.resolving[line.round] = answered[1].conflicts or []
            self.last_submission = line
            self.last_notes = line if line.handover else self.last_notes
            if isinstance(line, Submission):
                self.waiting[line.round] = line
                self.numbers.add(line.round)
            else:
                self.remarks.take_no_change(line)
                if line.rework:
                    self.remarks.take_unmet(line, f"the builder changed nothing, and said: {line.summary}")
                    self.reworks.pop(line.rework.id, None)

    def heed(self, request: UserRequest) -> None:
        """What a request changes by being made. Heeding it a second time changes nothing more."""
        if isinstance(request, NoteRequest):
            self.user_notes[request.id] = request.text
        elif isinstance(request, RetryRequest):
            self.tasks.retries[request.key] = request
            self.tasks.dropped.pop(request.key, None)
        elif isinstance(request, DropRequest | AcceptRequest):
            self.to_overrule[request.id] = request
        elif isinstance(request, ReworkRequest):
            self.reworks[request.id] = request

    def _set_baseline(self, line: Baseline) -> None:
        if line.kind == "amend" and line.branch:  # `relay sync` merged it in.
            self.champion_name = self.champion_name.removesuffix(_SYNCED) + _SYNCED
        elif self.champions and line.commit != self.champion.commit:
            self.champion_name = "an adopted version"
        if (
            not self.bar
            or line.commit != self.champion.commit
            or line.frozen.get("judge") != self.bar.frozen.get("judge")
        ):
            self.original = line.commit
        self.meets_criteria = None
        self.amended_after = self.rounds if self.start else None
        self.bar, self.start = line, self.start or line
        self.champions.append(Champion(line.round, line.commit, line.tree, line.score, line.passed, line.total))
        self.rounds_without_promotion, self.gap = 0, ""
        for number in line.taken:
            self._take_loss(number)
        if line.gone is not None:
            self.gone.clear()
            self.gone.update(line.gone)
            self.tasks.follow(self.gone)

    def _overrule(self, line: Overruling) -> None:
        self.to_overrule.pop(line.request, None)
        self.overrulings.append(line)
        if line.refusal:
            return
        self.champions.append(Champion(line.round, line.commit, line.tree, line.score, line.passed, line.total))
        self.rounds_without_promotion, self.gap = 0, ""
        if line.action != "drop" or (self.start and self.original != self.start.commit):
            self.original = line.commit  # The user may have let in, or taken back, a change in the output.
        if line.action == "drop":
            self.gone.update(line.rounds)
            without = some([f"round {number}" for number in sorted(self.gone) if number < line.round], 3)
            self.champion_name = f"round {line.round}" + (f" without {without}" if without else "")
            self.tasks.dropped |= {key: line.reason for key, one in self.tasks.done.items() if one.round in line.rounds}
            self.tasks.follow(self.gone)
            return
        self.champion_name = f"the version that took in round {line.round}"
        self.gone.discard(line.round)
        self._take_loss(line.round)
        if line.accepted:
            self.tasks.finish(line.accepted.model_copy(update={"commit": line.commit}), "user")
            self._meet_rework(line.accepted)
            if line.accepted.task:  # Otherwise a retry would count as taking this older work back.
                self.tasks.retries.pop(line.accepted.task.key, None)

    def _take_loss(self, number: int) -> None:
        self.taken.add(number)
        self.conflicts.pop(number, None)
        if self.last_loss and self.last_loss.round == number:
            self.last_loss = None

    def _has_used_its_attempts(self, request: ReworkRequest) -> bool:
        return sum(not one.conflicts for one in self.rework_losses.get(request.id, ())) >= REWORK_ATTEMPTS

    def _meet_rework(self, one: Submission) -> None:
        if one.rework:
            self.met_reworks[one.round] = one.rework
            self.remarks.forget_unmet(one.rework.text)
            self.reworks.pop(one.rework.id, None)
            self.rework_losses.pop(one.rework.id, None)

    def _judge(self, line: Verdict) -> None:
        judged = self.waiting.pop(line.round)
        self.resolving.pop(line.round, None)
        self.rounds_by_builder[judged.builder] += 1
        if line.promoted:
            self.wins_by_builder[judged.builder] += 1
            tree = judged.tree
            self.champions.append(Champion(line.round, line.commit, tree, line.score, line.passed, line.total))
            self.champion_name = f"round {line.round}"
            self._meet_rework(judged)
            # A rework is no reason to build more than the user asked for, so a run that had ended stays so.
            if not judged.rework:
                self.rounds_without_promotion, self.gap = 0, line.gap
            elif self.meets_criteria == line.against:
                self.meets_criteria = line.commit
        elif judged.rework:
            self.rework_losses.setdefault(judged.rework.id, []).append(line)
            if self._has_used_its_attempts(judged.rework):
                self.remarks.take_unmet(judged, f"{REWORK_ATTEMPTS} attempts fell short; the last: {line.reason}")
        elif line.conflicts:
            self.conflicts[line.round] = judged, line
        else:
            self.rounds_without_promotion += 1
            self.last_loss, self.gap = judged, line.gap or self.gap
        if line.finds_criteria_met and line.kept == self.champion.commit:
            self.meets_criteria = line.kept
        self.recent.append((judged, line))
        self.tasks.take(judged, line)
        self.remarks.take_verdict(judged, line)
