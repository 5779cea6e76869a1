"""One behaviour: its expectations, the evidence for each, and how it was judged. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from relay.teams.chain.protocol import ids, wording
from relay.teams.chain.protocol.message import BUILDER, EXAMINER, Message

NO_EXPECTATIONS = "it has no expectations, and so no executed evidence"


@dataclass
class Expectation:
    id: str
    text: str
    seq: int
    evidence: Message | None = None
    """The latest that Relay executed."""
    last: Message | None = None
    """The latest evidence, executed or not, or the verdict on it."""

    @property
    def is_integration(self) -> bool:
        return self.id == ids.INTEGRATION or wording.says_integration(self.text)

    @property
    def state(self) -> Literal["unproven", "failing", "passing"]:
        if not self.evidence:
            return "unproven"
        return "passing" if self.evidence.has_passed else "failing"

    @property
    def label(self) -> str:
        """Its state for a person, with what was said where Relay ran nothing."""
        if self.evidence or not self.last:
            return self.state
        if self.last.type == "evidence":
            return "narrated"
        return "accepted as narrated" if wording.is_favourable(self.last) else "turned down"

    def awaits(self, kind: str) -> bool:
        """Whether evidence or a verdict is what comes next."""
        if not self.last:
            return kind == "evidence"
        if self.last.type == "verdict":
            return kind == "evidence" and not wording.is_favourable(self.last)
        return kind == "verdict" or self.state == "failing"

    def gap(self) -> str | None:
        if not (run := self.evidence and self.evidence.run):
            return f"{self.id} has no executed evidence"
        if run.gate:
            return f"{self.id} has evidence on a commit that cannot be delivered, because {run.gate.reason}"
        return None if run.passed else f"{self.id} has evidence whose command failed"


@dataclass(eq=False)
class Behaviour:
    id: str
    """Empty when its messages name none."""
    messages: list[Message] = field(default_factory=list)
    expectations: dict[str, Expectation] = field(default_factory=dict)
    state: Literal["open", "satisfied", "unsatisfied"] = "open"
    is_turned_down: bool = False
    """The Examiner's latest report is unsatisfied."""
    judged_evidence: Message | None = None
    """The latest evidence when it was found satisfied. Later evidence may be on code that nobody has judged."""
    failed_rounds: int = 0
    """How often evidence was sent back since the Owner last spoke."""
    _is_under_review: bool = False

    @property
    def name(self) -> str:
        return self.id or "the behaviour"

    @property
    def has_integration(self) -> bool:
        return any(expectation.is_integration for expectation in self.expectations.values())

    @property
    def evidence(self) -> list[Message]:
        """The executed evidence that its expectations rest on, oldest first."""
        found = {one.evidence.seq: one.evidence for one in self.expectations.values() if one.evidence}
        return [found[seq] for seq in sorted(found)]

    @property
    def how_to_try(self) -> str | None:
        """The Builder's latest instruction. Failing that, the command that shows the whole behaviour."""
        said = [one.instruction for one in self.messages if one.instruction]
        whole = (one.evidence for one in self.expectations.values() if one.is_integration and one.evidence)
        commands = [one.run.command for one in whole if one.run and one.has_passed]
        return next(reversed(said or commands), None)

    def expectation(self, name: str) -> Expectation | None:
        """By its id in any letter case, or by its number where that is unambiguous: E1 for EX-1."""
        for is_meant in (ids.same, ids.same_number):
            found = [one for one in self.expectations.values() if is_meant(one.id, name)]
            if len(found) == 1:
                return found[0]
        return None

    def gaps(self) -> list[str]:
        """Why it cannot be reported as satisfied."""
        if not self.expectations:
            return [NO_EXPECTATIONS]
        gaps = [gap for one in self.expectations.values() if (gap := one.gap())]
        return gaps if self.has_integration else [*gaps, "it has no integration expectation (EI)"]

    def add(self, message: Message, names: Sequence[str]) -> None:
        """`names` are the expectations that the message is about."""
        self.messages.append(message)
        if message.type == "expectation":
            for name, text in ids.definitions(message.body, names).items():
                if name not in self.expectations or self.expectations[name].text != text:
                    self.expectations[name] = Expectation(name, text, message.seq)
        if message.type in ("evidence", "verdict"):
            for name in self.expectations.keys() & names:
                self.expectations[name].last = message
                # Late evidence that fails must not displace the evidence that is run again to find regressions.
                if message.run and (message.has_passed or self.state != "satisfied"):
                    self.expectations[name].evidence = message
        if message.type in ("behaviour", "expectation"):
            self.state = "open"
        if message.type == "behaviour-status":
            self._hear_status(message)
        if message.sender == BUILDER:
            self._is_under_review = True
        elif self._is_under_review and (message.sender, message.to) == (EXAMINER, BUILDER):
            self._is_under_review = False
            self.failed_rounds += 1

    def _hear_status(self, message: Message) -> None:
        """The Analyst passes the Examiner's report on in other words, which overrule it only if they mean to."""
        is_good, is_judge = wording.is_favourable(message), message.sender == EXAMINER
        if is_judge:
            self.is_turned_down = not is_good
        elif self.state == "satisfied" and (is_good or not wording.is_outspoken(message)):
            return
        self.state = "satisfied" if is_good else "unsatisfied"
        self.judged_evidence = self.evidence[-1] if is_good and self.evidence else None
