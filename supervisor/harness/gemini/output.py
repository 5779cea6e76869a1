"""Reading Gemini CLI's output: progress, spend and refusals."""

import re
import time
from pathlib import Path

from relay.supervisor.harness.base import Event, Failure, LaunchRequest, Reader, Tokens
from relay.supervisor.harness.fields import obj, string
from relay.supervisor.harness.gemini.start import GOOGLE_LOGIN
from relay.supervisor.harness.reading import (
    MOST_TEXT,
    LogTail,
    ReplyTotals,
    found,
    most,
    note_denial,
    note_failure,
    remember,
    step,
)
from relay.supervisor.harness.refusals import Refusals, classify
from relay.supervisor.harness.resets import reset_time

NO_LOGIN, NO_INPUT = 41, 42
_STATUSES = {status % 256: status for status in (400, 401, 402, 403, 404, 408, 429, 500, 502, 503, 504)}
"""After an error of the service, it exits with the HTTP status."""
_REFUSALS: Refusals = (
    ("credit", r"requires billing|billing (account|is) .{0,60}(disabled|not enabled)"),
    ("auth", r"invalid_grant|Could not load the default credentials|reported as leaked"),
    ("transient", r"no capacity available|empty response with no text or thoughts"),
)
_QUOTA = re.compile("exhausted your|quota", re.IGNORECASE)
_DELAY = re.compile(r"^\s*retryDelayMs: (\d{1,12})", re.MULTILINE)


def reader(request: LaunchRequest) -> Reader:
    return GeminiReader(request)


def describe(event: Event) -> str | None:
    match event.get("type"):
        case "message" if event.get("role") == "assistant":
            return string(event.get("content")).strip() or None
        case "tool_use":
            return step(event.get("tool_name"), event.get("parameters")) or None
        case "tool_result":
            return string(obj(event.get("error")).get("message")) or None
        case "error":
            return string(event.get("message")) or None
        case "result":
            return f"ended: {string(obj(event.get('error')).get('message')) or string(event.get('status'))}"
    return None


class GeminiReader(Reader):
    """The stream gives spend only at the end. The chat logs in the session's own home have each reply."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._logged, self._own = ReplyTotals(), ReplyTotals()
        self._reported: Tokens | None = None
        self._tails: dict[Path, LogTail] = {}
        self._calls: dict[str, str] = {}
        self._error: str | None = None
        self._last_complaint = ""

    def feed(self, event: Event) -> None:
        progress, error = self.progress, obj(event.get("error"))
        match event.get("type"):
            case "init":
                progress.session_id = string(event.get("session_id")) or None
                progress.model = string(event.get("model")) or None
            case "message" if event.get("role") == "assistant":
                progress.action = progress.result = (progress.result + string(event.get("content")))[-MOST_TEXT:]
            case "tool_use":
                progress.result, progress.action = "", describe(event) or progress.action
                remember(self._calls, string(event.get("tool_id")), progress.action)
            case "tool_result":
                call = self._calls.pop(string(event.get("tool_id")), "")
                if call and error.get("type") in ("policy_violation", "tool_not_registered"):
                    note_denial(self, call, string(error.get("message")))
            case "error" if string(event.get("message")).startswith("Agent execution blocked"):
                progress.result = ""
            case "error":
                self._last_complaint = string(event.get("message"))
            case "result":
                self._close(event)

    def poll(self) -> None:
        for path in found(self.request.scratch / "home/.gemini/tmp", "*/chats/**/*.jsonl"):
            for line in self._tails.setdefault(path, LogTail(path)).read(b'"tokens"'):
                if line.get("type") == "gemini" and (tokens := obj(line.get("tokens"))):
                    reply = string(line.get("id"))
                    figures = map(tokens.get, ("input", "cached", "total"))
                    self._logged.add(reply, _tokens(*map(self.progress.figure, figures)))
                    if path.parent.name == "chats":
                        self._own.add(reply, Tokens())
        self.progress.tokens = most(self._logged.tokens, self._reported or Tokens())
        self.progress.turns = self._own.replies

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.poll()
        self.progress.spend_is_final = self.progress.tokens == self._reported
        if exit_code == NO_LOGIN:
            # It checks a Google login over the network, and takes any failure of that check for a missing login.
            has_login = any((self.request.scratch / "home" / name).exists() for name in GOOGLE_LOGIN)
            self.progress.failure = Failure("auth", self._error or stderr.strip()[-300:], may_be_outage=has_login)
        elif (message := self._error) is not None:
            delays, now = _DELAY.findall(stderr), time.time()
            resets_at = now + int(delays[-1]) / 1000 if delays else reset_time(message, now)
            status = _STATUSES.get(exit_code or 0) or (429 if _QUOTA.search(message) else None)
            note_failure(self, message, classify(_REFUSALS, message, status=status, resets_at=resets_at))

    def _close(self, event: Event) -> None:
        progress, error, stats = self.progress, obj(event.get("error")), obj(event.get("stats"))
        progress.finished = True
        progress.hit_max_turns = error.get("type") == "FatalTurnLimitedError"
        figures = map(stats.get, ("input_tokens", "cached", "total_tokens"))
        self._reported = _tokens(*map(progress.figure, figures)) if "stats" in event else None
        # For a blocked or empty reply it exits 0, and only the event before says why.
        has_failed = (error or event.get("status") == "error") and not progress.hit_max_turns
        self._error = (string(error.get("message")) or self._last_complaint) if has_failed else None


def _tokens(given: int, cached: int, total: int) -> Tokens:
    """Its input includes cached tokens. Its output leaves thinking out, so that is taken from the total."""
    return Tokens(max(0, given - cached), max(0, total - given), cached)
