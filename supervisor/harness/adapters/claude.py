"""Claude Code."""

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Failure, Launch, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import cost, count, dig, epoch, items, obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    folder,
    home,
    hook,
    hosts_in,
    no_command,
    option,
    program,
    read_settings,
    state_folder,
    subcommand,
    vertex_hosts,
)
from relay.supervisor.harness.reading import (
    LogTail,
    ReplyTotals,
    anthropic_tokens,
    found,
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

PROGRAM: str | None = "claude"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = True
TAKES_BUDGET = True
LOGIN_REMEDY = "Run `claude auth login`, or set ANTHROPIC_API_KEY"
FACTS = CliFacts(
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    models="claude|opus|sonnet|haiku",
    unique_flags=("--max-budget-usd", "--setting-sources", "--mcp-config", "--fallback-model"),
    billing={
        "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
        "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
        "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
        "ANTHROPIC_AUTH_TOKEN": "a gateway's token",
        "ANTHROPIC_API_KEY": "an API key, not a subscription",
        "CLAUDE_CODE_OAUTH_TOKEN": "a subscription",
    },
    harmful={"CLAUDE_CODE_SIMPLE": "turn the hooks off", "CLAUDE_CODE_SAFE_MODE": "turn the hooks off"},
    unhooking=("--settings", "--bare", "--safe-mode"),
    loads=("CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/"),
    local_files=(
        *("CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json"),
        *(".claude/CLAUDE.md", ".claude/rules", ".claude/hooks", ".claude/agents", ".claude/skills"),
    ),
)

_TOOLS = {
    "write": "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,WebFetch,WebSearch,Agent,Skill",
    "read": "Read,Glob,Grep",
    "none": "",
}
_FORCED = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in the prompt would inline that file, past the guard.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # Or it stays alive after its result.
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "20",
    "CLAUDE_CODE_SIMPLE": "0",  # This and the next turn hooks off.
    "CLAUDE_CODE_SAFE_MODE": "0",
}
# By name, because the variables of a login share the prefix.
_OUTER_SESSION = (
    *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_PROJECT_DIR", "AI_AGENT", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_EXECPATH"),
    *("CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"),
)
_SETTINGS = (
    *("*.json", "*.md", "*.sh", "*.py", "agents", "bin", "commands", "hooks", "local"),
    *("output-styles", "plugins", "rules", "scripts", "skills"),
)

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

_MANAGED = [
    Path(place, "managed-settings.json") for place in ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
]
_AGAINST_SUBMIT = re.compile(r"Bash(\((relay( round( submit)?)?[: ]?)?\*\))?")


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return True


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    moved = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
    login = str(Path(env.get(moved, ""), ".credentials.json"))
    own = CliFolder(folder(env, "CLAUDE_CONFIG_DIR", ".claude"), _SETTINGS, [login], {moved: "{folder}"})
    stated = obj(read_settings(own.path / "settings.json").get("env"))
    env = {**env, **{name: str(value) for name, value in stated.items()}}
    variables, readable = ["ANTHROPIC_*", "CLAUDE_CODE_*"], []
    hosts = ["api.anthropic.com", "platform.claude.com", "claude.ai", *hosts_in(env, "ANTHROPIC_*BASE_URL")]
    if env.get("CLAUDE_CODE_USE_BEDROCK"):
        region = env.get("AWS_REGION") or "us-east-1"
        variables.append("AWS_*")
        readable.append(home(env) / ".aws")
        hosts += [f"{service}.{region}.amazonaws.com" for service in ("bedrock", "bedrock-runtime", "sts")]
    if env.get("CLAUDE_CODE_USE_VERTEX"):
        variables.append("GOOGLE_*")
        readable.append(home(env) / ".config/gcloud")
        hosts += vertex_hosts(env.get("CLOUD_ML_REGION"))
    return Needs([own], [home(env) / ".claude.json"], readable, variables, hosts)


def launch(request: LaunchRequest) -> Launch:
    settings, tools = request.settings, _TOOLS[request.access]
    env = _FORCED | ({"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"} if request.neutral else {})
    own, servers = request.scratch / "settings.json", request.scratch / "mcp.json"
    files = {own: json.dumps(_settings(request, env), indent=2)}
    # Bypassing permissions is refused for root. Reading needs no allowance, and without one it stays in the folder.
    allowed = [*([tools] if request.access == "write" else []), *(f"mcp__{server.name}" for server in request.mcp)]
    args, configs = _without_mcp_configs(settings.args)
    if request.access == "write":  # A judge shares the builder's arguments, and gets none of these tools.
        args = settings.args
        allowed += [f"mcp__{name}" for config in configs for name in _server_names(config, request.cwd)]
    argv = [*program(request, "claude"), "-p", "--output-format", "stream-json", "--verbose"]
    argv += ["--session-id", request.session_id, *option("--model", settings.model)]
    argv += ["--max-turns", str(settings.max_turns), *option("--max-budget-usd", _budget(request.budget_usd))]
    argv += ["--permission-mode", "dontAsk", "--tools", tools, *option("--allowedTools", ",".join(allowed) or None)]
    argv += ["--settings", str(own), "--strict-mcp-config"]
    if request.mcp:
        listed = {server.name: {"command": server.argv[0], "args": list(server.argv[1:])} for server in request.mcp}
        files[servers] = json.dumps({"mcpServers": listed}, indent=2)
        argv += ["--mcp-config", str(servers)]
    if request.neutral:
        argv += ["--setting-sources", "user", "--disable-slash-commands"]
    if "BASH_MAX_TIMEOUT_MS" not in request.env:
        env = env | {"BASH_MAX_TIMEOUT_MS": str(COMMAND_SECONDS * 1000)}
    drop = [*_OUTER_SESSION, *(name for name in request.env if name.startswith("CLAUDE_CODE_STARTER_"))]
    drop += ["CLAUDE_CODE_TMPDIR"] if request.is_confined else []
    return Launch([*argv, *args], no_command(request.prompt), env=env, drop=drop, files=files)


def _without_mcp_configs(args: list[str]) -> tuple[list[str], list[str]]:
    """The other arguments, and the values of --mcp-config, which takes every word up to the next flag."""
    others: list[str] = []
    configs: list[str] = []
    target = others
    for word in args:
        if word.startswith("-"):
            flag, _, value = word.partition("=")
            target = configs if flag == "--mcp-config" else others
            if target is configs:
                configs += [value] if value else []
                continue
        target.append(word)
    return others, configs


def _server_names(config: str, cwd: Path) -> list[str]:
    """As they appear in the names of their tools."""
    found = parse(config) if config.lstrip().startswith("{") else read_settings(cwd / config)
    return [re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in obj(found.get("mcpServers"))]


def _budget(usd: float | None) -> str | None:
    return None if usd is None else f"{max(usd, 0.0001):.4f}"


def _settings(request: LaunchRequest, env: Mapping[str, str]) -> dict[str, Any]:
    """The variables are repeated here because an `env` block in the user's settings beats the environment."""
    deny = [rule for path in request.deny_read for rule in _rules("Read", path)]
    deny += [rule for path in request.deny_write for rule in _rules("Edit", path)]
    settings: dict[str, Any] = {"autoMemoryEnabled": False, "env": env, "permissions": {"deny": deny}}
    if hooks := request.hooks:
        events = {"SessionStart": hook(hooks.start), "PreToolUse": hook(hooks.guard, onFailure="block")}
        settings |= {"disableAllHooks": False, "hooks": events | ({"Stop": hook(hooks.gate)} if hooks.gate else {})}
    return settings


def _rules(tool: str, path: Path) -> list[str]:
    literal = re.sub(r"([][*?\\])", r"\\\1", str(path))
    return [f"{tool}(/{literal})", f"{tool}(/{literal}/**)"]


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


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    # It answers this command by itself. As the first word, it also keeps a stray argument from becoming a prompt.
    start = subcommand(request, real, "claude", "/usage", *real.argv[len(program(request, "claude")) :])
    return {"start": start, "login": subcommand(request, real, "claude", "auth", "status")}


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    login = parse(answers["login"].stdout)
    start = next((event for event in answers["start"].events if event.get("subtype") == "init"), {})
    diagnosis = Diagnosis(refusal="" if start else answers["start"].complaint, has_login=login.get("loggedIn"))
    if diagnosis.has_login:
        diagnosis.route = f"its stored login ({string(login.get('authMethod'))})"
    if start.get("memory_paths"):
        diagnosis.memory.append(
            Problem("its auto-memory stays on", "Remove what sets CLAUDE_CODE_DISABLE_AUTO_MEMORY=0.")
        )
    for path in _MANAGED:
        if any(read_settings(path).get(key) for key in ("disableAllHooks", "allowManagedHooksOnly")):
            diagnosis.policies.append(
                Problem(f"{path} turns Relay's hooks off", "Ask your administrator to allow hooks.")
            )
    if start and request.access == "write":
        diagnosis.permissions = _obstacles(request, start, project)
    return diagnosis


def _obstacles(request: LaunchRequest, start: Event, project: Path) -> list[Problem]:
    problems = []
    if "Bash" not in items(start.get("tools")) or start.get("permissionMode") == "plan":
        fix = "Remove plan mode, or the rule against Bash, from harness.args and Claude Code's settings."
        problems.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    users = folder(request.env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    for path in (*_MANAGED, users, project / ".claude/settings.json", project / ".claude/settings.local.json"):
        settings = read_settings(path)
        rules = map(string, (*items(dig(settings, "permissions.deny")), *items(dig(settings, "permissions.ask"))))
        for rule in filter(_AGAINST_SUBMIT.fullmatch, rules):
            problems.append(Problem(f"the rule {rule} in {path} keeps it from submitting a round", "Remove that rule."))
    return problems
