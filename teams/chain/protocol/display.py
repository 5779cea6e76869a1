"""Messages as text, for people and for prompts."""

from dataclasses import replace
from textwrap import indent

from relay.supervisor.text import counted, one_line, plain
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.stamps import EvidenceRun


def inbox_line(message: Message) -> str:
    return one_line(f"#{message.seq} from {message.sender} {message.tags}", 400) + f": {one_line(message.body, 80)}"


def summary(message: Message) -> str:
    outcome = f" (its command {message.run.ending})" if message.run else ""
    if message.run and message.run.gate:
        outcome += f" (but {one_line(message.run.gate.reason)})"
    return f"{one_line(message.heading)}: {one_line(message.body, 120)}{outcome}"


def for_role(message: Message) -> str:
    """Without what is stamped for the Owner alone, which may name files."""
    extra = {name: value for name, value in message.extra.items() if name != "how_to_try"}
    return full(replace(message, extra=extra))


def full(message: Message) -> str:
    """Only Relay's own lines start in the first two columns, so a body cannot pass for a heading or a result."""
    notes = [f"  | {line}" for fact in facts(message) for line in fact.split("\n")]
    return "\n".join([one_line(message.heading, 400), indent(plain(message.body), "    "), *map(plain, notes)])


def facts(message: Message) -> list[str]:
    """What Relay recorded beside the sender's words."""
    found = ["written by Relay, not by a model"] if message.is_from_relay else []
    if message.status is not None:
        found.append(f"status: {message.status}")
    if run := message.run:
        found += _run_facts(run)
    elif message.type == "evidence":
        found.append("Narrated: Relay ran nothing for this, so it counts for no expectation.")
    if message.instruction:
        found.append(f"For the Owner, who gets it from Relay: {message.instruction}")
    for one in message.how_to_try:
        found.append(f"To try {one.behaviour or 'it'}: {one.text}")
        found += [f"Its evidence produced {file}" for file in one.files]
    found += [f"REGRESSION: {one}." for one in message.regressions]
    if message.recheck and message.recheck.ran and not message.regressions:
        found.append(f"No regression: {counted(message.recheck.ran, 'earlier command')} passed again.")
    return found


def _run_facts(run: EvidenceRun) -> list[str]:
    where = f"commit {run.commit[:12]}" if run.commit else "a folder with no commit"
    where += " with uncommitted changes" if run.dirty else ""
    found = [f"Relay ran: {run.command}", f"It {run.ending} on {where}."]
    found.append(f"Output:\n{run.output}" if run.output else "It printed nothing.")
    for one in run.attachments:
        kept = one.problem or f"({counted(one.bytes, 'byte')}) is kept as evidence/{one.sha256}"
        found.append(f"Attachment {one.name} {kept}\n{one.excerpt}".rstrip())
    if run.changed_checks:
        found.append("\n".join(["CHANGED CHECKS: the Builder altered what was there before.", *run.changed_checks]))
    if run.passes_before:
        found.append(
            f"PASSES WITHOUT THE WORK: with the same tests and scripts, the command also exits 0 on commit "
            f"{run.passes_before[:12]}, from before this behaviour. Its exit code shows nothing new."
        )
    if run.gate:
        refusal = f"FAILED: this commit cannot be delivered, so the evidence does not count: {run.gate.reason}."
        found.append(f"{refusal}\n{run.gate.output}".rstrip())
    return found
