"""OpenAI's Codex CLI."""

import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Failure, Launch, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, HookPayloadNames, ProbeResult, Problem
from relay.supervisor.harness.fields import count, epoch, items, obj, string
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
    state_folder,
    subcommand,
    toml,
    value_of,
)
from relay.supervisor.harness.reading import LogTail, ReplyTotals, found, most, note_denial, note_failure, step
from relay.supervisor.harness.refusals import Refusals, classify, reset_time
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = "codex"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `codex login`, or set CODEX_API_KEY"
FACTS = CliFacts(
    package="@openai/codex",
    version="0.177.3",
    models=r"gpt-|codex|o\d",
    unique_flags=("--oss", "--dangerously-bypass-approvals-and-sandbox", "--full-auto", "--ignore-user-config"),
    billing={"CODEX_API_KEY": "an API key, not a ChatGPT plan"},
    harmful={"CODEX_SANDBOX_NETWORK_DISABLED": "tell commands that there is no network"},
    unhooking=("--cloud", "--remote"),
    loads=("AGENTS.md", "AGENTS.override.md", ".codex/", ".agents/"),
    local_files=("AGENTS.md", "AGENTS.override.md", ".agents/skills", ".codex/config.toml", ".codex/rules"),
    hook_payload=HookPayloadNames(write="apply_patch", write_argument="command", write_prefix="*** Update File: "),
    proves_hooks=False,
)

_OUTER_SESSION = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
_SANDBOX_FLAGS = ("-s", "--sandbox", "--dangerously-bypass-approvals-and-sandbox", "--yolo")
_CACHES = (".cache", ".npm", ".cargo/registry", ".cargo/git", ".gradle", ".m2", "go/pkg", "Library/Caches")
"""Under the user's home. Everyday builds fail in a sandbox that cannot write them."""
_SETTINGS = ("*.toml", "*.md", "*.json", ".env", "agents", "bin", "hooks", "packages", "prompts", "rules")
_GLOB = re.compile(r"[][*?]")

_REFUSALS: Refusals = (
    ("credit", r"hit your spend cap|^Quota exceeded|upgrade to Plus: |request too large for .{1,200} per min"),
    # A Business plan has used up its allowance, and has no credits to go on with until that resets.
    ("rate_limit", r"workspace is out of credits"),
    ("rate_limit", r"hit your usage limit|^rate limit"),
    ("auth", r"sign in again|Missing environment variable|could not be refreshed|^Not logged in"),
    ("transient", r"at capacity|capacity is unavailable"),
)
_STATUS = re.compile(r"status:? (\d{3})\b")
_THREAD = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REJECTED = re.compile(r"`(.{1,500}?)` rejected: (.{0,300})")

_REQUIREMENTS = Path("/etc/codex/requirements.toml")


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    own = CliFolder(folder(env, "CODEX_HOME", ".codex"), _SETTINGS, ["auth.json", "auth.lock"])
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


def reader(request: LaunchRequest) -> Reader:
    return CodexReader(request)


def describe(event: Event) -> str | None:
    item = obj(event.get("item"))
    match event.get("type"), item.get("type"):
        case "item.started", "command_execution":
            return string(item.get("command")) or None
        case "item.started", "mcp_tool_call" | "collab_tool_call":
            return step(item.get("tool"), item.get("arguments")) or None
        case "item.completed", "file_change":
            return "edit: " + ", ".join(string(obj(change).get("path")) for change in items(item.get("changes")))
        case "item.completed", "agent_message":
            return string(item.get("text")) or None
        case "error", _:
            return f"error: {string(event.get('message'))}"
        case "turn.completed", _:
            return "ended its turn"
    return None


class CodexReader(Reader):
    """The stream gives spend once, after a success, and without sub-agents. Each thread's own log has every reply."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._logged, self._own = ReplyTotals(), ReplyTotals()
        self._reported: Tokens | None = None
        self._tails: list[LogTail] = []
        self._strangers: set[Path] = set()
        self._searched_at = 0.0
        self._resets_at: float | None = None

    def feed(self, event: Event) -> None:
        progress, item = self.progress, obj(event.get("item"))
        match event.get("type"):
            case "thread.started" if _THREAD.fullmatch(string(event.get("thread_id"))):
                progress.session_id = event["thread_id"]
            case "item.started" | "item.completed":
                progress.action = describe(event) or progress.action
                if item.get("type") == "agent_message":
                    progress.result = string(item.get("text"))
            case "turn.completed":
                progress.finished, self._reported = True, _tokens(event.get("usage"), progress)
            case "turn.failed":
                message = string(obj(event.get("error")).get("message"))
                progress.finished = True
                note_failure(self, message, _failure(message))

    def poll(self) -> None:
        if not self._tails or time.monotonic() - self._searched_at >= 1:
            self._find_logs()
        for tail in self._tails:
            for line in tail.read(b'"token_usage_record"', b'"token_count"'):
                self._record(line, is_own=tail is self._tails[0])
        self.progress.tokens = most(self._logged.tokens, self._reported or Tokens())
        self.progress.turns = self._own.replies

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self._find_logs()
        self.poll()
        self.progress.spend_is_final = self._reported is not None
        # Some messages leave the reset out. Its log has it from the headers of the refusal.
        if (failure := self.progress.failure) and failure.kind == "rate_limit" and not failure.resets_at:
            self.progress.failure = replace(failure, resets_at=self._resets_at)
        for command, reason in _REJECTED.findall(stderr):
            note_denial(self, command, reason)

    def _find_logs(self) -> None:
        """A sub-agent's log is newer than its parent's, and its first line names the parent."""
        self._searched_at = time.monotonic()
        sessions, thread = state_folder(self.request, "CODEX_HOME", ".codex") / "sessions", self.progress.session_id
        if thread and not self._tails:
            self._tails = [LogTail(path) for path in found(sessions, f"*/*/*/rollout-*-{thread}.jsonl")[:1]]
        if not self._tails:
            return
        first, known = self._tails[0].path, {tail.path for tail in self._tails}
        days = [day for day in found(sessions, "*/*/*") if day >= first.parent]
        for path in (path for day in days for path in found(day, "rollout-*.jsonl") if path > first):
            if path in known or path in self._strangers or not (opening := next(LogTail(path).read(b"{"), None)):
                continue
            meta = obj(opening.get("payload"))
            origin = json.dumps([meta.get(key) for key in ("session_id", "parent_thread_id", "source")])
            if any(tail.path.stem[-36:] in origin for tail in self._tails):
                self._tails.append(LogTail(path))
            else:
                self._strangers.add(path)

    def _record(self, line: Event, is_own: bool) -> None:
        payload = obj(line.get("payload"))
        if line.get("type") == "token_usage_record":
            reply = string(payload.get("response_id")) or string(line.get("timestamp"))
            self._logged.add(reply, _tokens(payload.get("usage"), self.progress))
            if is_own:
                self._own.add(reply, Tokens())
                self.progress.model = string(payload.get("model")) or self.progress.model
        elif limits := obj(payload.get("rate_limits")):
            windows = [obj(limits.get(name)) for name in ("primary", "secondary")]
            used_up = [epoch(one.get("resets_at")) or 0 for one in windows if count(one.get("used_percent")) >= 100]
            self._resets_at = max(used_up, default=0) or None
            if used_up and obj(limits.get("credits")).get("has_credits") is True:
                self.progress.overage = Failure("rate_limit", "paid credits", self._resets_at)


def _tokens(usage: Any, progress: Progress) -> Tokens:
    """Its input includes both kinds of cached tokens."""
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    given, output, read, written = (progress.figure(obj(usage).get(name)) for name in names)
    return Tokens(max(0, given - read - written), output, read, written)


def _failure(message: str) -> Failure | None:
    stated = _STATUS.search(message)
    status = int(stated[1]) if stated else None
    return classify(_REFUSALS, message, status=status, resets_at=reset_time(message, time.time()))


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    made = {"start": replace(real, prompt=""), "login": subcommand(request, real, "codex", "login", "status")}
    if "default_permissions" in " ".join(real.argv) or value_of(real.argv, "-s", "--sandbox") == "read-only":
        made["sandbox"] = subcommand(request, real, "codex", "sandbox", "--", "true")
    return made


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    args, start = request.settings.args, answers["start"]
    diagnosis = Diagnosis(refusal="" if "No prompt provided" in start.stderr else start.complaint)
    config = read_settings(folder(request.env, "CODEX_HOME", ".codex") / "config.toml")
    name = string(config.get("model_provider"))
    provider = obj(obj(config.get("model_providers")).get(name))
    if has_flag(args, "--oss", "-p", "--profile") or any("model_provider" in word for word in args):
        diagnosis.route = "the provider that harness.args selects"
    elif key := string(provider.get("env_key")):
        diagnosis.has_login, diagnosis.route = bool(request.env.get(key)), f"the provider {name}, with the key in {key}"
    elif name not in ("", "openai") and not provider.get("requires_openai_auth"):
        diagnosis.route = f"the provider {name}"
    else:
        diagnosis.has_login = answers["login"].exit_code == 0 or bool(request.env.get("CODEX_API_KEY"))
    if has_flag(args, "--ephemeral"):
        detail = "--ephemeral keeps it from writing the log that its spend is read from"
        diagnosis.config.append(Problem(detail, "Remove it from harness.args."))
    if re.search(r"--enable[ =]memories", " ".join(args)):
        diagnosis.memory.append(Problem("harness.args asks for its memories", "Remove `--enable memories`."))
    if re.search(r"--disable[ =]hooks|\bhooks(\.(Stop|PreToolUse))?=", " ".join(args)):
        diagnosis.policies.append(Problem("harness.args replaces or disables its hooks", "Remove that argument."))
    if read_settings(_REQUIREMENTS).get("allow_managed_hooks_only"):
        diagnosis.policies.append(Problem(f"{_REQUIREMENTS} allows only managed hooks", "Ask your administrator."))
    if request.access == "write" and (mode := value_of(args, "-s", "--sandbox")) in ("read-only", "workspace-write"):
        detail = f"its {mode} sandbox makes the clone's .git read-only, so a round cannot be submitted"
        diagnosis.permissions.append(
            Problem(detail, "Remove --sandbox from harness.args; Relay sets up one that works.")
        )
    elif "sandbox" in answers and answers["sandbox"].exit_code != 0 and not diagnosis.refusal:
        fix = 'Allow user namespaces, or give a builder "args": ["--sandbox", "danger-full-access"].'
        fix += " A judge needs the sandbox, so choose another judge.harness."
        diagnosis.permissions.append(Problem(f"its sandbox cannot start here: {answers['sandbox'].complaint}", fix))
    return diagnosis
