"""Reading Grok Build's output: progress, spend and refusals."""

import re
import time

from relay.supervisor.harness.base import Event, LaunchRequest, Reader
from relay.supervisor.harness.fields import cost, count, items, obj, string
from relay.supervisor.harness.grok.start import FAILURE_FILE
from relay.supervisor.harness.launching import read_settings
from relay.supervisor.harness.reading import (
    MOST_TEXT,
    anthropic_tokens,
    most,
    note,
    note_denial,
    note_failure,
    parse,
    remember,
    step,
)
from relay.supervisor.harness.refusals import Refusals, classify
from relay.supervisor.harness.resets import reset_time

_REFUSALS: Refusals = (
    # A subscription's weekly allowance ends with a 402, as an empty account does.
    ("rate_limit", r"usage balance exhausted|usage limit reached|free-usage-exhausted|(weekly|free usage) limit"),
    ("credit", r"credit limit for your plan"),
    ("auth", r"^Not signed in"),
)
_STATUS = re.compile(r'"http_status": (\d{3})|Unauthorized \((401)\)')
_LIMIT = re.compile(r"rate.?limit|usage limit|too many requests", re.IGNORECASE)


def offers_memory(event: Event) -> bool:
    return any(string(tool).startswith("memory_") for tool in items(event.get("tools")))


def reader(request: LaunchRequest) -> Reader:
    return GrokReader(request)


def describe(event: Event) -> str | None:
    match event.get("type"):
        case "text":
            return string(event.get("data")).strip() or None
        case "tool_call":
            return step(event.get("toolName"), event.get("rawInput")) or None
        case "tool_call_update" if event.get("status") == "failed":
            return _content(event) or None
        case "error":
            return f"error: {string(event.get('message'))}"
        case "end":
            return f"ended: {string(event.get('stopReason'))}"
    return None


class GrokReader(Reader):
    """Tokens stream with each reply, sub-agents' too. Dollars come only at the end."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._calls: dict[str, str] = {}
        self._delegations: dict[str, bool] = {}
        self._text = ""
        self._error: str | None = None

    def feed(self, event: Event) -> None:
        progress, call = self.progress, string(event.get("toolCallId"))
        match event.get("type"):
            case "available_commands" if offers_memory(event):
                note(progress.warnings, "Grok Build's memory was on, although Relay turns it off")
            case "text":
                self._text = (self._text + string(event.get("data")))[-MOST_TEXT:]
            case "usage":
                progress.tokens += anthropic_tokens(event.get("usage"), progress)
                progress.cost_usd, progress.spend_is_final = None, False
                progress.turns += not self._delegations
                progress.result, self._text = self._text, ""
                progress.action = progress.result or progress.action
            case "tool_call":
                progress.action = describe(event) or progress.action
                remember(self._calls, call, progress.action)
                if event.get("toolName") == "spawn_subagent":
                    remember(self._delegations, call, True)
            case "tool_call_update" if event.get("status") in ("completed", "failed"):
                self._delegations.pop(call, None)
                action, text = self._calls.pop(call, ""), _content(event)
                if action and event["status"] == "failed" and "denied" in text[:200].lower():
                    note_denial(self, action, text)
            case "max_turns_reached":
                progress.hit_max_turns = True
            case "end" | "error":
                self._close(event)

    def finish(self, exit_code: int | None, stderr: str) -> None:
        if (message := self._error) is None:
            return
        stated = _STATUS.search(message)
        hooked = read_settings(self.request.scratch / FAILURE_FILE).get("error")
        is_limit = hooked == "rate_limit" or _LIMIT.search(message)
        status = int(stated[1] or stated[2]) if stated else 429 if is_limit else None
        classed = classify(_REFUSALS, _gist(message), status=status, resets_at=reset_time(message, time.time()))
        note_failure(self, _gist(message), classed)

    def _close(self, event: Event) -> None:
        progress, reported = self.progress, anthropic_tokens(event.get("usage"), self.progress)
        progress.finished, progress.result = True, self._text or progress.result
        # A background sub-agent streams, but is left out of the closing account.
        progress.tokens = most(progress.tokens, reported)
        progress.spend_is_final = progress.tokens == reported and not event.get("usage_is_incomplete")
        is_priced = progress.spend_is_final and not event.get("cost_is_partial")
        progress.cost_usd = cost(event.get("total_cost_usd")) if is_priced else None
        progress.turns = count(event.get("num_turns")) or progress.turns
        progress.model = next(iter(obj(event.get("modelUsage"))), None)
        self._error = string(event.get("message")) if event["type"] == "error" else None


def _gist(message: str) -> str:
    """Most errors wrap their sentence in JSON."""
    return string(parse(message.removeprefix("Internal error: ")).get("message")).partition("\n")[0] or message


def _content(event: Event) -> str:
    return "\n".join(string(obj(obj(part).get("content")).get("text")) for part in items(event.get("content")))
