"""opencode.

Its hooks are JavaScript, so templates/opencode-plugin.js calls Relay's. It has no stop hook at all.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Event, Failure, Launch, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.diagnosis import CliFacts, Diagnosis, HookPayloadNames, ProbeResult, Problem
from relay.supervisor.harness.fields import cost, count, dig, epoch, items, obj, string
from relay.supervisor.harness.launching import (
    COMMAND_SECONDS,
    HOOK_SECONDS,
    folder,
    home,
    hosts_of,
    merged,
    option,
    program,
    read_settings,
    subcommand,
    vertex_hosts,
)
from relay.supervisor.harness.reading import LogTail, ReplyTotals, note_denial, note_failure, parse, step
from relay.supervisor.harness.refusals import Refusals, classify
from relay.supervisor.process.policy import CliFolder, Needs

PROGRAM: str | None = "opencode"
HOOKS: Literal["both", "guard", "none"] = "guard"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `opencode auth login`, or set your provider's key"
FACTS = CliFacts(
    package="opencode-ai",
    version="1.19.5",
    models=None,
    unique_flags=("--variant", "--print-logs", "--pure"),
    billing={},  # Each provider has its own.
    harmful={
        "OPENCODE_PURE": "skip the plugin that carries the guard",
        "OPENCODE_PERMISSION": "replace the permissions",
        "OPENCODE_AUTO_SHARE": "publish each session",
    },
    unhooking=("--pure", "--attach"),
    loads=("AGENTS.md", "CONTEXT.md", "opencode.json", "opencode.jsonc", ".opencode/"),
    local_files=("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
    hook_payload=HookPayloadNames(shell="bash", write="write", write_argument="filePath"),
)

_PLUGIN = Path(__file__).with_name("templates") / "opencode-plugin.js"
_LOG = "plugin-log.jsonl"
_LONGEST_WAIT_SECONDS = 120
_DROPPED = (*FACTS.harmful, "OPENCODE", "OPENCODE_PID")
_NEUTRAL = ("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS")

_REFUSALS: Refusals = (
    ("auth", r"^ProviderAuthError "),
    ("rate_limit", r"(Free|Go)UsageLimitError|usage_limit_reached"),
)
_DENIALS = ("The user rejected permission", "The user has specified a rule")
_UNUSUAL_KEYS = {
    "abliteration": "ABLIT_KEY",
    "alibaba": "DASHSCOPE_API_KEY",
    "amazon": "AWS_*",
    "bailing": "BAILING_API_TOKEN",
    "cloudflare": "CLOUDFLARE_API_TOKEN",
    "commandcode": "CMD_API_KEY",
    "coralbricks": "CORAL_API_KEY",
    "databricks": "DATABRICKS_TOKEN",
    "digitalocean": "DIGITALOCEAN_ACCESS_TOKEN",
    "friendli": "FRIENDLI_TOKEN",
    "github": "GITHUB_TOKEN",
    "gitlab": "GITLAB_TOKEN",
    "google": "GOOGLE_APPLICATION_CREDENTIALS GEMINI_API_KEY",
    "huggingface": "HF_TOKEN",
    "io": "IOINTELLIGENCE_API_KEY",
    "modal": "MODAL_PROXY_TOKEN",
    "moonshotai": "MOONSHOT_API_KEY",
    "neon": "NEON_AI_GATEWAY_TOKEN",
    "runinfra": "RUNINFRA_GATEWAY_KEY",
    "sap": "AICORE_SERVICE_KEY",
    "submodel": "SUBMODEL_INSTAGEN_ACCESS_KEY",
    "the": "THEGRID_API_KEY",
    "thinkingmachines": "TINKER_API_KEY",
    "togetherai": "TOGETHER_API_KEY",
    "vercel": "AI_GATEWAY_API_KEY",
    "volcengine": "ARK_API_KEY ARK_CODING_PLAN_API_KEY",
    "watsonx": "WATSONX_AI_APIKEY",
    "zai": "ZHIPU_API_KEY",
    "zenifra": "ZENIFRA_AI_KEY",
    "zhipuai": "ZHIPU_API_KEY",
}
"""By the first word of the provider's name. Every other key begins with that word and ends in API_KEY."""
_HOSTS = {
    "anthropic": "api.anthropic.com",
    "cerebras": "api.cerebras.ai",
    "google": "generativelanguage.googleapis.com",
    "groq": "api.groq.com",
    "mistral": "api.mistral.ai",
    "openai": "api.openai.com auth.openai.com chatgpt.com",
    "openrouter": "openrouter.ai",
    "togetherai": "api.together.xyz",
    "xai": "api.x.ai",
}


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    """It prices tokens from its own catalogue, where a subscription or a custom model costs nothing."""
    return None


def needs(settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
    config = CliFolder(folder(env, "XDG_CONFIG_HOME", ".config") / "opencode", ["*"])
    data = CliFolder(folder(env, "XDG_DATA_HOME", ".local/share") / "opencode", ["bin"], ["auth.json"])
    state = CliFolder(folder(env, "XDG_STATE_HOME", ".local/state") / "opencode", ["*.json"])
    users = parse(env.get("OPENCODE_CONFIG_CONTENT", ""))
    for path in (config.path / "opencode.json", config.path / "opencode.jsonc", env.get("OPENCODE_CONFIG")):
        users = merged(read_settings(Path(path or os.devnull)), users)
    chosen = (settings.model or string(users.get("model"))).partition("/")[0]
    providers = Providers(chosen, env)
    custom = [obj(one) for name, one in obj(users.get("provider")).items() if name == chosen or not chosen]
    variables = ["OPENCODE_*", *providers.variables]
    variables += [string(name) for one in custom for name in items(one.get("env"))]
    variables += re.findall(r"\{env:(\w+)}", json.dumps(custom))
    hosts = ["opencode.ai", "models.opencode.ai", *providers.hosts]
    hosts += hosts_of(dig(one, "options.baseURL") for one in custom)
    return Needs([config, data, state], readable=providers.credentials, variables=variables, hosts=hosts)


def launch(request: LaunchRequest) -> Launch:
    plugin, hooks = request.scratch / "plugin.js", request.hooks
    options: dict[str, Any] = {"log": str(request.scratch / _LOG), "neutral": request.neutral}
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


def reader(request: LaunchRequest) -> Reader:
    return OpencodeReader(request)


def describe(event: Event) -> str | None:
    part = obj(event.get("part"))
    match event.get("type"):
        case "text":
            return string(part.get("text")) or None
        case "tool_use":
            state = obj(part.get("state"))
            return f"{step(part.get('tool'), state.get('input'))}\n{string(state.get('error'))}".strip() or None
        case "error":
            return f"error: {_message(obj(event.get('error')))}"
    return None


class _Steps:
    """Tokens and dollars of the steps that one source has shown."""

    def __init__(self) -> None:
        self.tally = ReplyTotals()
        self.usd: float | None = 0.0

    def add(self, part: Event, progress: Progress) -> None:
        counts, before = part.get("tokens"), self.tally.replies
        names = ("input", "output", "reasoning", "cache.read", "cache.write")
        given, output, reasoning, read, written = (progress.figure(dig(counts, name)) for name in names)
        tokens = Tokens(given, output + reasoning, read, written)
        self.tally.add(string(part.get("id")), tokens)
        if self.tally.replies > before and tokens.total and self.usd is not None:
            # A model that it has no price for costs 0, which must not pass for free.
            self.usd = self.usd + usd if (usd := cost(part.get("cost"))) else None


class OpencodeReader(Reader):
    """The stream has the main session's steps. The plugin's log has those of sub-agents too."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._streamed, self._logged = _Steps(), _Steps()
        self._tail = LogTail(request.scratch / _LOG)
        self._wait: Failure | None = None

    def feed(self, event: Event) -> None:
        progress, part = self.progress, obj(event.get("part"))
        progress.session_id = progress.session_id or string(event.get("sessionID")) or None
        match event.get("type"):
            case "step_start":
                progress.turns += 1
                progress.result, progress.failure, progress.error = "", None, ""
            case "step_finish":
                self._streamed.add(part, progress)
            case "text":
                progress.action = progress.result = string(part.get("text"))
            case "tool_use":
                state = obj(part.get("state"))
                progress.action = step(part.get("tool"), state.get("input"))
                if string(state.get("error")).startswith(_DENIALS):
                    note_denial(self, progress.action, "")
            case "error":
                self._fail(obj(event.get("error")))

    def poll(self) -> None:
        progress = self.progress
        for line in self._tail.read(b"{"):
            match line.get("type"):
                case "step_finish":
                    self._logged.add(obj(line.get("part")), progress)
                case "idle" if line.get("sessionID") == progress.session_id:
                    progress.finished = True
                case "model":
                    progress.model = progress.model or string(line.get("model")) or None
                case "wait":
                    message, until = string(line.get("message")), epoch(line.get("until"))
                    self._wait = classify(_REFUSALS, message, status=429, resets_at=until)
        fullest = max(self._logged, self._streamed, key=lambda steps: steps.tally.tokens.total)
        progress.tokens = fullest.tally.tokens
        progress.cost_usd = fullest.usd if progress.tokens.total else None
        progress.failure = self._wait or progress.failure

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.poll()
        self.progress.spend_is_final = exit_code in (0, 1) and self.progress.tokens.total > 0

    def _fail(self, error: Event) -> None:
        data, message = obj(error.get("data")), _message(error)
        if error.get("name") == "MessageAbortedError":
            return
        codes = f"{string(error.get('name'))} {string(data.get('responseBody'))[:2000]}"
        note_failure(self, message, classify(_REFUSALS, message, status=count(data.get("statusCode")), codes=codes))


def _message(error: Event) -> str:
    return string(obj(error.get("data")).get("message")) or string(error.get("name"))


def probes(request: LaunchRequest) -> dict[str, Launch]:
    """It loads its plugins, then finds no message. Should a stray argument be one, it finds no such session.

    Each probe needs the plugin. Without one it exits in the middle of an install, and its lock blocks the next start.
    """
    real = launch(replace(request, resume="ses_none"))
    # Side by side, the probes would lock its database.
    real = replace(real, env={**real.env, "OPENCODE_DB": ":memory:"})
    made = {"start": real, "models": subcommand(request, real, "opencode", "models")}
    if request.access == "write":
        made["agent"] = subcommand(request, real, "opencode", "debug", "agent", "build")
    return made


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, model, usable = answers["start"], request.settings.model, answers["models"].stdout.split()
    provider, has_provider, _ = (model or "").partition("/")
    diagnosis = Diagnosis(route=f"the provider {provider}" if has_provider else "the provider of its default model")
    if not any(words in start.stderr for words in ("must provide a message", "Session not found")):
        diagnosis.refusal = "it printed its usage" if "Positionals:" in start.stderr else start.complaint
    if model and not has_provider:
        diagnosis.config.append(
            Problem(f"the model {model} names no provider", "Write it as `opencode models` lists it.")
        )
    elif answers["models"].exit_code == 0 and not read_settings(project / "opencode.json").get("provider"):
        # It lists the models of those providers that have a login.
        diagnosis.has_login = any(name.startswith(provider + has_provider) for name in usable)
        if model and diagnosis.has_login and model not in usable:
            diagnosis.config.append(Problem(f"it knows no model {model}", "Choose one that `opencode models` lists."))
    if "agent" in answers and dig(parse(answers["agent"].stdout), "tools.bash") is False:
        fix = "Allow bash under `permission` in opencode's configuration."
        diagnosis.permissions.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    return diagnosis


class Providers:
    """Their variables and hosts, for the sandbox: the chosen one's, or with no choice those of each whose key is set.

    opencode caches its catalogue when it first runs online. The tables above serve until then, and fill its gaps.
    """

    def __init__(self, chosen: str, env: Mapping[str, str]) -> None:
        self._env = env
        self._catalogue = read_settings(folder(env, "XDG_CACHE_HOME", ".cache") / "opencode/models.json")
        keyed = [name for name in self._catalogue if any(_is_set_key(key, env) for key in self._listed_keys(name))]
        self._names = [chosen] if chosen else [*_HOSTS, *keyed]

    @property
    def variables(self) -> list[str]:
        """Patterns."""
        patterns = []
        for name in self._names:
            word = re.split(r"[-.]", name)[0]
            patterns += self._listed_keys(name) or [f"{word.upper()}_*API_KEY", *_UNUSUAL_KEYS.get(word, "").split()]
        return patterns

    @property
    def hosts(self) -> list[str]:
        hosts = [host for name in self._names for host in _HOSTS.get(name, "").split()]
        if self._uses("amazon-bedrock"):
            hosts.append(f"bedrock-runtime.{self._env.get('AWS_REGION') or 'us-east-1'}.amazonaws.com")
        if self._uses("google-vertex"):
            hosts += vertex_hosts(self._env.get("GOOGLE_VERTEX_LOCATION"))
        return hosts + hosts_of(self._entry(name).get("api") for name in self._names)

    @property
    def credentials(self) -> list[Path]:
        """Folders that a provider shares with its cloud's own tools."""
        folders = {"amazon-bedrock": ".aws", "google-vertex": ".config/gcloud"}
        return [home(self._env) / path for name, path in folders.items() if self._uses(name)]

    def _uses(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._names)

    def _listed_keys(self, name: str) -> list[str]:
        return [string(key) for key in items(self._entry(name).get("env"))]

    def _entry(self, name: str) -> Mapping[str, Any]:
        return obj(self._catalogue.get(name))


def _is_set_key(name: str, env: Mapping[str, str]) -> bool:
    """A token such as GITHUB_TOKEN is usually set for another purpose, so it goes only to a provider that is chosen."""
    return name.endswith("_API_KEY") and name in env
