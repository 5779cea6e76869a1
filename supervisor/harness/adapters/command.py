"""Any program as the agent. It gets the prompt on stdin, and may print usage, error and result lines."""

from collections.abc import Mapping
from typing import Literal, cast, get_args

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Failure, FailureKind, Launch, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.fields import cost, count, epoch, string
from relay.supervisor.process.policy import Needs

PROGRAM: str | None = None
HOOKS: Literal["both", "guard", "none"] = "none"
CAPS_TURNS = True
TAKES_BUDGET = False
LOGIN_REMEDY = "Log in again, or renew the key or the credit that your agent uses"


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return None


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    return Needs()


def launch(request: LaunchRequest) -> Launch:
    return Launch([*(request.settings.command or ()), *request.settings.args], request.prompt)


def reader(request: LaunchRequest) -> Reader:
    return CommandReader(request)


def describe(event: Event) -> str | None:
    match event.get("type"):
        case "usage":
            return f"usage: {_tokens(event, Progress()).total} tokens"
        case "error":
            return f"error: {string(event.get('kind'))} {string(event.get('message'))}".rstrip()
        case _:
            return string(event.get("text")) or None


class CommandReader(Reader):
    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._usage_lines = 0
        self._usd: float | None = None
        self._usd_per_token = 0.0
        self._unpriced = 0

    def feed(self, event: Event) -> None:
        progress = self.progress
        match event.get("type"):
            case "usage":
                self._add(_tokens(event, progress), cost(event.get("cost_usd")))
            case "error" if event.get("kind") in get_args(FailureKind):
                kind = cast(FailureKind, event["kind"])
                progress.failure = Failure(kind, string(event.get("message")), epoch(event.get("resets_at")))
            case "result":
                progress.result, progress.finished = string(event.get("text")), True
                progress.turns = count(event.get("turns")) or progress.turns
                progress.hit_max_turns = progress.turns >= self.request.settings.max_turns
            case _:
                progress.action = string(event.get("text")) or progress.action

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.progress.spend_is_final = self._usage_lines > 0 and (self.progress.finished or exit_code == 0)

    def _add(self, tokens: Tokens, usd: float | None) -> None:
        progress = self.progress
        self._usage_lines += 1
        progress.tokens += tokens
        progress.turns = max(progress.turns, self._usage_lines)
        progress.finished = False  # It is still spending, so the caps and the deadline apply again.
        if usd is None:
            self._unpriced += tokens.total
        else:
            self._usd = (self._usd or 0) + usd
            self._usd_per_token = usd / tokens.total if tokens.total else self._usd_per_token
        if self._usd is not None:  # Lines with no cost, beside others with one, are charged at the latest rate.
            progress.cost_usd = self._usd + self._unpriced * self._usd_per_token


def _tokens(event: Event, progress: Progress) -> Tokens:
    figures = [event.get(f"{name}_tokens") for name in ("input", "output", "cache_read", "cache_write")]
    if all(figure is None for figure in figures) and cost(event.get("cost_usd")) is None:
        progress.has_unreadable_usage = True
    return Tokens(*map(progress.figure, figures))
