"""Reading Claude Code's output: progress, spend and refusals."""

import time
from pathlib import Path
from typing import Any

from relay.supervisor.harness.base import Event, Failure, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.fields import cost, count, epoch, items, obj, string
from relay.supervisor.harness.launching import state_folder
from relay.supervisor.harness.reading import (
    LogTail,
    ReplyTotals,
    anthropic_tokens,
    found,
    most,
    note,
    note_denial,
    note_failure,
    remember,
    step,
)
from relay.supervisor.harness.refusals import Refusals, classify
from relay.supervisor.harness.resets import reset_time

_REFUSALS: Refusals = (
    # It files these under rate_limit, although they never reset.
    ("credit", r"credits_required|(extra usage is|usage credits are) required"),
    ("credit", r"spend_limit_reached|reached your (specified )?API usage limits"),
    ("rate_limit", r"^rate_limit "),
    ("credit", r"^billing_error "),
    ("auth", r"^(authentication_failed|cloud_credential_error|oauth_org_not_allowed) "),
    ("auth", r"^(account_on_hold|verification_required) "),
    ("transient", r"^(server_error|overloaded) |unexpected_response"),
)
_MODEL_BUCKETS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def reader(request: LaunchRequest) -> Reader:
    return ClaudeReader(request)


def describe(event: Event) -> str | None:
    match event.get("type"):
        case "assistant":
            lines = [
                string(block.get("text")) or step(block.get("name"), block.get("input")) for block in _blocks(event)
            ]
            return "\n".join(filter(None, lines)) or None
        case "user":
            refusals = [_content(block) for block in _blocks(event) if block.get("is_error") or "text" in block]
            return "\n".join(filter(None, refusals)) or None
        case "system" if event.get("subtype") == "api_retry":
            return f"retrying after {string(event.get('error')) or 'an error'}"
        case "result":
            return f"ended: {string(event.get('terminal_reason')) or string(event.get('subtype'))}"
    return None


class ClaudeReader(Reader):
    """The stream understates output tokens until the result, and drops some of a sub-agent's replies.

    The transcript has both, so it is read alongside.
    """

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._streamed, self._logged, self._own = ReplyTotals(), ReplyTotals(), ReplyTotals()
        self._reported = Tokens()
        self._reported_usd: float | None = None
        self._transcript: Path | None = None
        self._tails: dict[Path, LogTail] = {}
        self._calls: dict[str, str] = {}
        self._error = ""
        self._resets_at: float | None = None

    def feed(self, event: Event) -> None:
        match event.get("type"):
            case "system" if event.get("subtype") == "init":
                self._start(event)
            case "assistant":
                self._reply(event)
            case "user":
                self._answers(event)
            case "rate_limit_event":
                self._limit(obj(event.get("rate_limit_info")))
            case "result":
                self._result(event)
        self._settle()

    def poll(self) -> None:
        if not self._transcript:
            projects = state_folder(self.request, "CLAUDE_CONFIG_DIR", ".claude") / "projects"
            self._transcript = next(iter(found(projects, f"*/{self.request.session_id}.jsonl")), None)
        if not self._transcript:
            return
        for path in (self._transcript, *found(self._transcript.with_suffix(""), "subagents/**/*.jsonl")):
            for line in self._tails.setdefault(path, LogTail(path)).read(b'"usage"', b'"cost-state"'):
                if line.get("type") == "assistant":
                    self._logged.add(*_usage(line, self.progress))
                elif line.get("type") == "cost-state":
                    self._account(line, line.get("totalCostUSD"))
        self._settle()

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.poll()

    def _start(self, event: Event) -> None:
        self.progress.model = string(event.get("model")) or None
        if event.get("memory_paths"):
            note(self.progress.warnings, "Claude Code's memory was on, although Relay turns it off")
        for server in map(obj, items(event.get("mcp_servers"))):
            if server.get("status") == "failed":
                note(self.progress.warnings, f"the MCP server {string(server.get('name'))} did not start")

    def _reply(self, event: Event) -> None:
        if event.get("error"):
            self._error = self._error if event.get("parent_tool_use_id") else string(event["error"])
            return
        progress = self.progress
        self._streamed.add(*_usage(event, progress))
        if not event.get("parent_tool_use_id"):
            self._own.add(*_usage(event, progress))
            progress.turns, progress.finished, self._error = self._own.replies, False, ""
        progress.action = describe(event) or progress.action
        for block in _blocks(event):
            if block.get("type") == "tool_use":
                remember(self._calls, string(block.get("id")), step(block.get("name"), block.get("input")))

    def _answers(self, event: Event) -> None:
        decisions = {string(meta.get("id")): meta for meta in map(obj, items(event.get("tool_result_meta")))}
        for block in _blocks(event):
            name, text = string(block.get("tool_use_id")), _content(block)
            call = self._calls.pop(name, "")
            is_refused = obj(decisions.get(name, {}).get("permission_decision")).get("decision") == "reject"
            if call and is_refused:
                note_denial(self, call, text)

    def _limit(self, info: Event) -> None:
        resets_at = epoch(info.get("resetsAt"))
        self._resets_at = resets_at if info.get("status") == "rejected" else None
        if info.get("isUsingOverage") is True or info.get("overageInUse") is True:
            self.progress.overage = Failure("rate_limit", string(info.get("rateLimitType")), resets_at)

    def _result(self, event: Event) -> None:
        progress, text = self.progress, string(event.get("result"))
        self._account(event, event.get("total_cost_usd"))
        progress.finished, progress.failure, progress.error = True, None, ""
        progress.hit_max_turns = event.get("subtype") == "error_max_turns"
        progress.hit_budget = event.get("subtype") == "error_max_budget_usd"
        if not event.get("is_error"):
            progress.result = text
        elif event.get("terminal_reason") == "api_error" or self._error:
            resets_at = self._resets_at or reset_time(text, time.time())
            codes = " ".join([self._error, string(event.get("api_error")), string(event.get("api_error_code"))])
            status = count(event.get("api_error_status"))
            note_failure(self, text, classify(_REFUSALS, text, status=status, codes=codes, resets_at=resets_at))

    def _account(self, event: Event, usd: Any) -> None:
        """Per model, because the plain `usage` leaves sub-agents out."""
        models = map(obj, obj(event.get("modelUsage")).values())
        figure = self.progress.figure
        tokens = sum((Tokens(*(figure(model.get(name)) for name in _MODEL_BUCKETS)) for model in models), Tokens())
        if tokens.total >= self._reported.total:
            self._reported, self._reported_usd = tokens, cost(usd)

    def _settle(self) -> None:
        progress = self.progress
        progress.tokens = most(self._reported, self._streamed.tokens, self._logged.tokens)
        progress.spend_is_final = self._reported_usd is not None and progress.tokens == self._reported
        progress.cost_usd = self._reported_usd if progress.spend_is_final else None


def _usage(event: Event, progress: Progress) -> tuple[str, Tokens]:
    message = obj(event.get("message"))
    return string(message.get("id")), anthropic_tokens(message.get("usage"), progress)


def _blocks(event: Event) -> list[Event]:
    return [obj(block) for block in items(obj(event.get("message")).get("content"))]


def _content(block: Event) -> str:
    parts = [string(obj(part).get("text")) for part in items(block.get("content"))]
    return string(block.get("text")) or string(block.get("content")) or "\n".join(parts)
