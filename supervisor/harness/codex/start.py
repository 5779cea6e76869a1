"""How Codex is launched, and what it needs in a sandbox."""

import os
import re
from collections.abc import Mapping
from typing import Any

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    folder,
    has_flag,
    home,
    hook,
    hosts_of,
    option,
    program,
    read_settings,
    toml,
)
from relay.supervisor.process.policy import CliFolder, Needs

_OUTER_SESSION = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
_SANDBOX_FLAGS = ("-s", "--sandbox", "--dangerously-bypass-approvals-and-sandbox", "--yolo")
_CACHES = (".cache", ".npm", ".cargo/registry", ".cargo/git", ".gradle", ".m2", "go/pkg", "Library/Caches")
"""Under the user's home. Everyday builds fail in a sandbox that cannot write them."""
_SETTINGS = ("*.toml", "*.md", "*.json", ".env", "agents", "bin", "hooks", "packages", "prompts", "rules")
_GLOB = re.compile(r"[][*?]")


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    own = CliFolder(folder(env, "CODEX_HOME", ".codex"), _SETTINGS, ["auth.json"])
    config = read_settings(own.path / "config.toml")
    providers = [obj(one) for one in obj(config.get("model_providers")).values()]
    said = " ".join(settings.args)
    keys = [string(one.get("env_key")) for one in providers] + re.findall(r"env_key\W+(\w+)", said)
    keys += [string(name) for one in providers for name in obj(one.get("env_http_headers")).values()]
    addresses = [one.get("base_url") for one in providers] + re.findall(r"https?://[^\s'\",}]+", said)
    addresses += [config.get("openai_base_url"), config.get("chatgpt_base_url"), env.get("OPENAI_BASE_URL")]
    hosts = ["api.openai.com", "auth.openai.com", "chatgpt.com", *hosts_of(addresses)]
    return Needs([own], variables=["CODEX_*", "OPENAI_*", *keys], hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    settings = request.settings
    # Left alone, it waits for ever for a network that is down.
    off = ["memories", "unbounded_connection_retries"]
    # `relay` must stay on PATH, which a login shell would reset and the user's policy may strip.
    config: dict[str, Any] = {"approval_policy": "never", "allow_login_shell": False}
    config["shell_environment_policy.set.PATH"] = request.env.get("PATH", os.defpath)
    argv = [*program(request, "codex"), "exec", "--json", "--skip-git-repo-check", *option("--model", settings.model)]
    if request.access != "write":
        # A newer model brings its own kind of sub-agents, which only `agents.enabled` turns off.
        off += ["multi_agent", "multi_agent_v2"]
        config["agents.enabled"] = False
        argv += ["--sandbox", "read-only"]
    elif not has_flag(settings.args, *_SANDBOX_FLAGS):
        config |= _sandbox(request)
    if request.access == "none":
        off += ["shell_tool", "unified_exec", "view_image"]
        config["web_search"] = "disabled"
    if request.neutral:
        config["project_doc_max_bytes"] = 0
    if hooks := request.hooks:
        # Without this flag it skips the hooks in silence.
        argv += ["--enable", "hooks", "--dangerously-bypass-hook-trust"]
        config |= {"hooks.SessionStart": hook(hooks.start), "hooks.PreToolUse": hook(hooks.guard)}
        config |= {"hooks.Stop": hook(hooks.gate)} if hooks.gate else {}
    passed_on = sorted(name for name in request.env if name.startswith(("RELAY_", "XDG_", "GIT_")))
    for server in request.mcp:
        start = {"command": server.argv[0], "args": list(server.argv[1:]), "env_vars": passed_on, "required": True}
        config[f"mcp_servers.{server.name}"] = start | {
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": COMMAND_SECONDS,
        }
    argv += [word for feature in off for word in ("--disable", feature)]
    argv += [word for key, value in config.items() for word in ("-c", f"{key}={toml(value)}")]
    args = settings.args if request.access == "write" else _without_sandbox_flags(settings.args)
    return Launch([*argv, *args, "-"], request.prompt, drop=_OUTER_SESSION)


def _sandbox(request: LaunchRequest) -> dict[str, Any]:
    """The system then lets commands write only the worktree, temporary files, caches and what a submit needs."""
    if request.is_confined:
        return {"sandbox_mode": "danger-full-access"}  # Relay's own holds it, and is the stricter.
    writable = [request.cwd / ".git", *request.writable]
    if any(_GLOB.search(str(path)) for path in writable):
        return {"sandbox_mode": "danger-full-access"}  # It would take the path for a pattern, and refuse to start.
    paths = {path: "read" for path in request.deny_write if not any(map(path.is_relative_to, writable))}
    paths |= dict.fromkeys(request.deny_read, "deny")
    paths |= dict.fromkeys([*(home(request.env) / name for name in _CACHES), *writable], "write")
    filesystem = {str(path): access for path, access in paths.items() if path.exists() and not _GLOB.search(str(path))}
    profile = {"extends": ":workspace", "filesystem": filesystem, "network": {"enabled": True}}
    config = {"default_permissions": "relay", "permissions.relay": profile}
    if any(path in request.cwd.parents for path in request.writable):
        # Its sandbox puts an empty .git into a package's folder, and it would then miss the root's AGENTS.md.
        return config | {"project_root_markers": [".git/HEAD"]}
    return config


def _without_sandbox_flags(args: list[str]) -> list[str]:
    """A judge shares the builder's arguments, and must stay read-only."""
    after_flag = {at + 1 for at, word in enumerate(args) if word in ("-s", "--sandbox")}
    return [word for at, word in enumerate(args) if at not in after_flag and not has_flag([word], *_SANDBOX_FLAGS)]
