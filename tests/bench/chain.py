"""`relay chain send` must not slow down as the ledger grows."""

import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from relay.teams.chain.mail.ledger import LedgerHead
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.roles.client import RoleClient
from tests.support import RELAY

SHORT, LONG = 100, 100_000
LIMIT = 2.0
REPEATS = 15


def measure() -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        chains = [_chain_of(count, Path(scratch, str(count))) for count in (SHORT, LONG)]
        return [
            ("chain send: the command, 100,000 messages against 100", _ratio(_command, chains), LIMIT),
            ("chain send: without Python's start, 100,000 messages against 100", _ratio(_call, chains), LIMIT),
        ]


def _chain_of(count, root):
    """A true ledger with a name in the inbox for each message, written in bulk."""
    mailboxes, head = Mailboxes(ChainPaths(root)), LedgerHead()
    mailboxes.initialise()
    inbox = mailboxes.paths.mailboxes / "interpreter" / "inbox"
    with mailboxes.paths.ledger.open("w") as ledger:
        for seq in range(count):
            message = Message("owner", "interpreter", "feedback", "A sentence of feedback. " * 8, seq=seq)
            message = replace(message, extra={"prev": head.hash, "hash": (head := head.after(message)).hash})
            ledger.write(line := json.dumps(message.as_json()) + "\n")
            path = inbox / f"{seq:04}-owner-feedback.json"
            # A send meets the inbox's names and never its contents, and links are far quicker to make than files.
            if seq % 1000:
                path.hardlink_to(inbox / f"{seq - seq % 1000:04}-owner-feedback.json")
            else:
                path.write_text(line)
    mailboxes.ledger.anchor(head)
    return mailboxes.paths


def _command(paths):
    flags = ["--as", "owner", "--to", "interpreter", "--type", "feedback", "--body", "More.", "--reply", "0"]
    subprocess.run([RELAY, "chain", "send", "--root", paths.root, *flags], check=True, capture_output=True)


def _call(paths):
    RoleClient(Mailboxes(paths), "owner").send("interpreter", "feedback", "More.", reply=0)


def _ratio(send, chains):
    """The two take turns, so that a busy moment of the machine falls on both."""
    seconds = {paths: [] for paths in chains}
    for _ in range(REPEATS):
        for paths in chains:
            began = time.perf_counter()
            send(paths)
            seconds[paths].append(time.perf_counter() - began)
    short, long = map(statistics.median, seconds.values())
    return long / short
