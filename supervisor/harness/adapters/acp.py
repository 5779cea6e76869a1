"""Any agent that speaks the Agent Client Protocol. A session runs ../acp_bridge.py, which starts the agent."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.acp_bridge import BridgeJob
from relay.supervisor.harness.adapters import copilot, gemini, opencode
from relay.supervisor.harness.base import Event, Launch, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import cost, count, items, obj, string
from relay.supervisor.harness.launching import folder, hosts_of, no_command, read_settings
from relay.supervisor.harness.reading import MOST_TEXT, most, note, note_failure
from relay.supervisor.harness.refusals import Refusals, classify, reset_time
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = None
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Start the agent by hand and log in, or set its key"
FACTS = CliFacts(
    package=None,
    version=None,
    models=None,
    unique_flags=(),
    billing={},
    harmful={},
    unhooking=(),
    loads=("QWEN.md", ".goosehints", ".clinerules", ".clinerules/", ".cursor/", ".kiro/", ".qwen/", ".vibe/"),
    local_files=("QWEN.md", ".goosehints", ".cursor/rules", ".vibe/config.toml"),
    cap_caveat="caps.rounds and caps.hours hold. Tokens and dollars count as the agent reports them, often only when "
    "a turn ends, so one session can pass those caps. An agent that reports nothing is charged an estimate",
)

_REFUSALS: Refusals = (
    *copilot.REFUSALS,
    # -32000 is the protocol's code for a missing login, and also JSON-RPC's for any error of a server.
    ("auth", r"^code=-32000 .*(auth|log ?in|sign ?in|key)|unauthori[sz]ed|(invalid|missing|incorrect) API key"),
    ("rate_limit", r"rate.?limit|usage limit|too many requests|exhausted your|RESOURCE_EXHAUSTED"),
)
_STATUS = re.compile(r"(?:^|error|status(?:.?code)?|HTTP|code)\W{0,4}([45]\d\d)\b", re.IGNORECASE)
_CUT_SHORT = {"refusal": "the model refused to go on", "max_tokens": "the model reached its limit of tokens"}
_VIBE_SETTINGS = ("*.toml", "*.md", ".env", "agents", "prompts", "skills", "tools")


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False if _program(settings) in ("copilot", "gemini") else None


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    """Nothing for an agent that Relay does not know. With no command, the sandbox is asking what to hide."""
    known = {"copilot": copilot.needs, "gemini": gemini.needs, "opencode": opencode.needs, "vibe-acp": _vibe_needs}
    return known.get(_program(settings) or "vibe-acp", lambda *_: Needs())(settings, env)


def _program(settings: HarnessConfig) -> str:
    return os.path.basename(settings.command[0]) if settings.command else ""


def _vibe_needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    own = CliFolder(folder(env, "VIBE_HOME", ".vibe"), _VIBE_SETTINGS)
    providers = [obj(one) for one in items(read_settings(own.path / "config.toml").get("providers"))]
    variables = ["MISTRAL_*", "VIBE_*", *(string(one.get("api_key_env_var")) for one in providers)]
    hosts = ["api.mistral.ai", *hosts_of(one.get("api_base") for one in providers)]
    return Needs([own], variables=variables, hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    settings = request.settings
    job = BridgeJob(
        argv=[*(settings.command or ()), *settings.args],
        model=settings.model,
        access=request.access,
        servers={server.name: list(server.argv) for server in request.mcp},
        hooks=asdict(request.hooks) if request.hooks else {},
    )
    return job.launch(request.scratch, no_command(request.prompt))


def reader(request: LaunchRequest) -> Reader:
    return AcpReader(request)


def describe(event: Event) -> str | None:
    match event.get("type"):
        case "text" | "notice":
            return string(event.get("text")).strip() or None
        case "tool":
            return string(event.get("title")) or None
        case "warning" | "error":
            return f"{event['type']}: {string(event.get('message'))}"
        case "turn":
            return f"ended its turn: {string(event.get('stopReason'))}"
    return None


class AcpReader(Reader):
    """Reads the bridge's lines. The protocol does not show model requests, so a turn is a tool call or a prompt."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._agent = ""
        self._settled, self._last = Tokens(), Tokens()
        self._is_counted = True
        """Whether the tokens cover the latest prompt."""
        self._error: Event | None = None

    def feed(self, event: Event) -> None:
        progress, text = self.progress, string(event.get("text"))
        match event.get("type"):
            case "agent":
                self._agent = string(event.get("name"))
            case "session":
                progress.session_id, progress.model = (
                    string(event.get("id")) or None,
                    string(event.get("model")) or None,
                )
            case "prompt":
                progress.result, self._is_counted = "", False
            case "text":
                progress.action = progress.result = (progress.result + text)[-MOST_TEXT:]
                self._error = None
            case "notice" if text.startswith("Error: "):
                self._error = {"message": text.removeprefix("Error: ")}
            case "tool" | "tool_update":
                progress.action = string(event.get("title")) or progress.action
                if event["type"] == "tool":
                    progress.result, progress.turns, self._error = "", progress.turns + 1, None
            case "usage":
                self._running_spend(obj(event.get("cost")), obj(event.get("meta")))
            case "turn":
                self._end_turn(string(event.get("stopReason")), obj(event.get("usage")))
            case "warning":
                note(progress.warnings, string(event.get("message")))
            case "error":
                progress.result, self._error = "", event
            case "end":
                progress.finished = True

    def finish(self, exit_code: int | None, stderr: str) -> None:
        progress = self.progress
        # opencode's count is of a turn's last request alone.
        is_whole = self._is_counted and self._agent != "OpenCode"
        progress.spend_is_final = is_whole and progress.tokens.total > 0
        if not is_whole and progress.was_answered and (progress.tokens == self._settled):
            progress.has_unreadable_usage |= bool(progress.tokens.total or progress.cost_usd)
        if self._error is not None:
            message, code = string(self._error.get("message")), self._error.get("code")
            if code is None and "before it answered" in message and stderr.strip():
                message += f". Its last words: {stderr.strip()[-200:]}"
            stated = _STATUS.search(message)
            status = count(code) if 400 <= count(code) < 600 else stated and int(stated[1])
            resets_at = reset_time(message, time.time())
            note_failure(
                self, message, classify(_REFUSALS, message, status=status, codes=f"code={code}", resets_at=resets_at)
            )

    def _running_spend(self, charge: Event, meta: Event) -> None:
        """The bridge leaves out `used` and `size`, which say how full the context is."""
        progress = self.progress
        # A model that the agent has no price for costs 0, which must not pass for free.
        if charge.get("currency") == "USD" and (usd := cost(charge.get("amount"))):
            progress.cost_usd = max(usd, progress.cost_usd or 0)
        if "promptTokens" in meta:  # Vibe's running count.
            given, output, cached = (count(meta.get(f"{name}Tokens")) for name in ("prompt", "completion", "cached"))
            progress.tokens = most(progress.tokens, Tokens(max(0, given - cached), output, cached))

    def _end_turn(self, reason: str, usage: Event) -> None:
        progress, tokens = self.progress, _tokens(usage, self._agent, self.progress)
        progress.turns += bool(progress.result)
        progress.hit_max_turns = reason == "max_turn_requests"
        if reason in _CUT_SHORT:
            self._error = {"message": _CUT_SHORT[reason]}
        if tokens.total:
            # The protocol means a total for the session. Some agents start again with each prompt.
            is_total = most(tokens, self._last) == tokens and self._agent not in ("gemini-cli", "OpenCode")
            is_total = is_total and self._settled == self._last
            self._settled, self._last = tokens if is_total else self._settled + tokens, tokens
            progress.tokens, self._is_counted = most(progress.tokens, self._settled), True


def _tokens(usage: Event, agent: str, progress: Progress) -> Tokens:
    """Agents differ in whether input includes cached tokens, and output thinking. Their total tells."""
    names = ("input", "output", "thought", "cachedRead", "cachedWrite", "total")
    given, output, thought, read, written, total = (progress.figure(usage.get(f"{name}Tokens")) for name in names)
    cached = read + written
    if cached <= given and total - given - output not in (cached, cached + thought):
        given -= cached
    if agent == "gemini-cli":  # Its total leaves thinking out too.
        output += thought
    return Tokens(given, max(output, total - given - cached), read, written)


def probes(request: LaunchRequest) -> dict[str, Launch]:
    return {"start": replace(launch(request), prompt="")}


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, probe = answers["start"], AcpReader(request)
    for event in start.events:
        probe.feed(event)
    probe.finish(start.exit_code, start.stderr)
    failure, diagnosis = probe.progress.failure, Diagnosis(route="the account that the agent itself is set up with")
    if failure and failure.kind == "auth":
        diagnosis.has_login = False
    elif not any(event.get("type") == "session" for event in start.events):
        diagnosis.refusal = probe.progress.error or (failure.detail if failure else start.complaint)
    fix = "Turn it off in the agent's own settings, so that each round starts fresh."
    diagnosis.memory.append(Problem("Relay cannot switch this agent's memory off", fix, is_fatal=False))
    if request.is_confined and not needs(request.settings, request.env).folders:
        detail = "Relay does not know which folders, keys and hosts this agent needs in the sandbox"
        fix = "List them under sandbox.write, sandbox.env and sandbox.network."
        diagnosis.config.append(Problem(detail, fix, is_fatal=False))
    return diagnosis
