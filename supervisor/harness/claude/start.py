"""How Claude Code is launched, and what it needs in a sandbox."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import obj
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
    vertex_hosts,
)
from relay.supervisor.harness.reading import parse
from relay.supervisor.process.policy import CliFolder, Needs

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


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    own = CliFolder(folder(env, "CLAUDE_CONFIG_DIR", ".claude"), _SETTINGS, [".credentials.json"])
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
