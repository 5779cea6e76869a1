"""Messages as text, for people and for prompts."""

from collections.abc import Mapping
from textwrap import indent
from typing import Any

from relay.supervisor.text import counted, one_line, plain
from relay.teams.chain.protocol.message import Message


def inbox_line(message: Message) -> str:
    return one_line(f"#{message.seq} from {message.sender} {message.tags}", 400) + f": {one_line(message.body, 80)}"


def summary(message: Message) -> str:
    outcome = f" (its command {message.run['ending']})" if message.run else ""
    return f"{one_line(message.heading)}: {one_line(message.body, 120)}{outcome}"


def full(message: Message) -> str:
    """Only Relay's own lines start in the first two columns, so a body cannot pass for a heading or a result."""
    notes = [f"  | {line}" for fact in facts(message) for line in fact.split("\n")]
    return "\n".join([one_line(message.heading, 400), indent(plain(message.body), "    "), *map(plain, notes)])


def facts(message: Message) -> list[str]:
    """What Relay recorded beside the sender's words."""
    found = ["written by Relay, not by a model"] if message.is_from_relay else []
    if "status" in message.extra:
        found.append(f"status: {message.extra['status']}")
    if run := message.run:
        where = f"commit {run['commit'][:12]}" if run["commit"] else "a folder with no commit"
        where += " with uncommitted changes" if run["dirty"] else ""
        found += [f"Relay ran: {run['command']}", f"It {run['ending']} on {where}."]
        found.append(f"Output:\n{run['output']}" if run["output"] else "It printed nothing.")
        for one in run["attachments"]:
            kept = one.get("problem") or f"({counted(one['bytes'], 'byte')}) is kept as evidence/{one['sha256']}"
            found.append(f"Attachment {one['name']} {kept}\n{one.get('excerpt', '')}".rstrip())
    elif message.type == "evidence":
        found.append("Narrated: Relay ran nothing for this, so it counts for no expectation.")
    found += [f"REGRESSION: {describe_regression(result)}." for result in message.regressions]
    if message.recheck and message.recheck["ran"] and not message.regressions:
        found.append(f"No regression: {counted(message.recheck['ran'], 'earlier command')} passed again.")
    return found


def describe_regression(result: Mapping[str, Any]) -> str:
    names = " ".join([result["behaviour"], ",".join(result["expectations"])]).strip()
    return f"{names} no longer holds: its evidence (#{result['seq']}) {result['ending']} when it was run again"
