"""The ledger and the mailboxes, kept in step. The ledger is the truth; a mailbox file only says what is waiting."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.lock import locked
from relay.supervisor.store.user_files import locate
from relay.supervisor.text import timestamp
from relay.teams.backup import Backup
from relay.teams.chain.mail.ledger import VERSION, ChainLedger, LedgerHead
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol import refusals
from relay.teams.chain.protocol.message import Message, Rejected
from relay.teams.chain.protocol.topology import DEFAULT_TEXT, Topology, is_name
from relay.teams.disk import keep_out_of_git, pieces_backwards

LOCK_SECONDS = 60


class Mailboxes:
    def __init__(self, paths: ChainPaths) -> None:
        self.paths = paths
        self.ledger = ChainLedger(paths)
        self.backup = Backup("chain", paths.project, paths.root)
        self.topology = Topology.load(paths.topology)

    def put_back(self) -> None:
        """If git has taken the ledger away during a run. The spare mailboxes may be older than the spare ledger."""
        if self.backup.put_back_record():
            self.topology = Topology.load(self.paths.topology)
            self.rebuild()

    def initialise(self) -> None:
        """Make what is missing, and keep what is there."""
        with self.settled():
            if not locate(self.paths.topology).exists():
                files.replace(self.paths.topology, DEFAULT_TEXT)
            self._restore()
            files.append(self.paths.ledger, b"")

    def lock(self) -> AbstractContextManager[None]:
        keep_out_of_git(self.paths.local)
        refusal = f"Another process has held {self.paths.lock} for {LOCK_SECONDS} s. End it, then try again."
        return locked(self.paths.lock, timeout=LOCK_SECONDS, refusal=refusal)

    @contextmanager
    def settled(self) -> Iterator[LedgerHead]:
        """Hold the lock, with any send that a crash interrupted carried through."""
        self.put_back()
        with self.lock():
            head, unanchored = self.ledger.open()
            for message in unanchored:
                if not self._file(message, "done").exists():
                    self._put(message, "inbox")
            if unanchored:
                self.ledger.anchor(head)
            yield head

    def send(self, draft: Message, check: Callable[[], None] = lambda: None) -> Message:
        """`check` runs under the lock, so what it saw still holds when the message is written."""
        refusals.check_edge(self.topology, draft.sender, draft.to, draft.type)
        with self.settled() as head:
            check()
            if draft.to in self.topology.mailbox_roles and not (self.paths.mailboxes / draft.to / "inbox").is_dir():
                self._restore()
            message = self.ledger.append(head, draft)
            self._put(message, "inbox")
            self.ledger.anchor(LedgerHead(head.count + 1, message.extra["hash"]))
        return message

    def pending(self, role: str, limit: int | None = None) -> list[Message]:
        """Oldest first, as the ledger has them. A file that matches no line is passed over."""
        if role not in self.topology.mailbox_roles:
            return []
        with self.settled():
            inbox = self.paths.mailboxes / role / "inbox"
            if not inbox.is_dir():
                self._restore()
            found: list[Message] = []
            for seq, path in sorted((_seq_of(path), path) for path in inbox.glob("*.json")):
                message = self.ledger.get(seq)
                if message and path == self._file(message, "inbox") and not self._file(message, "done").exists():
                    found.append(message)
                    if len(found) == limit:
                        break
            return found

    def peek(self) -> dict[str, list[Message]]:
        """What waits for each role, oldest first, with no lock taken and nothing written or mended."""
        waiting = [message for message, is_done in self._mail() if not is_done][::-1]
        return {role: [one for one in waiting if one.to == role] for role in self.topology.mailbox_roles}

    def is_pending(self, message: Message) -> bool:
        return self._file(message, "inbox").exists() and not self._file(message, "done").exists()

    def ack(self, role: str, seq: int) -> None:
        with self.settled():
            message = self.ledger.get(seq)
            if not message or message.to != role or not self.is_pending(message):
                raise Rejected(f"no pending message #{seq} in {role}'s inbox")
            if not self.paths.acks.exists():
                self._restore()
            if any(islice(pieces_backwards(self.paths.acks), 1)):
                files.append(self.paths.acks, b"\n")  # It ends a line that a crash tore.
            files.append(self.paths.acks, _ack_line(seq))
            self._put(message, "done")
            files.remove(self._file(message, "inbox"))

    def rebuild(self) -> int:
        """Returns how many mailbox files were missing or wrong."""
        with self.settled():
            return self._restore()

    def forget_from(self, seq: int) -> None:
        """These seqs will be given out again, so nothing may remember them. The caller holds the lock."""
        for path in self.paths.mailboxes.glob("*/*/*.json"):
            if _seq_of(path) >= seq:
                files.append(self.paths.local / "cut-messages.json", path.read_bytes())
                files.remove(path)
        if self.paths.acks.exists():
            files.replace(self.paths.acks, b"".join(_ack_line(one) for one in sorted(self._acked()) if one < seq))
        for path in (self.paths.turn, self.paths.recheck, self.paths.set_aside, *self.paths.drafts.glob("*.json")):
            files.remove(path)

    def _mail(self) -> Iterator[tuple[Message, bool]]:
        """Each message that belongs in a mailbox, newest first, and whether it is done.

        With no record of its acknowledgement, an old message counts as done if its recipient has spoken since.
        """
        acked, has_record = self._acked(), self.paths.acks.exists()
        spoke: set[str] = set()
        for message in self.ledger.backwards():
            if message.to in self.topology.mailbox_roles and is_name(message.sender) and is_name(message.type):
                is_unrecorded = not has_record and message.to in spoke and not self._file(message, "inbox").exists()
                yield message, message.seq in acked or is_unrecorded or self._file(message, "done").exists()
            spoke.add(message.sender)

    def _restore(self) -> int:
        has_record, mended, done_seqs = self.paths.acks.exists(), 0, []
        for message, is_done in self._mail():
            box = "done" if is_done else "inbox"
            if not _holds(self._file(message, box), message):
                self._put(message, box)
                mended += 1
            if is_done:
                files.remove(self._file(message, "inbox"))
                done_seqs.append(message.seq)
        if not has_record:
            files.replace(self.paths.acks, b"".join(map(_ack_line, reversed(done_seqs))))
        for role in self.topology.mailbox_roles:
            for box in ("inbox", "done"):
                (self.paths.mailboxes / role / box).mkdir(parents=True, exist_ok=True)
        return mended

    def _acked(self) -> set[int]:
        found = set()
        for line in self.paths.acks.read_bytes().splitlines() if self.paths.acks.exists() else ():
            with suppress(ValueError, KeyError, TypeError):
                found.add(int(json.loads(line)["seq"]))
        return found

    def _file(self, message: Message, box: str) -> Path:
        return self.paths.mailboxes / message.to / box / f"{message.seq:04}-{message.sender}-{message.type}.json"

    def _put(self, message: Message, box: str) -> None:
        if message.to in self.topology.mailbox_roles:
            files.replace(self._file(message, box), json.dumps(message.as_json(), indent=2) + "\n")


def open_mailboxes(paths: ChainPaths) -> Mailboxes:
    """For a command that needs the chain to be there."""
    (mailboxes := Mailboxes(paths)).put_back()
    paths.require()
    return mailboxes


def _seq_of(path: Path) -> int:
    number = path.name.partition("-")[0]
    return int(number) if number.isascii() and number.isdigit() else -1


def _ack_line(seq: int) -> bytes:
    return json.dumps({"v": VERSION, "seq": seq, "ts": timestamp()}, separators=(",", ":")).encode() + b"\n"


def _holds(path: Path, message: Message) -> bool:
    try:
        return Message.parse(path.read_bytes()) == message
    except (FileNotFoundError, ValueError):
        return False
