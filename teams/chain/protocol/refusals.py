"""Every reason to refuse a message. Each check raises Rejected, and none reads or writes anything."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from relay.supervisor.text import one_line
from relay.teams.chain.protocol import wording
from relay.teams.chain.protocol.behaviour import NO_EXPECTATIONS
from relay.teams.chain.protocol.message import EXAMINER, MAX_BODY_BYTES, Message, Rejected
from relay.teams.chain.protocol.stamps import Regression
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.protocol.topology import Topology

MAX_REFS = 100
MAX_REF_LENGTH = 100
MAX_ATTACHMENTS = 20
MAX_COMMAND_BYTES = 32 * 1024
MAX_INSTRUCTION_LENGTH = 2000


def check_role(claimed: str | None, launched: str | None) -> None:
    if launched and claimed and claimed != launched:
        raise Rejected(f"role violation: this session is the {launched} and cannot act as {one_line(claimed, 40)}.")
    if not launched and not claimed:
        raise Rejected("no role is given. Add --as ROLE.")


def check_edge(topology: Topology, sender: str, to: str, kind: str) -> None:
    if (sender, to) not in topology.allowed:
        pair = f"{one_line(sender, 40)} may not speak to {one_line(to, 40)}"
        neighbours = ", ".join(topology.edges_from(sender)) or "-"
        raise Rejected(f"topology violation: {pair}. It may write to: {neighbours}.")
    if not topology.allows(sender, to, kind):
        problem = f"'{one_line(kind, 40)}' is not allowed on edge {sender}>{to}"
        raise Rejected(f"vocabulary violation: {problem}. Use one of: {', '.join(topology.allowed[sender, to])}.")


def check_content(draft: Message) -> None:
    if not draft.body.strip():
        raise Rejected("the body is empty. Say something with --body, --body-file or standard input.")
    if len(draft.body.encode()) > MAX_BODY_BYTES:
        raise Rejected(f"the body is larger than the limit of {MAX_BODY_BYTES // 1024} KiB. Shorten it.")
    if len(draft.refs) > MAX_REFS or any(len(name) > MAX_REF_LENGTH for name in draft.refs):
        raise Rejected(f"the limit is {MAX_REFS} refs of {MAX_REF_LENGTH} characters. Use ids such as B1 and E2.")
    if draft.status and draft.status not in wording.STATUSES.get(draft.type, ()):
        known = "; ".join(f"{name} takes {' or '.join(words)}" for name, words in wording.STATUSES.items())
        problem = f"{draft.type} has no status '{one_line(draft.status, 40)}'"
        raise Rejected(f"vocabulary violation: {problem}. Only {known}.")
    if "try" in draft.extra and draft.type != "evidence":
        raise Rejected(f"vocabulary violation: only evidence says how to try the work, and this is {draft.type}.")
    if len(draft.instruction or "") > MAX_INSTRUCTION_LENGTH:
        raise Rejected(f"the limit for how to try the work is {MAX_INSTRUCTION_LENGTH} characters. Shorten it.")


def check_reply(seq: int, answered: Message | None, *, is_launched: bool) -> None:
    """`answered` is None where the sender cannot see such a message."""
    if not answered:
        where = " on your edges" if is_launched else ""
        raise Rejected(f"a reply to nothing: there is no message #{seq}{where}. Correct --reply, or leave it out.")


def check_command(draft: Message, command: str, attachments: Sequence[str], *, is_recordable: bool) -> None:
    if draft.type != "evidence":
        raise Rejected(f"vocabulary violation: only evidence has a command or attachments, and this is {draft.type}.")
    if not command.strip():
        raise Rejected("the command is missing. Give the shell command that shows the expectation to hold, with --run.")
    if not is_recordable or "\0" in command:
        raise Rejected("the command holds a secret's value, or is not text. Name the variable instead, as in $TOKEN.")
    if len(command.encode()) > MAX_COMMAND_BYTES or len(attachments) > MAX_ATTACHMENTS:
        limits = f"a command of {MAX_COMMAND_BYTES // 1024} KiB and {MAX_ATTACHMENTS} attachments"
        raise Rejected(f"the limit is {limits}. Put the steps in a script, and attach less.")
    for name in attachments:
        if name.startswith("/") or ".." in PurePosixPath(name).parts or not name.isprintable():
            raise Rejected(f"the attachment {one_line(name)} must be a path from where the command runs, without `..`.")


def check_roadmap(state: ChainState) -> None:
    """Before a need is passed down."""
    if state.approval in ("unanswered", "rejected"):
        problem = "has not answered" if state.approval == "unanswered" else "did not approve"
        raise Rejected(
            f"roadmap violation: the Owner {problem} the latest roadmap, so no work may start. Wait for their answer. "
            "If they gave one, send a roadmap that takes it into account, and ask them to reply with: approve"
        )


def needs_evidence(draft: Message) -> bool:
    return draft.type == "behaviour-status" and wording.is_favourable(draft)


def check_evidence(state: ChainState, draft: Message, regressions: Sequence[Regression]) -> None:
    """A behaviour is satisfied only by commands that Relay ran, and that still pass."""
    topic = state.topics.of(draft)
    for name in topic.named or [""]:
        behaviour = state.topics.named(name) if name else topic.behaviour
        gaps = behaviour.gaps() if behaviour else [NO_EXPECTATIONS]
        if behaviour and draft.sender != EXAMINER and behaviour.examiners_report != "satisfied":
            said = "reported it as unsatisfied" if behaviour.examiners_report else "has not reported it as satisfied"
            gaps.append(f"the Examiner {said}")
        current = {message.seq for message in behaviour.evidence} if behaviour else set()
        gaps += [str(one) for one in regressions if one.seq in current]
        if gaps:
            raise Rejected(
                f"evidence violation: {name or 'the behaviour'} cannot be reported as satisfied: "
                f"{'; '.join(gaps)}. Get the missing evidence, or report it with the status unsatisfied."
            )
