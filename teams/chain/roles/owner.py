"""The Owner's edge: a conversation in the terminal, or a wait for `relay chain send --as owner`."""

import os
import select
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.text import one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol.message import INTERPRETER, OWNER, Message
from relay.teams.chain.roles.client import RoleClient

_LOOK_SECONDS = 0.2
_PASTE_SECONDS = 0.05
_DECISIONS = {"continue": "continue", "c": "continue", "stop": "stop"}
_HINTS = {
    "clarification": "Type your answer",
    "roadmap-verdict": "Type approve, or what should change",
    "decision": "Type continue, stop, or what should change",
    "feedback": "Nothing is under way and nothing was asked. Type what should happen next, or stop",
}


def expected_type(question: Message | None) -> str:
    if question is None:
        return "feedback"
    if question.is_from_relay:
        return "decision"
    return {"question": "clarification", "roadmap": "roadmap-verdict"}.get(question.type, "decision")


def typed_answer(question: Message | None, text: str) -> tuple[str, str]:
    """The type and the body for what the Owner typed. Only the bare word stops: "stop the beeping" is a wish."""
    kind, word = expected_type(question), _DECISIONS.get(text.strip(" \t\n.!").lower())
    if word == "stop" or (word and kind == "decision"):
        return "decision", word
    return "feedback" if kind == "decision" else kind, text


def how_to_answer(mailboxes: Mailboxes, question: Message | None) -> str:
    kind = expected_type(question)
    words = ["relay", "chain", "send", "--root", str(mailboxes.paths.root), "--as", OWNER, "--to", INTERPRETER]
    words += ["--type", kind, *(["--reply", str(question.seq)] if question else []), "--body"]
    return f"{shlex.join(words)} {'continue' if kind == 'decision' else 'TEXT'}"


class OwnerTerminal(Terminal):
    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Take the live view away, so that nothing is drawn over what the Owner types."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()


class OwnerPrompt:
    def __init__(self, mailboxes: Mailboxes, driver: Driver, terminal: OwnerTerminal) -> None:
        self._mailboxes = mailboxes
        self._engine = driver.engine
        self._announcer = driver.announcer
        self._terminal = terminal

    def wait(self, question: Message | None, has_news: Callable[[], bool]) -> None:
        """Returns once the Owner has answered here, or `has_news` says that somebody wrote from elsewhere."""
        self._engine.notify("wait", reason="the Owner's answer", question=one_line(question.body) if question else None)
        self._announcer.update_status(state="waiting", reason="the Owner's answer")
        self._wait(question, has_news)
        self._announcer.update_status(state="running", reason="")

    def _wait(self, question: Message | None, has_news: Callable[[], bool]) -> None:
        if not (os.isatty(0) and os.isatty(1)):
            self._terminal.say(f"Waiting for the Owner. Answer with:\n  {how_to_answer(self._mailboxes, question)}")
            while not has_news():
                self._look(None)
            return
        with self._terminal.set_aside():
            print(f"{_HINTS[expected_type(question)]}. End a line with \\ to go on; Ctrl+C pauses.")
            while (text := self._read(has_news)) is not None:
                try:
                    kind, body = typed_answer(question, text)
                    RoleClient(self._mailboxes, OWNER).send(
                        INTERPRETER, kind, body, reply=question.seq if question else None
                    )
                    return
                except RelayError as error:
                    print(f"rejected: {error}")

    def _read(self, has_news: Callable[[], bool]) -> str | None:
        """Lines that arrive together were pasted, and are one answer."""
        typed = b""
        while not typed.strip() or typed.endswith(b"\\\n"):
            print("   ... " if typed.strip() else "owner> ", end="", flush=True)
            try:
                while not self._look(sys.stdin.fileno()):
                    if has_news():
                        print()
                        return None
                typed += _line()
                while not typed.endswith(b"\n") or select.select([sys.stdin], [], [], _PASTE_SECONDS)[0]:
                    typed += _line() if self._look(sys.stdin.fileno()) else b""
            except Stop:
                with suppress(OSError):
                    print()
                raise
        return typed.replace(b"\\\n", b"\n").decode(sys.stdin.encoding, "replace").strip()

    def _look(self, descriptor: int | None) -> bool:
        """Wait a moment for input. Raises Stop for a pause or a cap."""
        interrupts = self._engine.runner.interrupts
        watched = [interrupts.wakeup] if descriptor is None else [interrupts.wakeup, descriptor]
        ready = select.select(watched, [], [], _LOOK_SECONDS)[0]
        interrupts.clear_wakeup()
        self._announcer.keep_time()
        if stop := self._engine.obstacle():
            raise stop
        return descriptor in ready


def _line() -> bytes:
    with suppress(OSError):
        if data := os.read(sys.stdin.fileno(), 65536):
            return data
    raise Stop("the terminal's input ended", Exit.PAUSED)
