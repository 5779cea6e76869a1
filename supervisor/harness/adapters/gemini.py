"""Gemini CLI.

It has no flag for hooks and no switch for memory, so each session gets a home of its own. That home holds a copy of
the user's settings and links to the user's login.
"""

import json
import re
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Failure, Launch, LaunchRequest, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, HookPayloadNames, ProbeResult, Problem
from relay.supervisor.harness.fields import dig, items, obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    HOOK_SECONDS,
    folder,
    has_flag,
    home,
    hook,
    hosts_in,
    merged,
    no_command,
    option,
    program,
    read_settings,
    toml,
    vertex_hosts,
)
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
from relay.supervisor.harness.refusals import Refusals, classify, reset_time
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = "gemini"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = True
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `gemini` and sign in, or set GEMINI_API_KEY"
FACTS = CliFacts(
    package="@google/gemini-cli",
    version="0.72.0",
    models="gemini",
    unique_flags=("--approval-mode", "--include-directories", "--skip-trust", "--policy"),
    billing={},  # Its settings choose the route, whichever keys are there.
    harmful={"GEMINI_RESTRICTED_MODE": "distrust the folder, which turns approvals back on"},
    unhooking=(),
    loads=("GEMINI.md", ".gemini/", ".agents/"),
    local_files=("GEMINI.md", ".gemini/settings.json", ".gemini/policies", ".geminiignore"),
    hook_payload=HookPayloadNames("BeforeTool", "AfterAgent", shell="run_shell_command", write="write_file"),
)

_GOOGLE_LOGIN = (".gemini/oauth_creds.json", ".gemini/gemini-credentials.json")
_LOGIN = (".env", ".gemini/.env", ".gemini/google_accounts.json", ".gemini/installation_id", *_GOOGLE_LOGIN)
_SETTINGS = ("*.json", "*.sh", "*.py", ".env", "installation_id", "agents", "hooks", "policies", "skills")
_HABITS = (".gemini/skills", ".gemini/agents", ".agents/skills")
_OUTER_SESSION = ("GEMINI_CLI", "GEMINI_CLI_IDE_SERVER_PORT", "GEMINI_CLI_IDE_WORKSPACE_PATH", "GEMINI_RESTRICTED_MODE")
_READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
_MENTION = re.compile(r"(?<!\\)@(?=\S)")
# It appends a folder's GEMINI.md to the first answer from that folder, and no setting stops that.
_WITHHOLD_INSTRUCTIONS = (
    *("sh", "-c", 'if grep -F "$0" >/dev/null; then echo "$1" >&2; exit 2; fi'),
    r"\n\n--- Newly Discovered Project Context ---\n",
    "Relay: this answer carried a candidate's instruction file, so it is withheld. Make the same call again.",
)

_NO_LOGIN, _NO_INPUT = 41, 42
_STATUSES = {status % 256: status for status in (400, 401, 402, 403, 404, 408, 429, 500, 502, 503, 504)}
"""After an error of the service, it exits with the HTTP status."""
_REFUSALS: Refusals = (
    ("credit", r"requires billing|billing (account|is) .{0,60}(disabled|not enabled)"),
    ("auth", r"invalid_grant|Could not load the default credentials|reported as leaked"),
    ("transient", r"no capacity available|empty response with no text or thoughts"),
)
_QUOTA = re.compile("exhausted your|quota", re.IGNORECASE)
_DELAY = re.compile(r"^\s*retryDelayMs: (\d{1,12})", re.MULTILINE)

_SYSTEM_SETTINGS = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli", "settings.json"
)
_ROUTES = {
    "gemini-api-key": "an API key (GEMINI_API_KEY)",
    "oauth-personal": "a Google login",
    "vertex-ai": "Vertex AI",
}


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    users = folder(env, "GEMINI_CLI_HOME", "")
    own = CliFolder(users / ".gemini", _SETTINGS, ["oauth_creds.json"])
    hosts = ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "www.googleapis.com"]
    hosts += [*vertex_hosts(env.get("GOOGLE_CLOUD_LOCATION")), *hosts_in(env, "GOOGLE_*_BASE_URL")]
    method = dig(read_settings(own.path / "settings.json"), "security.auth.selectedType")
    uses_vertex = method == "vertex-ai" or env.get("GOOGLE_GENAI_USE_VERTEXAI")
    readable = [users / ".env", *([home(env) / ".config/gcloud"] if uses_vertex else [])]
    return Needs([own], readable=readable, variables=["GEMINI_*", "GOOGLE_*"], hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    users, own = folder(request.env, "GEMINI_CLI_HOME", ""), request.scratch / "home"
    policy = own / ".gemini/policies/relay.toml"
    theirs = read_settings(users / ".gemini/settings.json")
    files = {own / ".gemini/settings.json": json.dumps(_settings(request, theirs), indent=2), policy: _policy(request)}
    kept = [*_LOGIN, *(() if request.neutral else _HABITS)]
    links = {own / name: users / name for name in kept if (users / name).exists()}
    argv = [*program(request, "gemini"), "--output-format", "stream-json", *option("--model", request.settings.model)]
    argv += ["--approval-mode", "yolo" if request.access == "write" else "default"]
    # The flag replaces the user's policies, so they are named again.
    their_policies = items(theirs.get("policyPaths")) or found(users, ".gemini/policies")
    argv += [word for path in (policy, *their_policies) for word in option("--policy", path)]
    env = {"GEMINI_CLI_HOME": str(own), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    env |= {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"}
    # Its own escape. Without it, `@path` inlines that file past the guard.
    prompt = _MENTION.sub(r"\\@", no_command(request.prompt))
    return Launch([*argv, *request.settings.args], prompt, env=env, drop=_OUTER_SESSION, files=files, links=links)


def _settings(request: LaunchRequest, users: Mapping[str, Any]) -> dict[str, Any]:
    left_out = ("mcpServers", "mcp", *(("hooks", "context") if request.neutral else ()))
    theirs = {key: value for key, value in users.items() if key not in left_out}
    ours: dict[str, Any] = {
        # Its loop detection ends a session without asking the gate, and leaves requests out of the account.
        "model": {"maxSessionTurns": request.settings.max_turns, "disableLoopDetection": True},
        # Leaving plan mode approves every tool, even in a read-only session.
        "general": {"enableAutoUpdate": False, "plan": {"enabled": False}},
        "experimental": {"autoMemory": False},
        "mcpServers": {
            server.name: {"command": server.argv[0], "args": list(server.argv[1:]), "trust": True}
            for server in request.mcp
        },
    }
    if request.neutral:
        # Every folder has this marker, so its search for a parent's GEMINI.md ends at once.
        ours["context"] = {"memoryBoundaryMarkers": ["."]}
    elif request.workspace:
        ours["context"] = {"includeDirectories": list(map(str, request.workspace))}
    if not request.settings.allow_overage:
        ours["billing"] = {"overageStrategy": "never"}
    commands: dict[str, Sequence[str] | None] = {"AfterTool": _WITHHOLD_INSTRUCTIONS if request.neutral else None}
    if hooks := request.hooks:
        commands |= {"SessionStart": hooks.start, "BeforeTool": hooks.guard, "AfterAgent": hooks.gate}
    ours["hooksConfig"] = {"enabled": True}
    ours["hooks"] = {
        event: hook(argv, name=f"relay-{event}", timeout=HOOK_SECONDS * 1000)
        for event, argv in commands.items()
        if argv
    }
    return merged(merged({"tools": {"shell": {"inactivityTimeout": COMMAND_SECONDS}}}, theirs), ours)


def _policy(request: LaunchRequest) -> str:
    rules: list[dict[str, Any]] = []
    if request.access != "write":
        rules.append({"toolName": "*", "decision": "deny", "priority": 990})
        allowed = [{"toolName": "*", "mcpName": server.name} for server in request.mcp]
        rules += [{**tools, "decision": "allow", "priority": 995} for tools in allowed]
    if request.access == "read":
        rules.append({"toolName": _READING, "decision": "allow", "priority": 995})
    for tools, paths in ((_READING, request.deny_read), (["write_file", "replace"], request.deny_write)):
        for path in paths:
            pattern = f'"(?:file|dir)_path":"{re.escape(str(path))}["/]'
            denial = {"decision": "deny", "priority": 999, "denyMessage": f"Relay: {path} is off limits."}
            rules.append({"toolName": tools, "argsPattern": pattern, **denial})
    return f"rule = {toml(rules)}\n"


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
        if exit_code == _NO_LOGIN:
            # It checks a Google login over the network, and takes any failure of that check for a missing login.
            has_login = any((self.request.scratch / "home" / name).exists() for name in _GOOGLE_LOGIN)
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


def probes(request: LaunchRequest) -> dict[str, Launch]:
    """With no input it fires the start hook and exits. A stray argument would be input, so those are tried apart."""
    bare = launch(replace(request, prompt="", settings=request.settings.model_copy(update={"args": []})))
    flags = replace(bare, argv=[*bare.argv, "--list-extensions", *request.settings.args])
    return {"start": bare} | ({"flags": flags} if request.settings.args else {})


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, args = answers["start"], request.settings.args
    diagnosis = Diagnosis(has_login={_NO_LOGIN: False, _NO_INPUT: True}.get(start.exit_code or 0))
    if diagnosis.has_login is None:
        diagnosis.refusal = start.complaint
    elif "flags" in answers and answers["flags"].exit_code not in (0, _NO_LOGIN):
        diagnosis.refusal = answers["flags"].complaint
    users = folder(request.env, "GEMINI_CLI_HOME", "") / ".gemini/settings.json"
    method = string(dig(read_settings(users), "security.auth.selectedType"))
    diagnosis.route = _ROUTES.get(method) or f"the sign-in method {method or 'that its variables select'}"
    # These two outrank the settings that Relay writes.
    stronger = [_SYSTEM_SETTINGS, *(() if request.neutral else [project / ".gemini/settings.json"])]
    for path in stronger:
        settings = read_settings(path)
        if dig(settings, "hooksConfig.enabled") is False:
            diagnosis.policies.append(Problem(f"{path} turns hooks off", "Remove hooksConfig.enabled from it."))
        if dig(settings, "experimental.autoMemory"):
            diagnosis.memory.append(Problem(f"{path} turns memory on", "Remove experimental.autoMemory from it."))
    if request.access == "write":
        layers = {path: read_settings(path) for path in (users, *stronger)}
        for path in (path for path, settings in layers.items() if dig(settings, "security.disableYoloMode")):
            fix = "Remove security.disableYoloMode from it."
            diagnosis.permissions.append(Problem(f"{path} forbids running without approvals", fix))
        is_chosen = has_flag(args, "-s", "--sandbox") or any(dig(one, "tools.sandbox") for one in layers.values())
        if request.env.get("GEMINI_SANDBOX", str(is_chosen)).lower() not in ("", "0", "false"):
            fix = 'Add "GEMINI_SANDBOX": "false" to harness.env.'
            diagnosis.permissions.append(
                Problem("Relay's hooks and `relay round submit` are not set up for its sandbox", fix)
            )
    return diagnosis
