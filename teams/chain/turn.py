"""One waking of a role, and the rules for which of its messages it has handled."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

from relay.supervisor.store import files
from relay.teams.chain import wording
from relay.teams.chain.folder import Folder
from relay.teams.chain.ledger import VERSION
from relay.teams.chain.message import BUILDER, Message
from relay.teams.chain.story import Story, needs_reply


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
    def read(cls, folder: Folder) -> "Turn | None":
        try:
            data = json.loads(folder.turn.read_bytes())
        except FileNotFoundError:
            return None
        return cls(*(data[one.name] for one in fields(cls)))

    def save(self, folder: Folder) -> None:
        files.replace(folder.turn, json.dumps({"v": VERSION, **asdict(self)}))

    def replies(self, story: Story) -> list[Message]:
        fresh = [one for one in story.messages[self.since :] if one.sender == self.role]
        return [*(story.messages[seq] for seq in self.sent_before), *fresh]


def earlier_replies(story: Story, mail: Sequence[Message]) -> list[Message]:
    waiting = {message.seq for message in mail}
    later = story.messages[mail[0].seq :] if mail else []
    return [one for one in later if one.sender == mail[0].to and one.in_reply_to in waiting]


def is_whole(story: Story, mail: Sequence[Message], replies: Sequence[Message]) -> bool:
    """Whether replies that were cut off are a complete answer, so that no session has to finish them."""
    if not replies:
        return False
    last = replies[-1]
    if last.sender == BUILDER:
        return set().union(*map(wording.expectation_ids, mail)) <= set().union(*map(wording.expectation_ids, replies))
    if last.type == "expectation":
        behaviour = story.behaviour_of(last)
        return behaviour is not None and behaviour.has_integration
    return last.type != "increment" and needs_reply(last)


def handled(
    waiting: Sequence[Message], replies: Sequence[Message], *, is_finished: bool, acks_itself: bool
) -> list[Message]:
    """The waiting messages to acknowledge. An agent that acknowledges by itself may be taking them one at a time."""
    if not is_finished:
        return []
    answered = {reply.in_reply_to for reply in replies}
    proven = set().union(*map(wording.expectation_ids, replies))

    def is_handled(message: Message) -> bool:
        if message.seq in answered:
            return True
        if message.type == "expectation":
            return bool(replies) and set(wording.expectation_ids(message)) <= proven
        return not acks_itself and (bool(replies) or not needs_reply(message))

    return [message for message in waiting if is_handled(message)]
