"""Wakes each role when it has mail. Every step is chosen from disk, so a start, a resume and a recovery are alike."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.errors import Stop
from relay.supervisor.harness.base import McpServer
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store import files
from relay.supervisor.text import counted, one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.evidence.builder_clone import Workspace
from relay.teams.chain.evidence.claims import Claim, describe_regression
from relay.teams.chain.evidence.prover import Workshop
from relay.teams.chain.mail.mailboxes import Post
from relay.teams.chain.mail.turn import Turn, earlier_replies, handled, is_whole
from relay.teams.chain.protocol import display, wording
from relay.teams.chain.protocol.message import BUILDER, EXAMINER, INTERPRETER, LINE, OWNER, SENTINEL, Message
from relay.teams.chain.protocol.state import Story
from relay.teams.chain.roles import briefing, sentinel
from relay.teams.chain.roles.owner import Gate, Screen


@dataclass(frozen=True)
class Limits:
    max_verdicts: int
    audit_every: int | None
    """Messages to a batch of the model's audit. None for no such audit."""


class Dispatcher:
    def __init__(
        self, post: Post, story: Story, driver: Driver, workspace: Workspace, terminal: Screen, limits: Limits
    ) -> None:
        self.post = post
        self.folder = post.folder
        self.story = story
        self.driver = driver
        self.engine = engine = driver.engine
        self.limits = limits
        self.say = terminal.say
        self.gate = Gate(post, engine, terminal)
        self.sentinel = sentinel.Sentinel(post, story)
        self.workshop = Workshop(post, story, engine, workspace)

    def play(self) -> str:
        """Returns why the work is over."""
        for message in self.story.awaiting_the_owner():
            self._announce(message)
        for lost in self.driver.recover():
            self._record(lost)
        while True:
            self._catch_up()
            self._close_turn()
            # Half an answer is finished before anybody reads or audits it.
            if mail := next((mail for mail in self._waiting() if earlier_replies(self.story, mail)), []):
                self._attend_to(mail)
                continue
            self.sentinel.first_pass(warn=not self.story.is_stopped)
            self._catch_up()
            mail = self._next_mail()
            if batch := self._audit_due(is_last=not mail and self.story.is_over):
                self._audit(batch)
            elif mail:
                self._attend_to(mail)
            elif self.story.is_over:
                self.workshop.deliver()
                return "the Owner said stop" if self.story.is_stopped else "the Interpreter gave the result"
            else:
                self.gate.wait(self.story.question, self._catch_up)

    def _catch_up(self) -> bool:
        news = self.post.ledger.since(len(self.story.messages))
        self.story.extend(news)
        for message in news:
            self._announce(message)
        return bool(news)

    def _announce(self, message: Message) -> None:
        self.say(f"\n{display.full(message)}\n" if message.to == OWNER else display.summary(message))

    def _waiting(self) -> list[list[Message]]:
        """Each role's mail, upstream first. Once the Owner has said stop, only the Interpreter is woken."""
        roles = [INTERPRETER] if self.story.is_stopped else dict.fromkeys([*LINE, *self.post.topology.mailbox_roles])
        inboxes = [self.post.pending(role) for role in roles if briefing.has_prompt(self.post, role)]
        return [briefing.batch(inbox) for inbox in inboxes if inbox]

    def _next_mail(self) -> list[Message]:
        """Nothing moves while the Owner is asked, and evidence is not examined while more is owed."""
        waiting = [] if self.story.question else self._waiting()
        if any(one.type == "expectation" and one.to == BUILDER for mail in waiting for one in mail):
            waiting = [mail for mail in waiting if not all(one.sender == BUILDER for one in mail)]
        return waiting[0] if waiting else []

    def _attend_to(self, mail: list[Message]) -> None:
        role, sent = mail[0].to, earlier_replies(self.story, mail)
        answered = {reply.in_reply_to for reply in sent} if is_whole(self.story, mail, sent) else set()
        if settled := [one for one in mail if one.seq in answered or self._only_lifts_the_cap(one)]:
            for message in settled:
                self.post.ack(role, message.seq)
            return
        if role == BUILDER and self._hold_at_cap(mail):
            return
        if any(one.type == ("evidence" if role == EXAMINER else "behaviour-status") for one in mail):
            self._look_for_regressions(mail)
            if self._catch_up():
                return
        turn = Turn(role, [one.seq for one in mail], len(self.story.messages), [one.seq for one in sent])
        self._wake(turn, briefing.for_role(self.post, self.story, mail, sent))

    def _look_for_regressions(self, mail: Sequence[Message]) -> None:
        """The Examiner hears of them while they can still be mended, and the Owner with the increment."""
        latest = [one for one in mail if one.sender != SENTINEL][-1]
        behaviour = self.story.behaviour_of(latest)
        if latest.to == INTERPRETER:
            self.workshop.recheck()
            self.workshop.deliver()
        elif latest.to == EXAMINER and behaviour and not behaviour.gaps():
            found = self.workshop.recheck().regressions[:10]
            lines = [
                f"- {describe_regression(one)}. Its output ends: {one_line(one['output'][-400:], 400)}" for one in found
            ]
            if lines:
                self.sentinel.tell(EXAMINER, latest, "\n".join(["Regression on the Builder's latest commit:", *lines]))

    def _hold_at_cap(self, mail: Sequence[Message]) -> bool:
        # A verdict that only reads like a pass still sets the Builder to work, so it is held like any other.
        about = ((one, self.story.behaviour_of(one)) for one in mail if one.sender != SENTINEL)
        behaviours = (its for one, its in about if its and (self.story.awaits_answer(one) or its.state != "satisfied"))
        stuck = next((one for one in behaviours if one.failed_rounds >= self.limits.max_verdicts), None)
        if not stuck:
            return False
        fact = (
            f"{stuck.name} has failed its examination {counted(stuck.failed_rounds, 'time')}, which is the verdict cap"
        )
        if not self.post.topology.allows(INTERPRETER, OWNER, "question"):
            raise Stop(f"{fact}. Raise --max-verdicts to go on")
        body = f"The work is on hold: {fact}. Say continue to allow as many rounds again, stop, or what should change."
        self.post.send(
            Message(INTERPRETER, OWNER, "question", body, (stuck.id,) * bool(stuck.id), None, {"by": "relay"})
        )
        return True

    def _only_lifts_the_cap(self, message: Message) -> bool:
        """The Interpreter would have nothing to say to this."""
        if not wording.says_continue(message):
            return False
        asked = (one for one in reversed(self.story.messages[: message.seq]) if one.to == OWNER)
        return next(asked, message).is_from_relay

    def _audit_due(self, *, is_last: bool) -> list[Message]:
        if not self.limits.audit_every:
            return []
        start = sentinel.read_cursor(self.folder, sentinel.MODEL_CURSOR)
        unread = [one for one in self.story.messages[start:] if one.sender != SENTINEL]
        return briefing.batch(unread) if is_last or len(unread) >= self.limits.audit_every else []

    def _audit(self, batch: Sequence[Message]) -> None:
        seqs, later = [one.seq for one in batch], self.story.messages[batch[-1].seq :]
        sent = [
            one.seq for one in later if one.sender == SENTINEL and not one.is_from_relay and one.in_reply_to in seqs
        ]
        turn = Turn(SENTINEL, [], len(self.story.messages), sent)
        self._wake(turn, briefing.for_sentinel(self.post, self.story, batch), batch=seqs)

    def _wake(self, turn: Turn, prompt: str, **context: object) -> None:
        role, root, config = turn.role, self.folder.root, self.engine.config
        self.engine.admit(config.harness, role)
        tools = McpServer("relay", [*RELAY_ARGV, "chain", "mcp", "--root", str(root), "--as", role])
        desk, env = self.engine.paths.private / "desks" / role, {"RELAY_HOME": str(root)}
        harness = _anchored(config.harness, self.engine.paths.root, with_arguments=role != BUILDER)
        task = SessionSpec(role, prompt, desk, harness, "none", True, env, None, [root], [tools], context)
        if role == BUILDER:
            self.workshop.open()
            rules = Rules([root, self.engine.paths.private], [self.engine.paths.root, root], config.protect)
            task = replace(task, cwd=self.workshop.workspace.root, access="write", neutral=False, rules=rules)
        task.cwd.mkdir(parents=True, exist_ok=True)
        turn.save(self.folder)
        self._record(self.engine.run(task))

    def _record(self, outcome: Outcome) -> None:
        self._catch_up()
        turn = Turn.read(self.folder) or Turn(outcome.ticket.role, [], len(self.story.messages))
        if outcome.has_ended_its_turn:
            (turn := replace(turn, has_ended=True)).save(self.folder)
        sent = [one for one in self.story.messages[turn.since :] if one.sender == turn.role]
        if turn.role == SENTINEL:
            worked = self._take_findings(outcome)
        else:
            worked = self._has_worked(turn, [*sent, *(claim.message for claim in Claim.waiting(self.folder))])
        fields = {"mail": list(turn.mail), "sent": [one.seq for one in sent]}
        line = self.engine.record(outcome, worked=worked, fields=fields)
        if not worked:
            self.say(f"Session {line.session} ({turn.role}) handled nothing: {line.ending}.")

    def _has_worked(self, turn: Turn, sent: Sequence[Message]) -> bool:
        """Sending is not enough: a role that never answers its mail would be woken for it for ever."""
        mail = [self.story.messages[seq] for seq in turn.mail]
        has_acked = not all(map(self.post.is_pending, mail))
        return bool(has_acked or self._handled(turn) or (sent and handled(self.story, mail, sent)))

    def _take_findings(self, outcome: Outcome) -> bool:
        batch = [self.story.messages[seq] for seq in outcome.ticket.context["batch"]]
        found = sentinel.findings_in(outcome.progress.result, batch)
        self.sentinel.record(found or [])
        # An audit that gives no answer is not paid for twice.
        if found is not None or not outcome.is_excused:
            self.sentinel.advance(sentinel.MODEL_CURSOR, batch[-1].seq + 1)
        return found is not None

    def _close_turn(self) -> None:
        if turn := Turn.read(self.folder):
            self.workshop.send_evidence(self.story.messages[turn.since :])
            self._catch_up()
            if not turn.handled:
                (turn := replace(turn, handled=[one.seq for one in self._handled(turn)])).save(self.folder)
            for seq in turn.handled:
                if self.post.is_pending(self.story.messages[seq]):
                    self.post.ack(turn.role, seq)
            files.remove(self.folder.turn)

    def _handled(self, turn: Turn) -> list[Message]:
        mail, replies = [self.story.messages[seq] for seq in turn.mail], turn.replies(self.story)
        waiting = [one for one in mail if self.post.is_pending(one)]
        if not (turn.has_ended or is_whole(self.story, mail, replies)):
            return []
        return handled(self.story, waiting, replies, acks_itself=len(waiting) < len(mail))


def _anchored(harness: HarnessConfig, project: Path, *, with_arguments: bool) -> HarnessConfig:
    """No role starts in the project, so a command such as ./agent.py needs its paths made absolute.

    The Builder's arguments stay as they are: they must name its clone's files, never the user's.
    """

    def absolute(index: int, word: str) -> str:
        is_path = with_arguments if index else os.sep in word
        return str(project / word) if is_path and os.path.isfile(project / word) else word

    command = harness.command and [absolute(*one) for one in enumerate(harness.command)]
    fallback = [_anchored(one, project, with_arguments=with_arguments) for one in harness.fallback]
    return harness.model_copy(update={"command": command, "fallback": fallback})
