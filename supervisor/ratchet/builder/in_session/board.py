"""What builders may read of the run, in a folder outside the user's repository. Only the supervisor writes it."""

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.journal import Journal
from relay.supervisor.store.secrets import hide


@dataclass
class PastRound:
    number: int
    commit: str
    summary: str
    notes: str
    caveats: list[str] = field(default_factory=list)
    revision: str | None = None
    """The commit that was judged in the place of the builder's."""
    verdict: str = "is not judged yet"


class Board:
    """All slots write to it, one at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / "ledger.jsonl"
        self._intentions = folder / "intentions.json"
        self._lock = threading.Lock()
        self._copied = 0
        self._posted: dict[int, str] = {}

    def copy_ledger(self, ledger: Journal) -> None:
        """The whole of it the first time, and from then on only what is new."""
        with self._lock:
            if not self._copied or not self.ledger.is_file() or self.ledger.stat().st_size != self._copied:
                files.replace(self.ledger, "", durable=False)
                self._copied = 0
                self._post()
            with self.ledger.open("ab") as copy:
                self._copied += sum(copy.write(line) for line in ledger.lines(self._copied))

    def ledger_contents(self) -> bytes:
        with self._lock:
            return self.ledger.read_bytes() if self.ledger.is_file() else b""

    def rounds(self) -> list[PastRound]:
        """In the order in which they were submitted."""
        found: dict[int, PastRound] = {}
        for line in map(json.loads, Journal(self.ledger, self.ledger).lines()):
            if line["kind"] == "round":
                found[line["round"]] = PastRound(
                    line["round"], line["commit"], line["summary"], line["handover"], line.get("caveats", [])
                )
            elif line["kind"] == "revision":
                found[line["round"]].revision = line["commit"]
            elif line["kind"] == "verdict":
                outcome = "won" if line["promoted"] else "was not promoted"
                found[line["round"]].verdict = f"{outcome}: {line['reason']}"
            elif line["kind"] == "overruling" and not line["refusal"]:
                said = f"won, and the user dropped it: {line['reason']}" if line["action"] == "drop" else "was accepted"
                for number in line["rounds"]:
                    found[number].verdict = said
            elif line["kind"] == "amend":
                for number in line.get("gone", ()):
                    found[number].verdict = "won, and the user took it out again"
        return list(found.values())

    def post_intention(self, number: int, idea: str) -> None:
        with self._lock:
            if self._posted.get(number) != idea:
                self._posted[number] = idea
                self._post()

    def withdraw_intention(self, number: int) -> None:
        with self._lock:
            if self._posted.pop(number, None) is not None:
                self._post()

    def show_intentions(self, intentions: dict[int, str]) -> None:
        """For a worker's copy of the board."""
        self._posted = intentions
        self._post()

    def _post(self) -> None:
        files.replace(self._intentions, hide(json.dumps(self._posted)), durable=False)

    def intentions(self) -> dict[int, str]:
        """What each round that is in work, or not yet judged, is trying."""
        posted = json.loads(self._intentions.read_bytes()) if self._intentions.exists() else {}
        return {int(number): text for number, text in posted.items()}
