"""Reading Codex's output: progress, spend and refusals."""

import json
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay.supervisor.harness.base import Event, Failure, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.fields import count, epoch, items, obj, string
from relay.supervisor.harness.launching import state_folder
from relay.supervisor.harness.reading import LogTail, ReplyTotals, found, most, note_denial, note_failure, step
from relay.supervisor.harness.refusals import Refusals, classify
from relay.supervisor.harness.resets import reset_time

_REFUSALS: Refusals = (
    ("credit", r"hit your spend cap|^Quota exceeded|upgrade to Plus: |request too large for .{1,200} per min"),
    # A Business plan has used up its allowance, and has no credits to go on with until that resets.
    ("rate_limit", r"workspace is out of credits"),
    ("rate_limit", r"hit your usage limit|^rate limit"),
    ("auth", r"sign in again|Missing environment variable|could not be refreshed|^Not logged in"),
    ("transient", r"at capacity|capacity is unavailable"),
)
_STATUS = re.compile(r"status:? (\d{3})\b")
_THREAD = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REJECTED = re.compile(r"`(.{1,500}?)` rejected: (.{0,300})")


def reader(request: LaunchRequest) -> Reader:
    return CodexReader(request)


def describe(event: Event) -> str | None:
    item = obj(event.get("item"))
    match event.get("type"), item.get("type"):
        case "item.started", "command_execution":
            return string(item.get("command")) or None
        case "item.started", "mcp_tool_call" | "collab_tool_call":
            return step(item.get("tool"), item.get("arguments")) or None
        case "item.completed", "file_change":
            return "edit: " + ", ".join(string(obj(change).get("path")) for change in items(item.get("changes")))
        case "item.completed", "agent_message":
            return string(item.get("text")) or None
        case "error", _:
            return f"error: {string(event.get('message'))}"
        case "turn.completed", _:
            return "ended its turn"
    return None


class CodexReader(Reader):
    """The stream gives spend once, after a success, and without sub-agents. Each thread's own log has every reply."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._logged, self._own = ReplyTotals(), ReplyTotals()
        self._reported: Tokens | None = None
        self._tails: list[LogTail] = []
        self._strangers: set[Path] = set()
        self._searched_at = 0.0
        self._resets_at: float | None = None

    def feed(self, event: Event) -> None:
        progress, item = self.progress, obj(event.get("item"))
        match event.get("type"):
            case "thread.started" if _THREAD.fullmatch(string(event.get("thread_id"))):
                progress.session_id = event["thread_id"]
            case "item.started" | "item.completed":
                progress.action = describe(event) or progress.action
                if item.get("type") == "agent_message":
                    progress.result = string(item.get("text"))
            case "turn.completed":
                progress.finished, self._reported = True, _tokens(event.get("usage"), progress)
            case "turn.failed":
                message = string(obj(event.get("error")).get("message"))
                progress.finished = True
                note_failure(self, message, _failure(message))

    def poll(self) -> None:
        if not self._tails or time.monotonic() - self._searched_at >= 1:
            self._find_logs()
        for tail in self._tails:
            for line in tail.read(b'"token_usage_record"', b'"token_count"'):
                self._record(line, is_own=tail is self._tails[0])
        self.progress.tokens = most(self._logged.tokens, self._reported or Tokens())
        self.progress.turns = self._own.replies

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self._find_logs()
        self.poll()
        self.progress.spend_is_final = self._reported is not None
        # Some messages leave the reset out. Its log has it from the headers of the refusal.
        if (failure := self.progress.failure) and failure.kind == "rate_limit" and not failure.resets_at:
            self.progress.failure = replace(failure, resets_at=self._resets_at)
        for command, reason in _REJECTED.findall(stderr):
            note_denial(self, command, reason)

    def _find_logs(self) -> None:
        """A sub-agent's log is newer than its parent's, and its first line names the parent."""
        self._searched_at = time.monotonic()
        sessions, thread = state_folder(self.request, "CODEX_HOME", ".codex") / "sessions", self.progress.session_id
        if thread and not self._tails:
            self._tails = [LogTail(path) for path in found(sessions, f"*/*/*/rollout-*-{thread}.jsonl")[:1]]
        if not self._tails:
            return
        first, known = self._tails[0].path, {tail.path for tail in self._tails}
        days = [day for day in found(sessions, "*/*/*") if day >= first.parent]
        for path in (path for day in days for path in found(day, "rollout-*.jsonl") if path > first):
            if path in known or path in self._strangers or not (opening := next(LogTail(path).read(b"{"), None)):
                continue
            meta = obj(opening.get("payload"))
            origin = json.dumps([meta.get(key) for key in ("session_id", "parent_thread_id", "source")])
            if any(tail.path.stem[-36:] in origin for tail in self._tails):
                self._tails.append(LogTail(path))
            else:
                self._strangers.add(path)

    def _record(self, line: Event, is_own: bool) -> None:
        payload = obj(line.get("payload"))
        if line.get("type") == "token_usage_record":
            reply = string(payload.get("response_id")) or string(line.get("timestamp"))
            self._logged.add(reply, _tokens(payload.get("usage"), self.progress))
            if is_own:
                self._own.add(reply, Tokens())
                self.progress.model = string(payload.get("model")) or self.progress.model
        elif limits := obj(payload.get("rate_limits")):
            windows = [obj(limits.get(name)) for name in ("primary", "secondary")]
            used_up = [epoch(one.get("resets_at")) or 0 for one in windows if count(one.get("used_percent")) >= 100]
            self._resets_at = max(used_up, default=0) or None
            if used_up and obj(limits.get("credits")).get("has_credits") is True:
                self.progress.overage = Failure("rate_limit", "paid credits", self._resets_at)


def _tokens(usage: Any, progress: Progress) -> Tokens:
    """Its input includes both kinds of cached tokens."""
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    given, output, read, written = (progress.figure(obj(usage).get(name)) for name in names)
    return Tokens(max(0, given - read - written), output, read, written)


def _failure(message: str) -> Failure | None:
    stated = _STATUS.search(message)
    status = int(stated[1]) if stated else None
    return classify(_REFUSALS, message, status=status, resets_at=reset_time(message, time.time()))
