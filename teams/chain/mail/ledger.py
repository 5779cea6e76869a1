"""ledger.jsonl and its anchor. Nothing here but `__iter__` costs more as the ledger grows.

Each line carries the hash of the one before it and its own. head.json holds the count and the last hash, so a cut
tail shows too. Hashes cover a message's fields and not its bytes, so a checkout that changes line ends breaks nothing.
"""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files
from relay.supervisor.store.secrets import hide, hide_in_record
from relay.supervisor.text import timestamp
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.disk import pieces_backwards

VERSION = 1


@dataclass(frozen=True)
class LedgerHead:
    count: int = 0
    hash: str = "0" * 64

    def after(self, message: Message) -> "LedgerHead":
        """Lines that have no hash of their own are folded in too, so the first hashed line seals them."""
        fields = {name: value for name, value in message.as_json().items() if name != "hash"} | {"prev": self.hash}
        text = json.dumps(fields, sort_keys=True, separators=(",", ":"))
        return LedgerHead(self.count + 1, hashlib.sha256(text.encode()).hexdigest())

    def is_followed_by(self, message: Message) -> bool:
        claimed = (message.seq, message.extra.get("prev"), message.extra.get("hash"))
        return claimed == (self.count, self.hash, self.after(message).hash)


class DamagedLedger(RelayError):
    def __init__(self, paths: ChainPaths, problem: str) -> None:
        super().__init__(f"{paths.ledger}: {problem}. `relay chain verify` says what is wrong.", Exit.FAULT)


class ChainLedger:
    """Writers hold the folder's lock."""

    def __init__(self, paths: ChainPaths) -> None:
        self.paths = paths
        self.path = paths.ledger

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """With their numbers from 1. The last may be unfinished."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not _is_blank(line):
                    yield number, line
                if not line.endswith(b"\n"):
                    return  # Its writer may add the rest, which is no line of its own.

    def __iter__(self) -> Iterator[Message]:
        for number, line in self.lines():
            if message := self._read(line, f"line {number}"):
                yield message

    def backwards(self) -> Iterator[Message]:
        for line in self._lines_backwards():
            if not _is_blank(line) and (message := self._read(line, "a line")):
                yield message

    def since(self, seq: int) -> list[Message]:
        return list(takewhile(lambda message: message.seq >= seq, self.backwards()))[::-1]

    def get(self, seq: int) -> Message | None:
        """By bisection on the file."""
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            low, high = 0, file.seek(0, os.SEEK_END)
            while low < high:
                middle = (low + high) // 2
                file.seek(max(0, middle - 1))
                if middle:
                    file.readline()
                line = next((line for line in file if not _is_blank(line)), b"")
                message = self._read(line, "a line")
                if message and message.seq == seq:
                    return message
                low, high = (file.tell(), high) if message and message.seq < seq else (low, middle)
        return None

    def read_head(self) -> LedgerHead | None:
        try:
            data = json.loads(self.paths.head.read_bytes())
            if data["v"] > VERSION:
                raise RelayError(f"{self.paths.head} has the newer format version {data['v']}. Upgrade Relay.")
            if type(data["count"]) is not int or data["count"] < 0 or not isinstance(data["hash"], str):
                raise ValueError
            return LedgerHead(data["count"], data["hash"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise DamagedLedger(self.paths, "its anchor, head.json, is unreadable") from None

    def anchor(self, head: LedgerHead) -> None:
        files.replace(self.paths.head, json.dumps({"v": VERSION, "count": head.count, "hash": head.hash}) + "\n")

    def open(self) -> tuple[LedgerHead, list[Message]]:
        """The true head, and the messages that a crash left written but not yet anchored."""
        head = self.read_head() or self._adopt()
        recent = self.since(head.count - 1)
        if head.count:
            last = recent.pop(0) if recent else None
            if not last or last.seq != head.count - 1:
                raise DamagedLedger(self.paths, "messages are missing from its end")
            if last.is_hashed and LedgerHead(last.seq, str(last.extra.get("prev"))).after(last) != head:
                raise DamagedLedger(self.paths, "its last message is not the one that was anchored")
        for message in recent:
            if not head.is_followed_by(message):
                raise DamagedLedger(self.paths, f"#{message.seq} was not written by Relay")
            head = head.after(message)
        self._mend_tail()
        return head, recent

    def append(self, head: LedgerHead, draft: Message) -> Message:
        """Once this returns, the message is sent: whoever next holds the lock can finish the rest."""
        message = replace(
            draft, body=hide(draft.body), extra=hide_in_record(draft.extra), seq=head.count, ts=timestamp()
        )
        message = replace(message, extra={**message.extra, "prev": head.hash, "hash": head.after(message).hash})
        files.append(self.path, json.dumps(message.as_json(), separators=(",", ":")).encode() + b"\n")
        return message

    def _adopt(self) -> LedgerHead:
        """Anchor a ledger that is new, or that the original tool wrote."""
        head = LedgerHead()
        for message in self:
            if message.is_hashed:
                raise DamagedLedger(self.paths, "its anchor, head.json, is missing")
            if message.seq != head.count:
                raise DamagedLedger(self.paths, f"#{message.seq} stands where #{head.count} belongs")
            head = head.after(message)
        self.anchor(head)
        return head

    def _mend_tail(self) -> None:
        tail = next(self._lines_backwards(), b"")
        if tail and self._read(tail, "the last line"):
            files.append(self.path, b"\n")
        elif tail:
            files.append(self.paths.local / "ledger.torn", tail + b"\n")
            files.truncate(self.path, self.path.stat().st_size - len(tail))

    def _read(self, line: bytes, where: str) -> Message | None:
        """None for a line that is still being written, or that a crash tore."""
        try:
            return Message.parse(line)
        except ValueError as error:
            if line.endswith(b"\n"):
                raise DamagedLedger(self.paths, f"{where} {error}") from None
            return None

    def _lines_backwards(self) -> Iterator[bytes]:
        """With their newlines, so the first is empty unless it is unfinished."""
        return (piece + b"\n" if index else piece for index, piece in enumerate(pieces_backwards(self.path)))


def _is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()
