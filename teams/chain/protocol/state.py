"""What the messages so far add up to: the behaviours, their evidence, and what the Owner is asked. No I/O."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal

from relay.teams.chain.protocol import ids, wording
from relay.teams.chain.protocol.behaviour import Behaviour
from relay.teams.chain.protocol.message import NEED, OWNER, SENTINEL, Message
from relay.teams.chain.protocol.stamps import HowToTry
from relay.teams.chain.protocol.topics import Topics

_ASKS_THE_OWNER = ("question", "roadmap", "increment", "continue-query")
Approval = Literal["missing", "unanswered", "approved", "rejected"]


class ChainState:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages: list[Message] = []
        self.topics = Topics()
        self.problem: Message | None = None
        self.opening: Message | None = None
        """The problem that began the present run. The caps count from it."""
        self.last_with_owner: Message | None = None
        self.is_stopped = False
        """The Owner's last word was stop."""
        self.approval: Approval = "missing"
        """Of the present run's latest roadmap."""
        self.approval_at: dict[int, Approval] = {}
        """How that stood when each need was passed down, by its seq."""
        self.last_rejection = -1
        """The seq of the Owner's latest answer that turned a roadmap down."""
        self.extend(messages)

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            if message.touches(OWNER):
                self._hear_owner(message)
            if message.type == NEED:
                self.approval_at[message.seq] = self.approval
            self.topics.add(message)

    @property
    def behaviours(self) -> list[Behaviour]:
        return self.topics.behaviours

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
        usual = [one.id for one in self.behaviours if ids.is_behaviour(one.id)]
        numbers = [int(found[0]) for name in usual if (found := re.search(r"\d{1,9}", name))]
        return f"B{max(numbers, default=0) + 1}"

    @property
    def present_messages(self) -> list[Message]:
        """Those of the present run."""
        return [one for one in self.messages if not self.opening or one.seq >= self.opening.seq]

    def behaviour_of(self, message: Message) -> Behaviour | None:
        return self.topics.of(message).behaviour

    def expectations_of(self, message: Message) -> set[str]:
        return set(self.topics.of(message).expectations)

    def how_to_try_what_is_new(self) -> list[HowToTry]:
        """For each behaviour that was satisfied since the Owner was last shown an increment or a result."""
        shown = max((one.seq for one in self.messages if one.type in ("increment", "result")), default=-1)
        new = (one for one in self.behaviours if one.state == "satisfied" and one.messages[-1].seq > shown)
        return [HowToTry(one.id, text, one.files) for one in new if (text := one.how_to_try)]

    def awaits_answer(self, message: Message) -> bool:
        """Evidence and verdicts that trail a satisfied behaviour need none, unless the verdict says outright: fail."""
        behaviour = self.behaviour_of(message)
        is_late = message.type in ("evidence", "verdict") and behaviour is not None and behaviour.state == "satisfied"
        return needs_reply(message) and (not is_late or message.status is not None)

    def _hear_owner(self, message: Message) -> None:
        if message.type == "problem":
            self.problem = message
            self.opening = self.opening if self.opening and not self.is_over else message
        self._hear_of_roadmap(message)
        self.last_with_owner = message
        if message.sender == OWNER:
            self.is_stopped = wording.says_stop(message)
            for behaviour in self.behaviours:
                behaviour.failed_rounds = 0

    def _hear_of_roadmap(self, message: Message) -> None:
        is_answer = message.sender == OWNER and self.last_with_owner and self.last_with_owner.type == "roadmap"
        if message is self.opening:
            self.approval = "missing"
        elif message.type == "roadmap":
            self.approval = "unanswered"
        elif self.approval != "missing" and (is_answer or message.type == "roadmap-verdict"):
            self.approval = "approved" if wording.says_approve(message) else "rejected"
            if self.approval == "rejected":
                self.last_rejection = message.seq


def needs_reply(message: Message) -> bool:
    """Whether the chain would stall if this were acknowledged and nothing sent."""
    if message.type == "verdict":
        return not wording.is_favourable(message)
    if message.sender == OWNER:
        return not wording.says_stop(message)
    return message.sender != SENTINEL and message.type != "broadcast"
