"""How Gemini CLI is launched, and what it needs in a sandbox."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import dig, items
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    HOOK_SECONDS,
    folder,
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
from relay.supervisor.harness.reading import found
from relay.supervisor.process.policy import CliFolder, Needs

GOOGLE_LOGIN = (".gemini/oauth_creds.json", ".gemini/gemini-credentials.json")
_LOGIN = (".env", ".gemini/.env", ".gemini/google_accounts.json", ".gemini/installation_id", *GOOGLE_LOGIN)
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
