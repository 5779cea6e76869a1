"""A role's prompt. It quotes only messages on the role's own edges, and its size is bounded however long the ledger."""

from collections.abc import Iterable, Sequence
from itertools import islice

from relay.supervisor.text import clip, one_line
from relay.teams.chain.evidence.claims import Recheck
from relay.teams.chain.evidence.delivery import Undelivered
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol import display, roadmap
from relay.teams.chain.protocol.message import BUILDER, EXAMINER, INTERPRETER, LINE, OWNER, SENTINEL, Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.settings import packaged, users_own

MAIL_CHARACTERS = 120_000
HISTORY_CHARACTERS = 40_000
_QUOTE_CHARACTERS = 6_000
_MOST_MESSAGES = 40


def has_prompt(mailboxes: Mailboxes, role: str) -> bool:
    return role in (*LINE[1:], SENTINEL) or users_own(mailboxes.paths.root, role) is not None


def batch(messages: Sequence[Message]) -> list[Message]:
    """As many as one session is given, and at least one. They are quoted whole."""
    return _within(messages[:_MOST_MESSAGES], MAIL_CHARACTERS, MAIL_CHARACTERS) or list(messages[:1])


def for_role(
    mailboxes: Mailboxes,
    state: ChainState,
    mail: Sequence[Message],
    sent_before: Sequence[Message],
    held: Undelivered | None = None,
) -> str:
    role = mail[0].to
    parts = [*_opening(mailboxes, role), *_progress(mailboxes, state, mail, held)]
    parts += _quoted("Earlier messages on your edges", _history(state, role, mail, sent_before), _QUOTE_CHARACTERS)
    parts += _quoted("Your inbox", mail)
    heading = "Already sent by a session of yours that was cut short. Send only what is still missing"
    return "\n\n".join(parts + _quoted(heading, sent_before[-_MOST_MESSAGES:], 1000)) + "\n"


def for_sentinel(mailboxes: Mailboxes, state: ChainState, messages: Sequence[Message]) -> str:
    before = state.messages[: messages[0].seq]
    owners = islice((one for one in reversed(before) if one.sender == OWNER), _MOST_MESSAGES // 2)
    context = _choose([*filter(None, [state.problem]), *owners, *reversed(before[-_MOST_MESSAGES:])], messages)
    parts = _opening(mailboxes, SENTINEL)
    parts += _quoted("Earlier messages, already audited", context, _QUOTE_CHARACTERS)
    return "\n\n".join(parts + _quoted("The batch to audit", messages)) + "\n"


def _opening(mailboxes: Mailboxes, role: str) -> list[str]:
    own = users_own(mailboxes.paths.root, role) or packaged("chain", role)
    return [own, packaged("chain", "method"), _how_to_send(mailboxes, role)]


def _how_to_send(mailboxes: Mailboxes, role: str) -> str:
    edges = [f"- to {to}: {', '.join(types)}" for to, types in mailboxes.topology.edges_from(role).items()]
    extra = " [--run COMMAND] [--attach FILE] [--try TEXT]" if role == BUILDER else " [--status STATUS]"
    attachments = "With `attachment`, it opens an attached picture or text. With a shell, they are under $RELAY_HOME."
    return "\n".join(
        [
            "# Sending\n",
            *edges,
            "\nUse the `send` tool of the MCP server `relay`, with the seq of the message that you answer as `reply`.",
            "Your mail is acknowledged for you when your turn ends. The `read` tool gives a clipped message whole.",
            *([attachments] if role == EXAMINER else []),
            "If the tools are not found, their server may still be starting: try again. With a shell, you can run:\n",
            f"    relay chain send --as {role} --to ROLE --type TYPE --body TEXT --refs B1,E1 --reply SEQ{extra}",
        ]
    )


def _progress(mailboxes: Mailboxes, state: ChainState, mail: Sequence[Message], held: Undelivered | None) -> list[str]:
    role, lines = mail[0].to, []
    if role == INTERPRETER:
        lines += [f"- {one.name}: {one.state}" for one in state.behaviours[-_MOST_MESSAGES:]]
        regressions = Recheck.read(mailboxes.paths).regressions[:_MOST_MESSAGES]
        lines += [f"- Regression: {result}." for result in regressions]
        for step in roadmap.progress(state.present_messages)[:_MOST_MESSAGES]:
            lines.append(f"- Iteration {step.number} is {'done' if step.is_done else 'still to come'}.")
        if state.approval == "rejected":
            lines.append("- The Owner did not approve the latest roadmap. No need can go down until they approve one.")
        if held:
            lines.append(f"- The finished work is NOT on the Owner's branch, because {held.reason}. Tell them so.")
        lines.append(f"- The next new need gets the id {state.next_behaviour_id}.")
    elif role in (EXAMINER, BUILDER):
        for behaviour in dict.fromkeys(filter(None, map(state.behaviour_of, mail))):
            for one in list(behaviour.expectations.values())[:_MOST_MESSAGES]:
                where = f" (#{one.evidence.seq})" if one.evidence else ""
                lines.append(f"- {behaviour.id} {one.id} (#{one.seq}) is {one.label}{where}: {one_line(one.text, 160)}")
    return ["# Where things stand, by Relay's record\n\n" + "\n".join(lines)] if lines else []


def _history(state: ChainState, role: str, mail: Sequence[Message], sent_before: Sequence[Message]) -> list[Message]:
    """First what the work rests on, then the latest."""
    anchors = [state.problem]
    if role == INTERPRETER:
        for kind in ("roadmap", "roadmap-verdict"):
            anchors.append(next((one for one in reversed(state.messages) if one.type == kind), None))
    for behaviour in dict.fromkeys(filter(None, map(state.behaviour_of, mail))):
        anchors += [one for one in reversed(behaviour.messages) if one.type not in ("evidence", "verdict")]
    latest = islice((one for one in reversed(state.messages) if one.touches(role)), _MOST_MESSAGES)
    return _choose([one for one in (*anchors, *latest) if one and one.touches(role)], [*mail, *sent_before])


def _choose(candidates: Iterable[Message], quoted_elsewhere: Sequence[Message]) -> list[Message]:
    left_out = {one.seq for one in quoted_elsewhere}
    unique = {one.seq: one for one in candidates if one.seq not in left_out}
    return sorted(_within(unique.values(), HISTORY_CHARACTERS, _QUOTE_CHARACTERS), key=lambda one: one.seq)


def _within(messages: Iterable[Message], room: int, each: int) -> list[Message]:
    kept = []
    for message in messages:
        room -= min(each, len(display.for_role(message)))
        if room < 0:
            break
        kept.append(message)
    return kept


def _quoted(heading: str, messages: Sequence[Message], limit: int | None = None) -> list[str]:
    quotes = [clip(text, limit) if limit else text for text in map(display.for_role, messages)]
    return [f"# {heading}", *quotes] if quotes else []
