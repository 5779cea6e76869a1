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
    failed_by: Message | None = None
    """The failing verdict that stands until Relay executes new evidence, or the Examiner passes it after all."""

    @property
    def is_integration(self) -> bool:
        return self.id == ids.INTEGRATION or wording.says_integration(self.text)

    @property
    def state(self) -> Literal["unproven", "failing", "passing"]:
        if not self.evidence:
            return "unproven"
        return "passing" if self.evidence.has_passed and not self.failed_by else "failing"

    @property
    def label(self) -> str:
        """Its state for a person, with what was said where Relay ran nothing."""
        if self.failed_by and self.evidence and self.evidence.has_passed:
            return "turned down"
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
        if not run.passed:
            return f"{self.id} has evidence whose command failed"
        return (
            f"{self.id} has no new evidence since the failing verdict #{self.failed_by.seq}" if self.failed_by else None
        )


@dataclass(eq=False)
class Behaviour:
    id: str
    """Empty when its messages name none."""
    messages: list[Message] = field(default_factory=list)
    expectations: dict[str, Expectation] = field(default_factory=dict)
    state: Literal["open", "satisfied", "unsatisfied"] = "open"
    examiners_report: Literal["satisfied", "unsatisfied"] | None = None
    """None also when it has since sent a failing verdict or another expectation."""
    judged_evidence: Message | None = None
    """The latest evidence when it was found satisfied. Later evidence may be on code that nobody has judged."""
    was_satisfied: bool = False
    """By the latest report. Its evidence is then run again, even if a verdict has reopened the behaviour."""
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

    @property
    def commits(self) -> set[str]:
        """Those that the Builder made for it."""
        return {commit for one in self.messages if one.run for commit in one.run.made}

    @property
    def files(self) -> list[str]:
        """What its evidence produced, and where that is kept."""
        kept = (file for one in self.evidence if one.run for file in one.run.attachments if file.sha256)
        return list(dict.fromkeys(f"{one.name}: evidence/{one.file}" for one in kept))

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
        about = [self.expectations[name] for name in self.expectations.keys() & names]
        if message.type == "evidence":
            self._hear_evidence(message, about)
        if message.type == "verdict":
            self._hear_verdict(message, about)
        if message.type in ("behaviour", "expectation"):
            self.state, self.examiners_report = "open", None
        if message.type == "behaviour-status":
            self._hear_status(message)
        if message.sender == BUILDER:
            self._is_under_review = True
        elif self._is_under_review and (message.sender, message.to) == (EXAMINER, BUILDER):
            self._is_under_review = False
            self.failed_rounds += 1

    def _hear_evidence(self, message: Message, about: Sequence[Expectation]) -> None:
        for one in about:
            one.last = message
            # What the Examiner accepted is what is run again to find regressions. The Builder cannot swap it unasked.
            if message.run and self.state != "satisfied":
                one.evidence, one.failed_by = message, None

    def _hear_verdict(self, message: Message, about: Sequence[Expectation]) -> None:
        """One that names no expectation is about the behaviour as a whole, which the integration expectation shows."""
        for one in about:
            one.last = message
        judged = about or [one for one in self.expectations.values() if one.is_integration]
        if wording.is_failing_verdict(message):
            self.examiners_report = None
            if self.state == "satisfied":
                self.state, self.judged_evidence = "open", None
            for one in judged:
                one.failed_by = message
        elif wording.is_favourable(message):
            for one in judged:
                one.failed_by = None

    def _hear_status(self, message: Message) -> None:
        """The Analyst passes the Examiner's report on in other words, which overrule it only if they mean to."""
        is_good, is_judge = wording.is_favourable(message), message.sender == EXAMINER
        if is_judge:
            self.examiners_report = "satisfied" if is_good else "unsatisfied"
            for one in self.expectations.values() if is_good else ():
                one.failed_by = None  # Relay refuses such a report, but a ledger may hold one from another writer.
        elif (is_good and any(one.failed_by for one in self.expectations.values())) or (
            self.state == "satisfied" and (is_good or not wording.is_outspoken(message))
        ):
            return
        self.state = "satisfied" if is_good else "unsatisfied"
        self.was_satisfied = is_good
        self.judged_evidence = self.evidence[-1] if is_good and self.evidence else None
