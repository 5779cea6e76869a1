"""Which behaviour and which expectations a message is about. No I/O.

An id is known by its place in the conversation: what a need names is a behaviour, and what an expectation names beside
that is an expectation. Ids repeat, and many messages name no behaviour, so refs decide, then the reply, then order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from relay.teams.chain.protocol import ids
from relay.teams.chain.protocol.behaviour import Behaviour
from relay.teams.chain.protocol.message import NEED, OWNER, SENTINEL, Message

_ABOUT_EXPECTATIONS = ("expectation", "evidence", "verdict")


@dataclass(frozen=True)
class Topic:
    behaviour: Behaviour | None
    named: Sequence[str] = ()
    """The behaviours in its refs, including those that were never passed down."""
    expectations: Sequence[str] = ()


class Topics:
    def __init__(self) -> None:
        self.behaviours: list[Behaviour] = []
        self._by_id: dict[str, Behaviour] = {}
        self._by_seq: dict[int, Topic] = {}
        self._by_role: dict[str, Behaviour] = {}
        """What each role last heard or spoke about."""
        self._current: Behaviour | None = None
        self._needs: list[Behaviour] = []
        """Those that the Analyst has yet to turn into a behaviour."""
        self._from_owner: set[str] = set()
        """Refs on the Owner's edge, such as the numbers of a roadmap's iterations."""

    def named(self, name: str) -> Behaviour | None:
        return self._by_id.get(name.upper())

    def of(self, message: Message) -> Topic:
        """For a draft, where it would go if it were sent now."""
        return self._by_seq.get(message.seq) or self._find(message)

    def add(self, message: Message) -> None:
        if message.touches(OWNER):
            self._from_owner.update(map(str.upper, message.refs))
            if message.type == "problem":
                self._needs.clear()
        if message.touches(OWNER) or message.sender == SENTINEL:
            return
        topic = self._find(message)
        if not topic.behaviour and message.type in (NEED, "behaviour", "expectation"):
            topic = Topic(self._open(topic.named[0] if topic.named else "", message), topic.named, topic.expectations)
        self._by_seq[message.seq] = topic
        if not (behaviour := topic.behaviour):
            return
        self._current = behaviour
        if message.type != NEED:
            self._by_role |= {message.sender: behaviour, message.to: behaviour}
        if message.type in ("behaviour", "expectation") and behaviour in self._needs:
            self._needs.remove(behaviour)
        others = map(self.named, topic.named[1:]) if message.type == "behaviour-status" else ()
        for one in (behaviour, *filter(None, others)):
            one.add(message, topic.expectations)

    def _open(self, name: str, message: Message) -> Behaviour:
        """A need that came with no id takes the one that the next role gives it."""
        behaviour = next((one for one in self._needs if not one.id and message.type != NEED), None)
        if not behaviour:
            self.behaviours.append(behaviour := Behaviour(name))
        if message.type == NEED:
            self._needs.append(behaviour)
        behaviour.id, self._by_id[name.upper()] = name, behaviour
        return behaviour

    def _find(self, message: Message) -> Topic:
        refs = list({ref.upper(): ref for ref in map(ids.normal, message.refs)}.values())
        if message.type == NEED:
            return Topic(None, self._new_ids(refs))
        if message.type in _ABOUT_EXPECTATIONS:
            return self._find_expectations(message, refs)
        expectations = list(filter(ids.is_expectation, refs))
        if named := self._behaviours_in(refs):
            return Topic(self.named(named[0]), named, expectations)
        if message.touches(OWNER) or message.sender == SENTINEL:
            return Topic(None, (), expectations)
        behaviour = self._replied(message) or self._by_order(message)
        strange = [ref for ref in self._new_ids(refs) if not (behaviour and self._belongs(ref, behaviour))]
        if message.type == "behaviour-status":  # It may report on a whole iteration, by that one's number.
            strange = [ref for ref in strange if ref.upper() not in self._from_owner]
        is_new_name = message.type == "behaviour" or (message.type == "behaviour-status" and behaviour and behaviour.id)
        return Topic(None, strange) if strange and is_new_name else Topic(behaviour, (), expectations)

    def _find_expectations(self, message: Message, refs: list[str]) -> Topic:
        named, behaviour = self._behaviours_in(refs), self._replied(message) or self._by_order(message)
        if refs == named and not any(map(ids.is_behaviour, refs)):
            # Behaviours and expectations are both numbered 1, 2, 3. The behaviour comes first, or is left out.
            is_left_out = (
                len(refs) == 1 and message.type != "expectation" and behaviour and behaviour.expectation(*refs)
            )
            named = [] if is_left_out else named[:1]
        rest = [ref for ref in refs if ref.upper() not in map(str.upper, named)]
        if named:
            behaviour = self.named(named[0])
        elif message.type != "expectation" and not self._replied(message):
            behaviour = self._awaiting(message.type, rest, behaviour)
        rest = [ref for ref in rest if ids.is_expectation(ref) or not self._is_context(ref, behaviour)]
        if message.type == "expectation":
            return Topic(behaviour, named, _defined(message, rest, behaviour))
        known = [one.id if behaviour and (one := behaviour.expectation(ref)) else ref for ref in rest]
        return Topic(behaviour, named, list(dict.fromkeys(known)))

    def _behaviours_in(self, refs: Sequence[str]) -> list[str]:
        return [one.id if (one := self.named(ref)) else ref for ref in refs if self.named(ref) or ids.is_behaviour(ref)]

    def _new_ids(self, refs: Sequence[str]) -> list[str]:
        """The refs that can name a behaviour which has not been seen before."""
        possible = [ref for ref in refs if not ids.is_expectation(ref)]
        own = [ref for ref in possible if ref.upper() not in self._from_owner]
        return list(filter(ids.is_behaviour, refs)) or (own or possible)[:1]

    def _is_context(self, ref: str, behaviour: Behaviour | None) -> bool:
        """A ref that came down with the need, such as a ticket's number, is no expectation."""
        if not behaviour or behaviour.expectation(ref):
            return False
        above = (one for one in behaviour.messages if one.type in (NEED, "behaviour"))
        return any(ids.same(ref, theirs) for one in above for theirs in one.refs)

    def _belongs(self, ref: str, behaviour: Behaviour) -> bool:
        return behaviour.expectation(ref) is not None or self._is_context(ref, behaviour)

    def _replied(self, message: Message) -> Behaviour | None:
        topic = None if message.in_reply_to is None else self._by_seq.get(message.in_reply_to)
        return topic.behaviour if topic else None

    def _by_order(self, message: Message) -> Behaviour | None:
        if message.type in ("behaviour", "question") and self._needs:
            return self._needs[0]
        behaviour = self._by_role.get(message.sender)
        if not behaviour or (message.type == "expectation" and behaviour.state != "open"):
            return self._current
        return behaviour

    def _awaiting(self, kind: str, names: Sequence[str], usual: Behaviour | None) -> Behaviour | None:
        """The latest behaviour that waits for this evidence or verdict, or else one that has these expectations."""
        unsettled = (one for one in reversed(self.behaviours) if one.state == "open")
        having = [one for one in (usual, *unsettled) if one and any(map(one.expectation, names))]
        for behaviour in having:
            if any(one and one.awaits(kind) for one in map(behaviour.expectation, names)):
                return behaviour
        return having[0] if having else usual


def _defined(message: Message, refs: Sequence[str], behaviour: Behaviour | None) -> list[str]:
    """Beside ids such as E1, another ref is only a label, unless it starts a line as they do."""
    in_body = ids.defined_in(message.body, refs)
    if any(map(ids.is_numbered_expectation, refs)):
        refs = [ref for ref in refs if ids.is_expectation(ref) or ref in in_body]
    earlier = behaviour.expectations if behaviour else ()
    spelling = {name.upper(): name for name in (*in_body, *refs, *earlier)}
    return list(dict.fromkeys(spelling[name.upper()] for name in (*refs, *in_body)))
