"""GitHub Copilot CLI.

The model can search the earlier sessions in its folder, so each session gets a folder of its own. That holds copies of
the user's settings and login.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.acp_bridge import BridgeJob
from relay.supervisor.harness.base import Event, Failure, Launch, LaunchRequest, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, HookPayloadNames, ProbeResult, Problem
from relay.supervisor.harness.fields import amount, count, dig, obj, string
from relay.supervisor.harness.launching import (
    folder,
    has_flag,
    hook,
    hosts_in,
    option,
    path_rules,
    program,
    read_settings,
    value_of,
)
from relay.supervisor.harness.reading import LogTail, ReplyTotals, note_denial, note_failure, remember, step
from relay.supervisor.harness.refusals import Refusals, classify, reset_time
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = "copilot"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN, which also works in the sandbox"
FACTS = CliFacts(
    package="@github/copilot",
    version="1.0.102",
    models=None,
    unique_flags=("--allow-all-tools", "--allow-tool", "--deny-tool", "--max-ai-credits", "--additional-mcp-config"),
    billing={"COPILOT_PROVIDER_BASE_URL": "your own provider", "COPILOT_GITHUB_TOKEN": "that token's Copilot plan"},
    harmful={"COPILOT_ALLOW_ALL": "trust a candidate's folder, and run the hooks in it"},
    unhooking=("--connect",),
    loads=("AGENTS.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md", ".mcp.json"),
    local_files=("AGENTS.md", ".github/copilot-instructions.md", ".github/instructions"),
    hook_payload=HookPayloadNames(write_argument="path"),
    proves_hooks=False,
)

REFUSALS: Refusals = (
    ("credit", r"^quota |run out of your included|reached your additional usage limit|reached the spending limit"),
    ("rate_limit", r"^rate_limit |(hit|reached) (your|the) (\w+ )?rate limit"),
    ("auth", r"^(authentication|authorization|policy) |No authentication information|Authentication (token|failed)"),
)
_HABITS = ("copilot-instructions.md", "instructions", "agents", "skills", "hooks")
_OUTER_SESSION = ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_LOADER_PID", "COPILOT_CLI_RESOLVED_DIST_DIR")
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--interactive")
_READING = ("view", "grep", "rg", "glob")
_HOSTS = ("githubcopilot.com", *(f"{plan}.githubcopilot.com" for plan in ("individual", "business", "enterprise")))


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    """Not GH_TOKEN or GITHUB_TOKEN, which it would also take: those can usually push to the user's repositories."""
    own = CliFolder(folder(env, "COPILOT_HOME", ".copilot"), ["*.json", *_HABITS])
    hosts = ["api.github.com", *(f"api.{host}" for host in _HOSTS), *hosts_in(env, "COPILOT_*_URL")]
    unpacked = [Path(env["COPILOT_PKG_CACHE_HOME"])] if env.get("COPILOT_PKG_CACHE_HOME") else []
    return Needs([own], readable=unpacked, variables=["COPILOT_*"], hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    users, own = folder(request.env, "COPILOT_HOME", ".copilot"), _own_folder(request)
    argv = [*program(request, "copilot"), "--output-format", "json", "--session-id", request.session_id]
    argv += [*option("--model", request.settings.model), "--allow-all-tools", "--no-ask-user", "--no-auto-update"]
    argv += ["--no-remote-export", "--disable-builtin-mcps"]
    files = {own / name: _settings(users / name, request) for name in ("settings.json", "config.json")}
    if request.access == "write":
        argv += ["--allow-all-paths", "--allow-all-urls"]
    else:
        tools = [*(_READING if request.access == "read" else ()), *(server.name for server in request.mcp)]
        argv += ["--disallow-temp-dir", f"--available-tools={','.join(tools) or 'none'}"]
    if request.neutral:
        argv += ["--no-custom-instructions"]
    for tool, paths in (("read", request.deny_read), ("write", request.deny_write)):
        argv += [f"--deny-tool={rule}" for path in paths for rule in path_rules(tool, path)]
    if hooks := request.hooks:
        plugin = request.scratch / "plugin"
        events = {"SessionStart": hooks.start, "PreToolUse": hooks.guard, "Stop": hooks.gate}
        files[plugin / "plugin.json"] = json.dumps({"name": "relay", "hooks": "hooks.json"})
        files[plugin / "hooks.json"] = json.dumps({"hooks": {name: hook(run) for name, run in events.items() if run}})
        argv += ["--plugin-dir", str(plugin)]
    servers = {one.name: {"command": one.argv[0], "args": list(one.argv[1:]), "tools": ["*"]} for one in request.mcp}
    files[own / "mcp-config.json"] = json.dumps({"mcpServers": servers}, indent=2)
    links = {own / name: users / name for name in _HABITS if (users / name).exists() and not request.neutral}
    env, drop = {"COPILOT_HOME": str(own)}, (*_OUTER_SESSION, *FACTS.harmful)
    return Launch([*argv, *request.settings.args], request.prompt, env=env, drop=drop, files=files, links=links)


def _own_folder(request: LaunchRequest) -> Path:
    return request.scratch / "copilot"


def _settings(path: Path, request: LaunchRequest) -> str:
    """config.json holds the login, and in older versions the settings too."""
    left_out = ("disableAllHooks", "installedPlugins", "trustedFolders", *(("hooks",) if request.neutral else ()))
    theirs = {key: value for key, value in read_settings(path).items() if key not in left_out}
    return json.dumps(theirs | ({"memory": False} if path.name == "settings.json" else {}), indent=2)


def reader(request: LaunchRequest) -> Reader:
    return CopilotReader(request)


def describe(event: Event) -> str | None:
    data = obj(event.get("data"))
    match event.get("type"):
        case "assistant.message":
            return string(data.get("content")) or None
        case "tool.execution_start":
            return step(data.get("toolName"), data.get("arguments")) or None
        case "tool.execution_complete":
            return string(dig(data, "error.message")) or None
        case "session.error":
            return f"error: {string(data.get('message'))}"
        case "result":
            return f"ended, with premium requests: {amount(dig(event, 'usage.premiumRequests')) or 0:g}"
    return None


class CopilotReader(Reader):
    """The stream has no tokens. The session's own log has those of each reply, sub-agents' too."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._tail = LogTail(_own_folder(request) / "session-state" / request.session_id / "events.jsonl")
        self._logged = ReplyTotals()
        self._calls: dict[str, str] = {}

    def feed(self, event: Event) -> None:
        progress, data, is_own = self.progress, obj(event.get("data")), not event.get("agentId")
        match event.get("type"):
            case "assistant.message" if is_own:
                progress.turns += 1
                progress.result, progress.failure, progress.error = string(data.get("content")), None, ""
                progress.action = progress.result or progress.action
                progress.model = string(data.get("model")) or progress.model
            case "tool.execution_start":
                progress.action = describe(event) or progress.action
                remember(self._calls, string(data.get("toolCallId")), progress.action)
            case "tool.execution_complete":
                call = self._calls.pop(string(data.get("toolCallId")), "")
                if call and dig(data, "error.code") == "denied":
                    note_denial(self, call, string(dig(data, "error.message")))
            case "session.error" if is_own:
                self._fail(string(data.get("message")), data)
            case "result":
                progress.finished = True

    def poll(self) -> None:
        for line in self._tail.read(b'"session.usage_record"', b'"session.shutdown"'):
            if line.get("type") == "session.usage_record":
                self._logged.add(string(line.get("id")), self._tokens(dig(line, "data.usage")))
            elif line.get("type") == "session.shutdown":
                self.progress.spend_is_final = True
        self.progress.tokens = self._logged.tokens

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.poll()
        if exit_code == 1 and not self.progress.finished and stderr.startswith("Error: "):
            self._fail(stderr.removeprefix("Error: ").partition("\n")[0], {})
            # It checks a login over the network before anything else.
            if (failure := self.progress.failure) and "could not be validated" in failure.detail:
                self.progress.failure = Failure(failure.kind, failure.detail, may_be_outage=True)

    def _fail(self, message: str, error: Event) -> None:
        codes, status = string(error.get("errorType")), count(error.get("statusCode"))
        resets_at = reset_time(message, time.time())
        note_failure(self, message, classify(REFUSALS, message, status=status, codes=codes, resets_at=resets_at))

    def _tokens(self, usage: Any) -> Tokens:
        """Its input includes both kinds of cached tokens."""
        names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
        given, output, read, written = (self.progress.figure(obj(usage).get(name)) for name in names)
        return Tokens(max(0, given - read - written), output, read, written)


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    # Without a prompt it stops before it looks for a login. Opening an ACP session does look, and sends no request.
    opening = BridgeJob([*program(request, "copilot"), "--acp", "--no-auto-update"]).launch(request.scratch, "")
    login = replace(real, argv=opening.argv, prompt="", files={**real.files, **opening.files})
    has_own_prompt = has_flag(request.settings.args, *_PROMPT_FLAGS)
    return {"login": login} | ({} if has_own_prompt else {"start": replace(real, prompt="")})


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    args, diagnosis = request.settings.args, Diagnosis(route="its stored login, or the token in GH_TOKEN")
    if "start" not in answers:
        diagnosis.refusal = "harness.args gives it a prompt of its own"
    elif "No prompt provided" not in answers["start"].stderr:
        diagnosis.refusal = answers["start"].complaint
    for event in answers["login"].events:
        if event.get("type") == "session" or event.get("code") == -32000:
            diagnosis.has_login = event["type"] == "session"
    if has_flag(args, "--enable-memory"):
        diagnosis.memory.append(Problem("harness.args turns its memory on", "Remove --enable-memory."))
    is_planning = has_flag(args, "--plan") or value_of(args, "--mode") == "plan"
    if request.access == "write" and (is_planning or value_of(args, "--deny-tool") == "shell"):
        fix = "Remove plan mode, or the rule against the shell, from harness.args."
        diagnosis.permissions.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    return diagnosis
