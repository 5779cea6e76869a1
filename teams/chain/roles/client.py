"""What one role can do with its mail. The command line and the MCP tools both come through here."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.session.sandboxing import sandbox_for_checks
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.git import Git
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line, redact, secrets_in
from relay.teams.chain.evidence.builder_clone import has_uncommitted_work
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.runner import EvidenceRunner, stale
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths, launched_role
from relay.teams.chain.mail.turn import Turn
from relay.teams.chain.protocol import refusals
from relay.teams.chain.protocol.message import BUILDER, NEED, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import ChainState, needs_reply
from relay.teams.settings import load_team_config, project_secrets


def acting_role(claimed: str | None) -> str:
    launched, role = launched_role(), (claimed or "").strip().lower()
    refusals.check_role(role, launched)
    return launched or role


class RoleClient:
    def __init__(self, mailboxes: Mailboxes, role: str, *, is_launched: bool = False) -> None:
        self.mailboxes = mailboxes
        self._paths = mailboxes.paths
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
        instruction: str | None = None,
    ) -> str:
        """Returns a line that says what became of the message. protocol/refusals.py says what is refused."""
        names = (name.strip() for ref in refs for name in _recordable(ref).split(","))
        draft = Message(self.role, to.strip().lower(), kind.strip().lower(), as_body(body))
        draft = replace(draft, refs=tuple(dict.fromkeys(filter(None, names))), in_reply_to=reply)
        if status:
            draft = draft.stamped(status=status.strip().lower())
        if instruction and instruction.strip():
            draft = draft.stamped(**{"try": _recordable(instruction).strip()})
        refusals.check_edge(self.mailboxes.topology, draft.sender, draft.to, draft.type)
        refusals.check_content(draft)
        if reply is None:
            draft = replace(draft, in_reply_to=self._implied_reply(draft))
        else:
            refusals.check_reply(reply, self._visible(reply), is_launched=self.is_launched)
        if command is None and not attachments:
            return self._send(draft, None)
        command = command or ""
        refusals.check_command(draft, command, attachments, is_recordable=_recordable(command) == command)
        return self._send(draft, Claim(draft, command, tuple(attachments)))

    def inbox(self, limit: int | None = None) -> list[Message]:
        if self.role not in (roles := self.mailboxes.topology.roles):
            raise Rejected(f"topology violation: there is no role {one_line(self.role, 40)}. Use: {', '.join(roles)}.")
        if self._paths.is_foreign:
            return self.mailboxes.peek().get(self.role, [])[:limit]
        return self.mailboxes.pending(self.role, limit)

    def ack(self, seq: int) -> str:
        if self._turn and self._would_stall(self._turn, seq):
            raise Rejected(f"#{seq} is not handled yet: nothing was sent in answer to it. Send your reply first.")
        self.mailboxes.ack(self.role, seq)
        return f"acked #{seq} ({self.role})"

    def read(self, seq: int) -> Message:
        if not (message := self._visible(seq)):
            raise Rejected(
                f"there is no message #{seq}" + (f" on the {self.role}'s edges." if self.is_launched else ".")
            )
        return message

    def attachment(self, seq: int, name: str) -> bytes:
        run = self.read(seq).run
        kept = {one.name: one.sha256 for one in (run.attachments if run else ()) if one.sha256}
        if name not in kept:
            raise Rejected(f"#{seq} has no attachment {one_line(name)}. It has: {', '.join(kept) or 'none'}.")
        return (self._paths.attachments / kept[name]).read_bytes()

    def may_see(self, message: Message) -> bool:
        return not self.is_launched or self.role == SENTINEL or message.touches(self.role)

    @cached_property
    def _state(self) -> ChainState:
        """The whole ledger, which only a woken role, a new need and a report of good news require."""
        return ChainState(self.mailboxes.ledger)

    def _visible(self, seq: int) -> Message | None:
        message = self.mailboxes.ledger.get(seq)
        return message if message and self.may_see(message) else None

    def _send(self, draft: Message, claim: Claim | None) -> str:
        if earlier := self._sent_before(draft):
            return f"{self._receipt(earlier)} (sent before this session, so not sent again)"
        if claim and self._turn:
            claim.save(self._paths)
            return "queued: when this session ends, Relay commits the work, runs the command and sends the evidence"
        if claim or (draft.type == "increment" and not self._turn):
            if claim:
                draft = _execute_by_hand(self._paths, claim)
            else:
                _recheck_by_hand(self._paths, self._state)
        if draft.type == "increment":
            draft = draft.stamped(recheck=Recheck.read(self._paths).summary.as_json())
        if draft.type in ("increment", "result") and (instructions := self._state.how_to_try_what_is_new()):
            draft = draft.stamped(how_to_try=[one.as_json() for one in instructions])
        return self._receipt(self.mailboxes.send(draft, lambda: self._check_record(draft)))

    def _check_record(self, draft: Message) -> None:
        """The refusals that depend on what was said before."""
        if draft.type != NEED and not refusals.needs_evidence(draft):
            return
        self._state.extend(self.mailboxes.ledger.since(len(self._state.messages)))
        if draft.type == NEED:
            refusals.check_roadmap(self._state)
        else:
            refusals.check_evidence(self._state, draft, Recheck.read(self._paths).regressions)

    def _implied_reply(self, draft: Message) -> int | None:
        """A woken role answers its mail even when it does not say so. Lineage and recovery both rest on this."""
        if not self._turn or not self._turn.mail:
            return None
        topic = self._state.topics.of(draft)

        def rank(message: Message) -> tuple[bool, ...]:
            theirs = self._state.topics.of(message)
            return (
                not self.mailboxes.is_pending(message),
                not needs_reply(message),
                not (theirs.behaviour and theirs.behaviour.id in topic.named),
                set(topic.expectations).isdisjoint(theirs.expectations),
            )

        return min(map(self.read, self._turn.mail), key=rank).seq

    def _sent_before(self, draft: Message) -> Message | None:
        def key(message: Message) -> tuple[object, ...]:
            return message.to, message.type, set(message.refs), self._state.expectations_of(message)

        earlier = [self.read(seq) for seq in self._turn.sent_before] if self._turn else []
        return next((message for message in earlier if key(message) == key(draft)), None)

    def _would_stall(self, turn: Turn, seq: int) -> bool:
        """Whether this is the last message that needs an answer, and none has been given."""
        inbox = self.inbox()
        if [message.seq for message in inbox if self._state.awaits_answer(message)] != [seq]:
            return False
        has_sent = any(one.sender == self.role for one in self.mailboxes.ledger.since(max(seq, turn.since)))
        return not (has_sent or turn.sent_before or Claim.waiting(self._paths))

    def _receipt(self, message: Message) -> str:
        line = f"#{message.seq} {message.sender} > {message.to} [{message.type}]"
        if message.to not in self.mailboxes.topology.mailbox_roles:
            line += " (no mailbox: in-session)"  # The original tool prints these very words.
        if run := message.run:
            line += f" (its command {run.ending})"
        for result in message.regressions:
            line += f"\nregression: {result}"
        return line


def as_body(text: str) -> str:
    return _recordable(text).rstrip("\n")


def _recordable(text: str) -> str:
    return redact(text.encode(errors="replace").decode(), secrets_in(os.environ, *_carried()))


def _carried() -> list[dict[str, str]]:
    """Only the Builder can read the .env files that were carried into its clone."""
    if launched_role() != BUILDER:
        return []
    return carried_variables(Path.cwd())


def _execute_by_hand(paths: ChainPaths, claim: Claim) -> Message:
    with _evidence_runner(paths) as runner:
        return claim.message.stamped(run=runner.execute(claim).as_json())


def _recheck_by_hand(paths: ChainPaths, state: ChainState) -> None:
    with _evidence_runner(paths) as runner:
        commit = None if runner.is_dirty else runner.commit
        Recheck(commit, [runner.repeat(*one) for one in stale(state, commit)]).save(paths)


@contextmanager
def _evidence_runner(paths: ChainPaths) -> Iterator[EvidenceRunner]:
    """With no dispatcher, evidence runs at once in the user's working tree, and nothing is committed."""
    try:
        git = Git.discover(paths.project)
    except RelayError:
        root, commit, is_dirty = paths.project, None, False
    else:
        root, commit, is_dirty = git.root, git.resolve("HEAD")[0], has_uncommitted_work(git, paths.root)
    config = load_team_config(root, Overrides())
    sandbox = sandbox_for_checks(config, root)
    with (
        temporary_folder("relay-evidence-") as scratch,
        Runner(scratch / "owned.md", sandbox=sandbox) as runner,
    ):
        yield EvidenceRunner(runner, paths, root, commit, config, project_secrets(root), is_dirty)
