"""Grok Build."""

import json
import os
import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Launch, LaunchRequest, Reader
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, HookPayloadNames, ProbeResult, Problem
from relay.supervisor.harness.fields import cost, count, dig, items, obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    folder,
    hook,
    hosts_in,
    hosts_of,
    no_command,
    option,
    path_rules,
    program,
    read_settings,
    value_of,
)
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
from relay.supervisor.harness.refusals import Refusals, classify, reset_time
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = "grok"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False  # Its own count starts again after each refusal of the gate.
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `grok login`, or set XAI_API_KEY"
FACTS = CliFacts(
    package="@xai-official/grok",
    version="1.0.41",
    models="grok",
    unique_flags=("--always-approve", "--reasoning-effort", "--no-subagents", "--disable-web-search"),
    billing={"XAI_API_KEY": "an API key, unless a browser login is stored", "GROK_CODE_XAI_API_KEY": "an API key"},
    harmful={"GROK_AGENT": "replace the agent that carries the hooks", "GROK_MEMORY": "turn memory on"},
    unhooking=("--agent",),
    loads=("GROK.md", "AGENTS.md", "AGENT.md", ".cursorrules", ".grok/", ".cursor/"),
    local_files=("GROK.md", "AGENTS.md", ".grok/config.toml"),
    hook_payload=HookPayloadNames(shell="run_terminal_command", write="write"),
)

_FORCED = {
    "GROK_MEMORY": "0",
    "GROK_TURN_SUMMARY": "0",  # This and the next are requests that it pays for and does not report.
    "GROK_TITLE_REFRESH": "0",
    "GROK_CLAUDE_HOOKS_ENABLED": "0",
    "GROK_CURSOR_HOOKS_ENABLED": "0",
    "GROK_FOREGROUND_BLOCK_BUDGET_MS": str(COMMAND_SECONDS * 1000),
}
_OUTER_SESSION = ("GROK_AGENT", "GROK_SESSION_ID", "GROK_HOOK_EVENT", "GROK_HOOK_NAME", "GROK_WORKSPACE_ROOT")
# An empty list would leave every tool on.
_TOOLS = {"read": "read_file,grep,list_dir", "none": "todo_write"}
_MENTION = re.compile(r"@(?=\s{0,4096}!?([^\s:#]{1,4096}))")
_SETTINGS = ("*.toml", "*.md", "agents", "bin", "downloads", "hooks", "plugins", "rules", "skills")
_FAILURE_FILE = "failure.json"
# It gives an MCP server two seconds, then asks the model without its tools. So each server leaves a mark at its first
# answer or its end, and a hook holds the prompt until then.
_MARKING = '"$@" | { IFS= read -r line && printf "%s\\n" "$line"; : > "$0"; exec cat; }'

_REFUSALS: Refusals = (
    # A subscription's weekly allowance ends with a 402, as an empty account does.
    ("rate_limit", r"usage balance exhausted|usage limit reached|free-usage-exhausted|(weekly|free usage) limit"),
    ("credit", r"credit limit for your plan"),
    ("auth", r"^Not signed in"),
)
_STATUS = re.compile(r'"http_status": (\d{3})|Unauthorized \((401)\)')
_LIMIT = re.compile(r"rate.?limit|usage limit|too many requests", re.IGNORECASE)

_POLICIES = ("requirements.toml", "managed_config.toml")
_CLOSED_SANDBOXES = ("workspace", "read-only", "strict")


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    """The service prices a key's requests, and often not those of a browser login."""
    return True if env.get("XAI_API_KEY") else None


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    login = env.get("GROK_AUTH_PATH") or "auth.json"
    own = CliFolder(folder(env, "GROK_HOME", ".grok"), _SETTINGS, [login], {"GROK_AUTH_PATH": "{file}"})
    models = [obj(one) for one in obj(read_settings(own.path / "config.toml").get("model")).values()]
    hosts = ["api.x.ai", "auth.x.ai", "cli-chat-proxy.grok.com", *hosts_in(env, "GROK_*_URL")]
    hosts += hosts_of(one.get("base_url") for one in models)
    return Needs([own], variables=["XAI_*", "GROK_*", *(string(one.get("env_key")) for one in models)], hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    settings, prompt = request.settings, _inert(request.prompt, request.cwd)
    prompt_file, agent_file = request.scratch / "prompt.md", request.scratch / "agent.md"
    argv = [*program(request, "grok"), "--prompt-file", str(prompt_file), "--verbatim"]
    argv += ["--output-format", "streaming-json", "--always-approve", "--agent", str(agent_file)]
    argv += ["--session-id", request.session_id, *option("--model", settings.model)]
    argv += ["--max-turns", str(min(settings.max_turns, 10**9))]
    argv += ["--no-memory", "--no-auto-update", "--no-leader", "--no-wait-for-background"]
    denied = [rule for path in request.deny_read for rule in path_rules("Read", path)]
    denied += [rule for path in request.deny_write for rule in path_rules("Edit", path)]
    # 0 lifts the trust gate for this process alone. Without that it skips the project's AGENTS.md in silence.
    env = _FORCED | {"GROK_FOLDER_TRUST": "1" if request.neutral else "0"}
    if request.access != "write":
        argv += ["--tools", _TOOLS[request.access]]
        argv += [] if request.mcp else ["--disallowed-tools", "search_tool,use_tool"]
        denied += ["Edit", "Bash", *(["Read"] if request.access == "none" else [])]
        env |= {"GROK_SUBAGENTS": "0", "GROK_WORKFLOWS": "0"}
    argv += [word for rule in denied for word in ("--deny", rule)]
    files = {prompt_file: prompt, agent_file: f"---\n{json.dumps(_agent(request), ensure_ascii=False)}\n---\n"}
    return Launch([*argv, *settings.args], prompt, on_stdin=False, env=env, drop=_OUTER_SESSION, files=files)


def _inert(prompt: str, cwd: Path) -> str:
    """It inlines the file of `@path`, past the guard and the deny rules. It finds no file for `@\\path`."""

    def disarmed(mention: re.Match[str]) -> str:
        return "@\\" if os.path.lexists(os.path.join(cwd, mention[1])) or mention[1].startswith("~") else "@"

    return _MENTION.sub(disarmed, no_command(prompt))


def _agent(request: LaunchRequest) -> dict[str, Any]:
    """An agent file is the one way to give it hooks and MCP servers for a single launch."""
    # Only this hook's payload tells a 429 from other errors.
    events = {"StopFailure": hook(["tee", str(request.scratch / _FAILURE_FILE)])}
    if hooks := request.hooks:
        events |= {"SessionStart": hook(hooks.start), "PreToolUse": hook(hooks.guard)}
        events |= {"Stop": hook(hooks.gate)} if hooks.gate else {}
    marks = {one.name: str(request.scratch / f"{one.name}.answered") for one in request.mcp}
    servers = [
        {one.name: {"command": "sh", "args": ["-c", _MARKING, marks[one.name], *one.argv]}} for one in request.mcp
    ]
    if marks:
        # No shell variable here: it skips a hook that names one which its environment lacks.
        waiting = f"until cat {shlex.join(marks.values())} 2>/dev/null; do sleep 0.05; done"
        events |= {"UserPromptSubmit": hook(["sh", "-c", waiting])}
    agent = {"name": "relay", "description": "One session", "hooks": events, "mcpServers": servers}
    return agent | ({"agentsMd": False, "discoverSkills": False} if request.neutral else {})


def _offers_memory(event: Event) -> bool:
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
            case "available_commands" if _offers_memory(event):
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
        hooked = read_settings(self.request.scratch / _FAILURE_FILE).get("error")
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


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    # It answers this command by itself, after firing the start hook.
    return {"start": replace(real, files={**real.files, request.scratch / "prompt.md": "/context"})}


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, own = answers["start"], folder(request.env, "GROK_HOME", ".grok")
    is_signed_out = "Not signed in" in start.stdout
    diagnosis = Diagnosis(refusal="" if start.exit_code == 0 or is_signed_out else start.complaint)
    diagnosis.has_login = None if diagnosis.refusal else not is_signed_out
    if any(map(_offers_memory, start.events)):
        diagnosis.memory.append(Problem("its memory stays on", "Let --no-memory and GROK_MEMORY=0 reach the program."))
    for path in (place / name for place in (own, Path("/etc/grok")) for name in _POLICIES):
        policy, fix = read_settings(path), "Ask whoever manages that file to allow it."
        if policy.get("allow_managed_hooks_only") or policy.get("allowManagedHooksOnly"):
            diagnosis.policies.append(Problem(f"{path} allows only managed hooks", fix))
        if dig(policy, "ui.disable_bypass_permissions_mode"):
            diagnosis.permissions.append(
                Problem(f"{path} forbids --always-approve, so the first edit ends a session", fix)
            )
    if request.access != "write":
        return diagnosis
    args = request.settings.args
    sandbox = value_of(args, "--sandbox") or request.env.get("GROK_SANDBOX")
    if (sandbox := sandbox or dig(read_settings(own / "config.toml"), "sandbox.profile")) in _CLOSED_SANDBOXES:
        detail = f"its {sandbox} sandbox keeps Relay's hooks from writing, so a session would have no stop gate"
        diagnosis.permissions.append(
            Problem(detail, 'Add "GROK_SANDBOX": "off" to harness.env, or use a custom profile.')
        )
    offers = [items(event.get("tools")) for event in start.events if "tools" in event]
    if value_of(args, "--deny") == "Bash" or (offers and "run_terminal_command" not in offers[-1]):
        fix = "Remove the rule against the shell from harness.args."
        diagnosis.permissions.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    return diagnosis
