"""Wakes each role when it has mail. Every step is chosen from disk, so a start, a resume and a recovery are alike."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.session.spec import Outcome
from relay.supervisor.store import files
from relay.supervisor.store.model import Model
from relay.supervisor.text import counted, one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.evidence.builder_clone import BuilderClone
from relay.teams.chain.evidence.claims import Claim
from relay.teams.chain.evidence.prover import Prover
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.turn import Turn, earlier_replies, handled, is_whole
from relay.teams.chain.protocol import display, wording
from relay.teams.chain.protocol.message import BUILDER, EXAMINER, INTERPRETER, LINE, NEED, OWNER, SENTINEL, Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles import briefing, sentinel
from relay.teams.chain.roles.owner import OwnerPrompt, OwnerTerminal
from relay.teams.chain.roles.sessions import session_spec


@dataclass(frozen=True)
class ChainLimits:
    max_verdicts: int
    audit_every: int | None
    """Messages to a batch of the model's audit. None for no such audit."""


class _AuditContext(Model):
    """What an audit was given. It comes back with the outcome, even after a crash."""

    batch: list[int]


def batches(mailboxes: Mailboxes, state: ChainState, inboxes: Mapping[str, list[Message]]) -> list[list[Message]]:
    """Each role's mail, upstream first. Once the Owner has said stop, only the Interpreter is woken."""
    roles = [INTERPRETER] if state.is_stopped else dict.fromkeys([*LINE, *inboxes])
    return [briefing.batch(inboxes[one]) for one in roles if inboxes.get(one) and briefing.has_prompt(mailboxes, one)]


def next_mail(state: ChainState, waiting: list[list[Message]]) -> list[Message]:
    """Nothing moves while the Owner is asked, and evidence is not examined while more is owed."""
    if state.approval in ("unanswered", "rejected"):  # A need may have gone down just ahead of the roadmap.
        waiting = [mail for mail in waiting if not any(_awaits_approval(state, one) for one in mail)]
    if any(one.type == "expectation" and one.to == BUILDER for mail in waiting for one in mail):
        waiting = [mail for mail in waiting if not all(one.sender == BUILDER for one in mail)]
    return waiting[0] if waiting and not state.question else []


def _awaits_approval(state: ChainState, message: Message) -> bool:
    return message.type == NEED and not _is_withdrawn(state, message)


def _is_withdrawn(state: ChainState, message: Message) -> bool:
    """A need that had not been taken up when the Owner turned the roadmap down."""
    return message.type == NEED and message.seq < state.last_rejection


class Dispatcher:
    def __init__(
        self,
        mailboxes: Mailboxes,
        state: ChainState,
        driver: Driver,
        clone: BuilderClone,
        terminal: OwnerTerminal,
        limits: ChainLimits,
    ) -> None:
        self.mailboxes = mailboxes
        self.paths = mailboxes.paths
        self.state = state
        self.driver = driver
        self.engine = driver.engine
        self.limits = limits
        self.say = terminal.say
        self.owner = OwnerPrompt(mailboxes, driver, terminal)
        self.sentinel = sentinel.Sentinel(mailboxes, state)
        self.prover = Prover(mailboxes, state, driver, clone)
        self._builders_folder = clone.root

    def play(self) -> str:
        """Returns why the work is over."""
        for message in self.state.awaiting_the_owner():
            self._announce(message)
        for lost in self.driver.recover():
            self._record(lost)
        while True:
            self._catch_up()
            self._close_turn()
            self.mailboxes.backup.keep_record()
            # Half an answer is finished before anybody reads or audits it.
            if mail := next((mail for mail in self._waiting() if earlier_replies(self.state, mail)), []):
                self._attend_to(mail)
                continue
            self.sentinel.first_pass(warn=not self.state.is_stopped)
            self._catch_up()
            mail = next_mail(self.state, self._waiting())
            if batch := self._audit_due(is_last=not mail and self.state.is_over):
                self._audit(batch)
            elif mail:
                self._attend_to(mail)
            elif self.state.is_over:
                self.prover.deliver()
                return "the Owner said stop" if self.state.is_stopped else "the Interpreter gave the result"
            else:
                self.owner.wait(self.state.question, self._catch_up)

    def _catch_up(self) -> bool:
        self.mailboxes.put_back()
        news = self.mailboxes.ledger.since(len(self.state.messages))
        self.state.extend(news)
        for message in news:
            self._announce(message)
        return bool(news)

    def _announce(self, message: Message) -> None:
        self.say(f"\n{display.full(message)}\n" if message.to == OWNER else display.summary(message))

    def _waiting(self) -> list[list[Message]]:
        inboxes = {role: self.mailboxes.pending(role) for role in self.mailboxes.topology.mailbox_roles}
        return batches(self.mailboxes, self.state, inboxes)

    def _attend_to(self, mail: list[Message]) -> None:
        role, sent = mail[0].to, earlier_replies(self.state, mail)
        answered = {reply.in_reply_to for reply in sent} if is_whole(self.state, mail, sent) else set()
        needless = {one.seq for one in mail if self._only_lifts_the_cap(one) or _is_withdrawn(self.state, one)}
        if settled := [one for one in mail if one.seq in answered | needless]:
            for message in settled:
                self.mailboxes.ack(role, message.seq)
            return
        if role == BUILDER and self._hold_at_cap(mail):
            return
        if any(one.type == ("evidence" if role == EXAMINER else "behaviour-status") for one in mail):
            self._look_for_regressions(mail)
            if self._catch_up():
                return
        if role == BUILDER:
            self.prover.set_aside_unsatisfied(mail)
        turn = Turn(role, [one.seq for one in mail], len(self.state.messages), [one.seq for one in sent])
        held = self.prover.undelivered() if role == INTERPRETER else None
        self._wake(turn, briefing.for_role(self.mailboxes, self.state, mail, sent, held))

    def _look_for_regressions(self, mail: Sequence[Message]) -> None:
        """The Examiner hears of them while they can still be mended, and the Owner with the increment."""
        latest = [one for one in mail if one.sender != SENTINEL][-1]
        behaviour = self.state.behaviour_of(latest)
        if latest.to == INTERPRETER:
            self.prover.recheck()
            self.prover.deliver()
        elif latest.to == EXAMINER and behaviour and not behaviour.gaps():
            found = self.prover.recheck().failures[:10]
            lines = [f"- {one.regression}. Its output ends: {one_line(one.output[-400:], 400)}" for one in found]
            if lines:
                self.sentinel.tell(EXAMINER, latest, "\n".join(["Regression on the Builder's latest commit:", *lines]))

    def _hold_at_cap(self, mail: Sequence[Message]) -> bool:
        # A verdict that only reads like a pass still sets the Builder to work, so it is held like any other.
        about = ((one, self.state.behaviour_of(one)) for one in mail if one.sender != SENTINEL)
        behaviours = (its for one, its in about if its and (self.state.awaits_answer(one) or its.state != "satisfied"))
        stuck = next((one for one in behaviours if one.failed_rounds >= self.limits.max_verdicts), None)
        if not stuck:
            return False
        fact = (
            f"{stuck.name} has failed its examination {counted(stuck.failed_rounds, 'time')}, which is the verdict cap"
        )
        if not self.mailboxes.topology.allows(INTERPRETER, OWNER, "question"):
            raise Stop(f"{fact}. Raise --max-verdicts to go on")
        body = f"The work is on hold: {fact}. Say continue to allow as many rounds again, stop, or what should change."
        refs = (stuck.id,) if stuck.id else ()
        self.mailboxes.send(Message(INTERPRETER, OWNER, "question", body, refs, None, {"by": "relay"}))
        return True

    def _only_lifts_the_cap(self, message: Message) -> bool:
        """The Interpreter would have nothing to say to this."""
        if not wording.says_continue(message):
            return False
        asked = (one for one in reversed(self.state.messages[: message.seq]) if one.to == OWNER)
        return next(asked, message).is_from_relay

    def _audit_due(self, *, is_last: bool) -> list[Message]:
        if not self.limits.audit_every:
            return []
        start = sentinel.read_cursor(self.paths, sentinel.MODEL_CURSOR)
        unread = [one for one in self.state.messages[start:] if one.sender != SENTINEL]
        return briefing.batch(unread) if is_last or len(unread) >= self.limits.audit_every else []

    def _audit(self, batch: Sequence[Message]) -> None:
        seqs, later = [one.seq for one in batch], self.state.messages[batch[-1].seq :]
        sent = [
            one.seq for one in later if one.sender == SENTINEL and not one.is_from_relay and one.in_reply_to in seqs
        ]
        turn = Turn(SENTINEL, [], len(self.state.messages), sent)
        self._wake(turn, briefing.for_sentinel(self.mailboxes, self.state, batch), _AuditContext(batch=seqs))

    def _wake(self, turn: Turn, prompt: str, context: _AuditContext | None = None) -> None:
        config = self.engine.config
        self.engine.admit(config.harness, turn.role)
        if turn.role == BUILDER:
            self.prover.open()
        spec = session_spec(turn.role, prompt, config, self.paths, self.engine.paths, self._builders_folder)
        spec.cwd.mkdir(parents=True, exist_ok=True)
        turn.save(self.paths)
        spec = replace(spec, context=context.model_dump() if context else {}, is_called_off=self._has_just_said_stop)
        with self.mailboxes.backup.during_session(self.say):
            outcome = self.engine.run(spec)
            self.mailboxes.put_back()
        self._record(outcome)

    def _has_just_said_stop(self) -> bool:
        """Whether the Owner has said stop since the live session began."""
        with suppress(RelayError):  # A damaged ledger is no reason to cut the session short, and is reported after it.
            return any(map(wording.says_stop, self.mailboxes.ledger.since(len(self.state.messages))))
        return False

    def _record(self, outcome: Outcome) -> None:
        self._catch_up()
        turn = Turn.read(self.paths) or Turn(outcome.ticket.role, [], len(self.state.messages))
        if outcome.has_ended_its_turn:
            (turn := replace(turn, has_ended=True)).save(self.paths)
        sent = [one for one in self.state.messages[turn.since :] if one.sender == turn.role]
        if turn.role == SENTINEL:
            worked = self._take_findings(outcome)
        else:
            worked = self._has_worked(turn, [*sent, *(claim.message for claim in Claim.waiting(self.paths))])
        fields = {"mail": list(turn.mail), "sent": [one.seq for one in sent]}
        line = self.engine.record(outcome, worked=worked, fields=fields)
        if outcome.killed == "stop":
            self.say(f"Session {line.session} ({turn.role}) was ended, because the Owner said stop.")
        elif not worked:
            self.say(f"Session {line.session} ({turn.role}) handled nothing: {line.ending}.")

    def _has_worked(self, turn: Turn, sent: Sequence[Message]) -> bool:
        """Sending is not enough: a role that never answers its mail would be woken for it for ever."""
        mail = [self.state.messages[seq] for seq in turn.mail]
        has_acked = not all(map(self.mailboxes.is_pending, mail))
        return bool(has_acked or self._handled(turn) or (sent and handled(self.state, mail, sent)))

    def _take_findings(self, outcome: Outcome) -> bool:
        batch = [self.state.messages[seq] for seq in _AuditContext.model_validate(outcome.ticket.context).batch]
        found = sentinel.findings_in(outcome.progress.result, batch)
        self.sentinel.record(found or [])
        # An audit that gives no answer is not paid for twice.
        if found is not None or not outcome.is_excused:
            self.sentinel.advance(sentinel.MODEL_CURSOR, batch[-1].seq + 1)
        return found is not None

    def _close_turn(self) -> None:
        if turn := Turn.read(self.paths):
            if not self.state.is_stopped:
                self.prover.send_evidence(self.state.messages[turn.since :])
            self._catch_up()
            if not turn.handled:
                (turn := replace(turn, handled=[one.seq for one in self._handled(turn)])).save(self.paths)
            for seq in turn.handled:
                if self.mailboxes.is_pending(self.state.messages[seq]):
                    self.mailboxes.ack(turn.role, seq)
            for claim in Claim.waiting(self.paths):  # Those that a stop left unexecuted.
                files.remove(claim.path(self.paths))
            files.remove(self.paths.turn)

    def _handled(self, turn: Turn) -> list[Message]:
        mail, replies = [self.state.messages[seq] for seq in turn.mail], turn.replies(self.state)
        waiting = [one for one in mail if self.mailboxes.is_pending(one)]
        if not (turn.has_ended or is_whole(self.state, mail, replies)):
            return []
        return handled(self.state, waiting, replies, acks_itself=len(waiting) < len(mail))
