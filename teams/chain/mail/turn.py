"""One waking of a role, and the rules for which of its messages it has handled."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from relay.supervisor.store import files
from relay.teams.chain.mail.ledger import VERSION
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import BUILDER, INTERPRETER, Message
from relay.teams.chain.protocol.state import ChainState, needs_reply
from relay.teams.disk import read_state


@dataclass(frozen=True)
class Turn:
    """On disk from before its session starts until what it handled is acknowledged."""

    role: str
    mail: Sequence[int]
    """The messages that it was woken for."""
    since: int
    """The ledger's length at that moment."""
    sent_before: Sequence[int] = ()
    """Replies to that mail from a session that was cut short."""
    has_ended: bool = False
    """The session came to its own end."""
    handled: Sequence[int] = ()
    """Saved before the first is acknowledged, so that a crash among them cannot change the rest."""

    @classmethod
    def read(cls, paths: ChainPaths) -> "Turn | None":
        return read_state(paths.turn, cls)

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.turn, json.dumps({"v": VERSION, **asdict(self)}))

    def replies(self, state: ChainState) -> list[Message]:
        fresh = [one for one in state.messages[self.since :] if one.sender == self.role]
        return [*(state.messages[seq] for seq in self.sent_before), *fresh]


def earlier_replies(state: ChainState, mail: Sequence[Message]) -> list[Message]:
    waiting = {message.seq for message in mail}
    later = state.messages[mail[0].seq :] if mail else []
    return [one for one in later if one.sender == mail[0].to and one.in_reply_to in waiting]


def is_whole(state: ChainState, mail: Sequence[Message], replies: Sequence[Message]) -> bool:
    """Whether replies that were cut off are a complete answer, so that no session has to finish them."""
    if not replies:
        return False
    last = replies[-1]
    if last.sender == BUILDER:
        return all(_covers(state, _about_the_same(state, message, replies), message) for message in mail)
    if last.type == "expectation":
        behaviour = state.behaviour_of(last)
        return behaviour is not None and behaviour.has_integration
    return last.type != "increment" and needs_reply(last)


def handled(
    state: ChainState, waiting: Sequence[Message], replies: Sequence[Message], *, acks_itself: bool = False
) -> list[Message]:
    """The waiting messages to acknowledge. An agent that acknowledges by itself may be taking them one at a time."""
    answered = {reply.in_reply_to for reply in replies}

    def is_handled(message: Message) -> bool:
        if message.seq in answered:
            return True
        related = _about_the_same(state, message, replies)
        if message.type == "expectation":
            return bool(related) and _covers(state, related, message)
        return not acks_itself and (bool(related) or not state.awaits_answer(message))

    return [message for message in waiting if is_handled(message)]


def _about_the_same(state: ChainState, message: Message, replies: Sequence[Message]) -> Sequence[Message]:
    """Only the Interpreter answers news of one behaviour by moving on to another."""
    behaviour = state.behaviour_of(message)
    if behaviour is None or message.to == INTERPRETER:
        return replies
    return [
        one
        for one in replies
        if state.behaviour_of(one) in (behaviour, None) or behaviour.id in state.topics.of(one).named
    ]


def _covers(state: ChainState, replies: Sequence[Message], message: Message) -> bool:
    return state.expectations_of(message) <= set().union(*map(state.expectations_of, replies))
