"""How Grok Build is launched, and what it needs in a sandbox."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    folder,
    hook,
    hosts_in,
    hosts_of,
    no_command,
    option,
    program,
    read_settings,
)
from relay.supervisor.process.policy import CliFolder, Needs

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
FAILURE_FILE = "failure.json"
# It gives an MCP server two seconds, then asks the model without its tools. So each server leaves a mark at its first
# answer or its end, and a hook holds the prompt until then.
_MARKING = '"$@" | { IFS= read -r line && printf "%s\\n" "$line"; : > "$0"; exec cat; }'


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    own = CliFolder(folder(env, "GROK_HOME", ".grok"), _SETTINGS, ["auth.json"])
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
    denied = [rule for path in request.deny_read for rule in _rules("Read", path)]
    denied += [rule for path in request.deny_write for rule in _rules("Edit", path)]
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


def _rules(tool: str, path: Path) -> list[str]:
    pattern = re.sub(r"[][*(){},\\]", "?", str(path))  # It has no escape for these.
    return [f"{tool}({pattern})", f"{tool}({pattern}/**)"]


def _agent(request: LaunchRequest) -> dict[str, Any]:
    """An agent file is the one way to give it hooks and MCP servers for a single launch."""
    # Only this hook's payload tells a 429 from other errors.
    events = {"StopFailure": hook(["tee", str(request.scratch / FAILURE_FILE)])}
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
