"""What the messages so far add up to: the behaviours, their proof, and what the Owner is asked. No I/O."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from relay.teams.chain.protocol import wording
from relay.teams.chain.protocol.message import BUILDER, EXAMINER, OWNER, SENTINEL, Message

NEED = "behaviour-to-implement"
NO_EXPECTATIONS = "it has no expectations, and so no executed evidence"
_ASKS_THE_OWNER = ("question", "roadmap", "increment", "continue-query")


@dataclass
class Expectation:
    id: str
    text: str
    seq: int
    evidence: Message | None = None
    """The latest that Relay executed."""

    @property
    def is_integration(self) -> bool:
        return self.id == wording.INTEGRATION or wording.says_integration(self.text)

    @property
    def state(self) -> Literal["unproven", "failing", "passing"]:
        if not self.evidence:
            return "unproven"
        return "passing" if self.evidence.has_passed else "failing"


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

    def gaps(self) -> list[str]:
        """Why it cannot be reported as satisfied."""
        if not self.expectations:
            return [NO_EXPECTATIONS]
        said = {"unproven": "has no executed evidence", "failing": "has evidence whose command failed"}
        gaps = [f"{one.id} {said[one.state]}" for one in self.expectations.values() if one.state != "passing"]
        return gaps if self.has_integration else [*gaps, "it has no integration expectation (EI)"]

    def add(self, message: Message) -> None:
        self.messages.append(message)
        if message.type == "expectation":
            for name, text in wording.definitions(message).items():
                if name not in self.expectations or self.expectations[name].text != text:
                    self.expectations[name] = Expectation(name, text, message.seq)
        # Late evidence that fails must not displace the evidence that is run again to find regressions.
        if message.type == "evidence" and message.run and (message.has_passed or self.state != "satisfied"):
            for name in self.expectations.keys() & wording.expectation_ids(message):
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


class ChainState:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages: list[Message] = []
        self.behaviours: list[Behaviour] = []
        self.problem: Message | None = None
        self.opening: Message | None = None
        """The problem that began the present run. The caps count from it."""
        self.last_with_owner: Message | None = None
        self.is_stopped = False
        """The Owner's last word was stop."""
        self._by_id: dict[str, Behaviour] = {}
        self._by_seq: dict[int, Behaviour] = {}
        self._current: Behaviour | None = None
        self.extend(messages)

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            if message.touches(OWNER):
                self._hear_owner(message)
            elif message.sender != SENTINEL:
                self._place(message)

    @property
    def question(self) -> Message | None:
        """What the Owner has been asked and has not answered."""
        last = self.last_with_owner
        return last if last and last.to == OWNER and last.type in _ASKS_THE_OWNER and not self.is_stopped else None

    def awaiting_the_owner(self) -> list[Message]:
        """The question, with whatever else the Owner has been sent since they last spoke."""
        unanswered = takewhile(lambda one: one.sender != OWNER, reversed(self.messages)) if self.question else ()
        return [one for one in unanswered if one.to == OWNER][::-1]

    @property
    def is_over(self) -> bool:
        return self.is_stopped or (self.last_with_owner is not None and self.last_with_owner.type == "result")

    @property
    def next_behaviour_id(self) -> str:
        numbers = [int(found[0]) for one in self.behaviours if (found := re.search(r"\d{1,9}", one.id))]
        return f"B{max(numbers, default=0) + 1}"

    def behaviour_of(self, message: Message) -> Behaviour | None:
        """Ids such as E1 repeat, and many messages name no behaviour: refs decide, then the reply, then order."""
        if message.seq in self._by_seq:
            return self._by_seq[message.seq]
        if ids := wording.behaviour_ids(message):
            return self._by_id.get(ids[0])
        if message.touches(OWNER) or message.sender == SENTINEL:
            return None
        replied = None if message.in_reply_to is None else self._by_seq.get(message.in_reply_to)
        return replied or self._current

    def awaits_answer(self, message: Message) -> bool:
        """Evidence and verdicts that trail a satisfied behaviour need none, unless the verdict says outright: fail."""
        behaviour = self.behaviour_of(message)
        is_late = message.type in ("evidence", "verdict") and behaviour is not None and behaviour.state == "satisfied"
        return needs_reply(message) and (not is_late or "status" in message.extra)

    def named(self, name: str) -> Behaviour | None:
        return self._by_id.get(name)

    def _hear_owner(self, message: Message) -> None:
        if message.type == "problem":
            self.problem = message
            self.opening = self.opening if self.opening and not self.is_over else message
        self.last_with_owner = message
        if message.sender == OWNER:
            self.is_stopped = wording.says_stop(message)
            for behaviour in self._by_id.values():
                behaviour.failed_rounds = 0

    def _place(self, message: Message) -> None:
        behaviour = None if message.type == NEED else self.behaviour_of(message)
        name = next(iter(wording.behaviour_ids(message)), "")
        if not behaviour and message.type in (NEED, "behaviour", "expectation"):
            behaviour = self._by_id[name] = Behaviour(name)
            self.behaviours.append(behaviour)
        if behaviour:
            self._current = self._by_seq[message.seq] = behaviour
            behaviour.add(message)


def needs_reply(message: Message) -> bool:
    """Whether the chain would stall if this were acknowledged and nothing sent."""
    if message.type == "verdict":
        return not wording.is_favourable(message)
    if message.sender == OWNER:
        return not wording.says_stop(message)
    return message.sender != SENTINEL and message.type != "broadcast"
