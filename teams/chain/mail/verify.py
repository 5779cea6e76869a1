"""Whether the ledger is what was written. Verifying only reads, and needs no lock."""

import hashlib
from dataclasses import dataclass, field

from relay.supervisor.text import counted, one_line
from relay.teams.chain.mail.ledger import ChainLedger, DamagedLedger, LedgerHead
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol import refusals
from relay.teams.chain.protocol.message import Message, Rejected
from relay.teams.chain.protocol.topology import Topology

_RESTORE = "Restore ledger.jsonl and head.json from git or a backup"


@dataclass
class LedgerVerification:
    head: LedgerHead = field(default_factory=LedgerHead)
    unhashed: int = 0
    broken: list[str] = field(default_factory=list)
    """Lines that were edited, removed, moved or added."""
    unanchored: list[str] = field(default_factory=list)
    """Disagreements with head.json."""
    irregular: list[str] = field(default_factory=list)
    """Breaches of today's topology, and changed attachments. The chain can go on in spite of them."""
    notes: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [*self.broken, *self.unanchored, *self.irregular]

    @property
    def remedy(self) -> str:
        if self.broken:
            return f"{_RESTORE}."
        if self.unanchored:
            return f"{_RESTORE}, or accept the ledger as it stands with `relay chain rebuild --accept`."
        return "Allow these edges in topology.json again, or restore the files."

    @property
    def summary(self) -> str:
        start = f"OK: {counted(self.head.count, 'message')}, topology + vocabulary + sequence intact"
        return f"{start}; hashes intact up to {self.head.hash[:16]}" if self.unhashed < self.head.count else start


def verify(paths: ChainPaths, topology: Topology) -> LedgerVerification:
    ledger, found = ChainLedger(paths), LedgerVerification()
    # The anchor is read first: a sender may add lines meanwhile, and never takes any away.
    try:
        anchor = ledger.read_head()
    except DamagedLedger:
        anchor = None
        found.unanchored.append("head.json is unreadable")
    reached = anchor == found.head
    is_sealed = False
    for number, line in ledger.lines():
        try:
            message = Message.parse(line)
        except ValueError as error:
            if line.endswith(b"\n"):
                found.broken.append(f"line {number} {error}")
            else:
                found.notes.append("the last line is unfinished; the next send sets it aside")
            continue
        is_sealed |= message.is_hashed or reached
        if problem := _break_at(found.head, message, is_sealed):
            found.broken.append(f"line {number}: {problem}")
        else:
            found.irregular += [f"line {number}: {problem}" for problem in _irregularities(paths, topology, message)]
        found.unhashed += not message.is_hashed
        # Going on from what the line claims reports each break once.
        found.head = LedgerHead(message.seq + 1, str(message.extra.get("hash") or found.head.after(message).hash))
        reached |= anchor == found.head
    _compare_with_anchor(found, anchor, reached)
    return found


def accept(mailboxes: Mailboxes) -> int:
    """Anchor the ledger as it stands, provided that its lines still follow from one another."""
    with mailboxes.lock():
        found = verify(mailboxes.paths, mailboxes.topology)
        if found.broken:
            raise Rejected(f"the ledger cannot be accepted: {found.broken[0]}. {found.remedy}")
        mailboxes.forget_from(found.head.count)
        mailboxes.ledger.anchor(found.head)
    return found.head.count


def _break_at(head: LedgerHead, message: Message, is_sealed: bool) -> str | None:
    if message.seq != head.count:
        return f"seq gap/disorder (got {message.seq}, expected {head.count}): a message was removed, moved or repeated"
    if not message.is_hashed:
        return f"#{message.seq} has no hash, so Relay did not write it" if is_sealed else None
    if message.extra.get("prev") != head.hash:
        return f"#{message.seq} does not follow from the lines before it: one of them was changed"
    return None if head.is_followed_by(message) else f"#{message.seq} was edited: its hash does not match"


def _irregularities(paths: ChainPaths, topology: Topology, message: Message) -> list[str]:
    problems = []
    try:
        refusals.check_edge(topology, message.sender, message.to, message.type)
    except Rejected as error:
        problems.append(str(error))
    for attachment in message.run.attachments if message.run else ():
        if attachment.sha256:
            path = paths.attachments / attachment.sha256
            if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != path.name:
                problems.append(f"the attachment {one_line(attachment.name)} ({path}) is missing or changed")
    return problems


def _compare_with_anchor(found: LedgerVerification, anchor: LedgerHead | None, reached: bool) -> None:
    count = found.head.count
    if anchor is None and found.unhashed < count and not found.unanchored:
        found.unanchored.append("head.json is missing, so a cut tail could not be seen")
    elif anchor and anchor.count > count:
        found.unanchored.append(f"the tail was cut: head.json counts {anchor.count} messages, the ledger {count}")
    elif anchor and not reached:
        found.unanchored.append(f"the first {anchor.count} messages are not the ones that head.json anchors")
    elif anchor is None and found.unhashed:
        found.notes.append("this ledger has no hashes, so an edit or a cut tail cannot be seen; a send seals it")
