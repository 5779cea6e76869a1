"""How opencode is launched, and what it needs in a sandbox."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import dig, items, obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    HOOK_SECONDS,
    folder,
    hosts_of,
    merged,
    option,
    program,
    read_settings,
)
from relay.supervisor.harness.reading import parse
from relay.supervisor.process.policy import CliFolder, Needs

HARMFUL = {
    "OPENCODE_PURE": "skip the plugin that carries the guard",
    "OPENCODE_PERMISSION": "replace the permissions",
    "OPENCODE_AUTO_SHARE": "publish each session",
}
_PLUGIN = Path(__file__).with_name("templates") / "opencode-plugin.js"
LOG = "plugin-log.jsonl"
_LONGEST_WAIT_SECONDS = 120
_DROPPED = (*HARMFUL, "OPENCODE", "OPENCODE_PID")
_PROVIDERS = {
    "anthropic": ("api.anthropic.com",),
    "openai": ("api.openai.com", "auth.openai.com", "chatgpt.com"),
    "google": ("generativelanguage.googleapis.com",),
    "xai": ("api.x.ai",),
    "openrouter": ("openrouter.ai",),
}
"""The hosts of the usual ones. The user lists any other under sandbox.network."""
_NEUTRAL = ("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS")


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    config = CliFolder(folder(env, "XDG_CONFIG_HOME", ".config") / "opencode", ["*"])
    data = CliFolder(folder(env, "XDG_DATA_HOME", ".local/share") / "opencode", ["bin"], ["auth.json"])
    state = CliFolder(folder(env, "XDG_STATE_HOME", ".local/state") / "opencode", ["*.json"])
    users = parse(env.get("OPENCODE_CONFIG_CONTENT", ""))
    for path in (config.path / "opencode.json", config.path / "opencode.jsonc", env.get("OPENCODE_CONFIG")):
        users = merged(read_settings(Path(path or os.devnull)), users)
    chosen = (settings.model or string(users.get("model"))).partition("/")[0]
    names = [chosen] if chosen else list(_PROVIDERS)
    custom = [obj(one) for name, one in obj(users.get("provider")).items() if name == chosen or not chosen]
    variables = ["OPENCODE_*", *(f"{name.upper().replace('-', '_')}_API_KEY" for name in names)]
    variables += ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"] if "google" in names else []
    variables += [string(name) for one in custom for name in items(one.get("env"))]
    variables += re.findall(r"\{env:(\w+)}", json.dumps(custom))
    hosts = ["opencode.ai", "models.opencode.ai", *(host for name in names for host in _PROVIDERS.get(name, ()))]
    hosts += hosts_of(dig(one, "options.baseURL") for one in custom)
    return Needs([config, data, state], variables=variables, hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    plugin, hooks = request.scratch / "plugin.js", request.hooks
    options: dict[str, Any] = {"log": str(request.scratch / LOG), "neutral": request.neutral}
    options |= {"hookMs": HOOK_SECONDS * 1000, "longestWaitMs": _LONGEST_WAIT_SECONDS * 1000}
    options |= {"start": list(hooks.start), "guard": list(hooks.guard)} if hooks else {}
    files = {plugin: _PLUGIN.read_text(encoding="utf-8"), plugin.with_suffix(".json"): json.dumps(options, indent=2)}
    env = {"OPENCODE_DISABLE_AUTOUPDATE": "1"} | dict.fromkeys(_NEUTRAL if request.neutral else (), "1")
    config = _config(request, plugin)
    if not request.env.get("OPENCODE_CONFIG_CONTENT"):
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    else:
        # The user's own may hold a key, so it stays where it is, and Relay's goes by the other door.
        theirs = read_settings(Path(request.env.get("OPENCODE_CONFIG") or os.devnull))
        files[request.scratch / "opencode.json"] = json.dumps(merged(theirs, config), indent=2)
        env["OPENCODE_CONFIG"] = str(request.scratch / "opencode.json")
    # Without a title, it pays for a request to find one.
    argv = [*program(request, "opencode"), "run", "--format", "json", "--auto", "--dir", str(request.cwd)]
    argv += option("--session", request.resume) or ["--title", "Relay"]
    argv += [*option("--model", request.settings.model), "--agent", "build" if request.access == "write" else "relay"]
    return Launch([*argv, *request.settings.args], request.prompt, env=env, drop=_DROPPED, files=files)


def _config(request: LaunchRequest, plugin: Path) -> dict[str, Any]:
    sealed = _denials(request.deny_read, request.cwd)
    rules = {"read": sealed, "external_directory": sealed, "edit": _denials(request.deny_write, request.cwd)}
    config: dict[str, Any] = {
        "plugin": [plugin.as_uri()],
        "share": "disabled",
        "snapshot": False,
        "permission": {name: patterns for name, patterns in rules.items() if patterns},
        "mcp": {
            server.name: {"type": "local", "command": list(server.argv), "timeout": COMMAND_SECONDS * 1000}
            for server in request.mcp
        },
    }
    if request.access != "write":
        # An agent's rules come last, and the last match wins.
        allowed: dict[str, Any] = {f"{server.name}_*": "allow" for server in request.mcp}
        if request.access == "read":
            allowed |= {"read": {"*": "allow", **sealed}, "glob": "allow", "grep": "allow", "list": "allow"}
        config["agent"] = {"relay": {"mode": "primary", "permission": {"*": "deny", **allowed}}}
    return config


def _denials(paths: Sequence[Path], cwd: Path) -> dict[str, str]:
    """Some of its tools match the absolute path, and some the path from the project."""
    names = [name for path in paths for name in (str(path), os.path.relpath(path, cwd))]
    return {pattern: "deny" for name in names for pattern in (name, f"{name}/*")}
