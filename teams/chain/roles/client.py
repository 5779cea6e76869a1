"""What one role can do with its mail. The command line and the MCP tools both come through here."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from relay.supervisor.text import one_line, redact, secrets_in
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import launched_role
from relay.teams.chain.mail.turn import Turn
from relay.teams.chain.protocol import wording
from relay.teams.chain.protocol.display import describe_regression
from relay.teams.chain.protocol.message import EXAMINER, MAX_BODY_BYTES, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import NEED, NO_EXPECTATIONS, ChainState, needs_reply

MAX_REFS = 100
MAX_REF_LENGTH = 100
MAX_ATTACHMENTS = 20
MAX_COMMAND_BYTES = 32 * 1024


def acting_role(claimed: str | None) -> str:
    launched, role = launched_role(), claimed and claimed.strip().lower()
    if launched and role and role != launched:
        raise Rejected(f"role violation: this session is the {launched} and cannot act as {one_line(role, 40)}.")
    if not (role := launched or role):
        raise Rejected("no role is given. Add --as ROLE.")
    return role


class RoleClient:
    def __init__(self, mailboxes: Mailboxes, role: str, *, is_launched: bool = False) -> None:
        self.mailboxes = mailboxes
        self.role = role
        self.is_launched = is_launched
        turn = Turn.read(mailboxes.paths) if is_launched else None
        self._turn = turn if turn and turn.role == role else None

    def send(
        self,
        to: str,
        kind: str,
        body: str,
        refs: Sequence[str] = (),
        reply: int | None = None,
        *,
        status: str | None = None,
        command: str | None = None,
        attachments: Sequence[str] = (),
    ) -> str:
        """Returns a line that says what became of the message."""
        draft = self._draft(to.strip().lower(), kind.strip().lower(), body, refs, reply, status)
        claim = _claim(draft, command, attachments)
        if earlier := self._sent_before(draft):
            return f"{self._receipt(earlier)} (sent before this session, so not sent again)"
        if claim and self._turn:
            claim.save(self.mailboxes.paths)
            return "queued: when this session ends, Relay commits the work, runs the command and sends the evidence"
        if claim or (draft.type == "increment" and not self._turn):
            from relay.teams.chain.evidence import by_hand

            if claim:
                draft = by_hand.execute(self.mailboxes, claim)
            else:
                by_hand.recheck(self.mailboxes)
        if draft.type == "increment":
            draft = replace(draft, extra={**draft.extra, **Recheck.read(self.mailboxes.paths).stamp})
        return self._receipt(self.mailboxes.send(draft, lambda: self._require_evidence(draft)))

    def inbox(self, limit: int | None = None) -> list[Message]:
        if self.role not in (roles := self.mailboxes.topology.roles):
            raise Rejected(f"topology violation: there is no role {one_line(self.role, 40)}. Use: {', '.join(roles)}.")
        return self.mailboxes.pending(self.role, limit)

    def ack(self, seq: int) -> str:
        if self._turn and self._would_stall(self._turn, seq):
            raise Rejected(f"#{seq} is not handled yet: nothing was sent in answer to it. Send your reply first.")
        self.mailboxes.ack(self.role, seq)
        return f"acked #{seq} ({self.role})"

    def read(self, seq: int) -> Message:
        message = self.mailboxes.ledger.get(seq)
        if not message or not self.may_see(message):
            raise Rejected(
                f"there is no message #{seq}" + (f" on the {self.role}'s edges." if self.is_launched else ".")
            )
        return message

    def may_see(self, message: Message) -> bool:
        return not self.is_launched or self.role == SENTINEL or message.touches(self.role)

    def _draft(
        self, to: str, kind: str, body: str, refs: Sequence[str], reply: int | None, status: str | None
    ) -> Message:
        self.mailboxes.topology.check(self.role, to, kind)
        body = as_body(body)
        if not body.strip():
            raise Rejected("the body is empty. Say something with --body, --body-file or standard input.")
        if len(body.encode()) > MAX_BODY_BYTES:
            raise Rejected(f"the body is larger than the limit of {MAX_BODY_BYTES // 1024} KiB. Shorten it.")
        names = tuple(
            dict.fromkeys(name.strip() for ref in refs for name in _recordable(ref).split(",") if name.strip())
        )
        if len(names) > MAX_REFS or any(len(name) > MAX_REF_LENGTH for name in names):
            raise Rejected(f"the limit is {MAX_REFS} refs of {MAX_REF_LENGTH} characters. Use ids such as B1 and E2.")
        if status and (status := status.strip().lower()) not in wording.STATUSES.get(kind, ()):
            known = "; ".join(f"{name} takes {' or '.join(words)}" for name, words in wording.STATUSES.items())
            raise Rejected(f"vocabulary violation: {kind} has no status '{one_line(status, 40)}'. Only {known}.")
        draft = Message(self.role, to, kind, body, names, reply, {"status": status} if status else {})
        if reply is None:
            return replace(draft, in_reply_to=self._implied_reply(draft))
        try:
            self.read(reply)
        except Rejected as error:
            raise Rejected(f"a reply to nothing: {error} Correct --reply, or leave it out.") from None
        return draft

    def _implied_reply(self, draft: Message) -> int | None:
        """A woken role answers its mail even when it does not say so. Lineage and recovery both rest on this."""
        mail = [self.read(seq) for seq in self._turn.mail] if self._turn else []
        names, ids = set(wording.behaviour_ids(draft)), set(wording.expectation_ids(draft))

        def rank(message: Message) -> tuple[bool, ...]:
            return (
                not self.mailboxes.is_pending(message),
                not needs_reply(message),
                names.isdisjoint(wording.behaviour_ids(message)),
                ids.isdisjoint(wording.expectation_ids(message)),
            )

        return min(mail, key=rank).seq if mail else None

    def _sent_before(self, draft: Message) -> Message | None:
        def key(message: Message) -> tuple[object, ...]:
            return message.to, message.type, set(message.refs), wording.expectation_ids(message)

        earlier = [self.read(seq) for seq in self._turn.sent_before] if self._turn else []
        return next((message for message in earlier if key(message) == key(draft)), None)

    def _require_evidence(self, draft: Message) -> None:
        if draft.type != "behaviour-status" or not wording.is_favourable(draft):
            return
        names = wording.behaviour_ids(draft)
        state = self._state_back_to(names, draft.in_reply_to)
        regressions = Recheck.read(self.mailboxes.paths).regressions
        for name in names or [""]:
            behaviour = state.named(name) if name else state.behaviour_of(draft)
            gaps = behaviour.gaps() if behaviour else [NO_EXPECTATIONS]
            if behaviour and behaviour.is_turned_down and self.role != EXAMINER:
                gaps.append("the Examiner reported it as unsatisfied")
            current = {message.seq for message in behaviour.evidence} if behaviour else set()
            gaps += [describe_regression(result) for result in regressions if result["seq"] in current]
            if gaps:
                raise Rejected(
                    f"evidence violation: {name or 'the behaviour'} cannot be reported as satisfied: "
                    f"{'; '.join(gaps)}. Get the missing evidence, or report it with the status unsatisfied."
                )

    def _state_back_to(self, names: Sequence[str], reply: int | None) -> ChainState:
        """Only as far back as these behaviours' beginnings, so that the cost does not grow with the ledger."""
        unseen, recent = set(names), []
        for message in self.mailboxes.ledger.backwards():
            recent.append(message)
            if message.type == NEED:
                unseen -= set(wording.behaviour_ids(message))
                if not unseen and (names or reply is None or message.seq <= reply):
                    break
        return ChainState(reversed(recent))

    def _would_stall(self, turn: Turn, seq: int) -> bool:
        """Whether this is the last message that needs an answer, and none has been given."""
        inbox = self.inbox()
        state = self._state_back_to([name for one in inbox for name in wording.behaviour_ids(one)], seq)
        if [message.seq for message in inbox if state.awaits_answer(message)] != [seq]:
            return False
        has_sent = any(one.sender == self.role for one in self.mailboxes.ledger.since(max(seq, turn.since)))
        return not (has_sent or turn.sent_before or Claim.waiting(self.mailboxes.paths))

    def _receipt(self, message: Message) -> str:
        line = f"#{message.seq} {message.sender} > {message.to} [{message.type}]"
        if message.to not in self.mailboxes.topology.mailbox_roles:
            line += " (no mailbox: in-session)"
        if run := message.run:
            line += f" (its command {run['ending']})"
        for result in message.regressions:
            line += f"\nregression: {describe_regression(result)}"
        return line


def as_body(text: str) -> str:
    return _recordable(text).rstrip("\n")


def _recordable(text: str) -> str:
    return redact(text.encode(errors="replace").decode(), secrets_in(os.environ))


def _claim(draft: Message, command: str | None, attachments: Sequence[str]) -> Claim | None:
    if command is None and not attachments:
        return None
    if draft.type != "evidence":
        raise Rejected(f"vocabulary violation: only evidence has a command or attachments, and this is {draft.type}.")
    if not command or not command.strip():
        raise Rejected("the command is missing. Give the shell command that shows the expectation to hold, with --run.")
    if _recordable(command) != command or "\0" in command:
        raise Rejected("the command holds a secret's value, or is not text. Name the variable instead, as in $TOKEN.")
    if len(command.encode()) > MAX_COMMAND_BYTES or len(attachments) > MAX_ATTACHMENTS:
        limits = f"a command of {MAX_COMMAND_BYTES // 1024} KiB and {MAX_ATTACHMENTS} attachments"
        raise Rejected(f"the limit is {limits}. Put the steps in a script, and attach less.")
    for name in attachments:
        if name.startswith("/") or ".." in PurePosixPath(name).parts or not name.isprintable():
            raise Rejected(f"the attachment {one_line(name)} must be a path from the repository's root, without `..`.")
    return Claim(draft, command, tuple(attachments))
