"""The pinned CLIs, each set up in the test's own home as a user of the scripted model would have it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import ORIGINAL_ENVIRONMENT

INSTALLED = ORIGINAL_ENVIRONMENT.get("RELAY_TEST_CLIS")
KEY = "dummy-key-for-the-scripted-model"
CODEX_DEFAULT = "codex-default-model"
"""Codex with no model chosen. Its default has other tools than the older models."""


@dataclass(frozen=True)
class Cli:
    name: str
    env: dict
    """Already in os.environ when a fixture hands this over."""
    files: dict = field(default_factory=dict)
    """The user's settings, by path under HOME."""
    key_variable: str | None = None
    model: str | None = None

    def harness(self, **more):
        """Its section of relay.json."""
        return {"name": self.name, "model": self.model, **more}


def set_up(name, url, monkeypatch):
    cli, home = _SETUPS[name](url), Path(os.environ["HOME"])
    program = home / "bin" / cli.name
    if not program.exists():
        program.symlink_to(Path(INSTALLED, "../../vibe/bin" if name == "vibe-acp" else "", cli.name).resolve())
    for path, content in cli.files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(content)
    (home / "tmp").mkdir(exist_ok=True)
    for variable, value in {**cli.env, "TMPDIR": str(home / "tmp"), "SHELL": "/bin/bash"}.items():
        monkeypatch.setenv(variable, value)
    return cli


def _claude(url):
    switches = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"]
    switches += ["DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"]
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "0"}
    env |= dict.fromkeys(("CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), f"{os.environ['HOME']}/tmp")
    files = {".claude/settings.json": json.dumps({"model": "sonnet"})}
    return Cli("claude", env | dict.fromkeys(switches, "1"), files, "ANTHROPIC_API_KEY")


def _grok(url):
    addresses = ["GROK_MODELS_BASE_URL", "GROK_XAI_API_BASE_URL", "GROK_CLI_CHAT_PROXY_BASE_URL"]
    off = ["GROK_TELEMETRY_ENABLED", "GROK_TELEMETRY_TRACE_UPLOAD", "GROK_ERROR_REPORTING", "GROK_MANAGED_CONFIG"]
    env = {"XAI_API_KEY": KEY, "GROK_DISABLE_AUTOUPDATER": "1"}
    env |= dict.fromkeys(addresses, f"{url}/v1") | dict.fromkeys(off, "0")
    # It adds the second table by itself at its very first start.
    config = "[memory]\nenabled = true\n\n[marketplace]\ndefault_skills_installs_purged = true\n"
    return Cli("grok", env, {".grok/config.toml": config}, "XAI_API_KEY")


def _codex(url, choice='model = "gpt-5.5"'):
    config = f"""\
{choice}
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false, memories = true }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
    return Cli("codex", {"SCRIPTED_API_KEY": KEY}, {".codex/config.toml": config}, "SCRIPTED_API_KEY")


def _gemini(url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    files = {".gemini/settings.json": f"// People keep comments here.\n{json.dumps(settings)}"}
    return Cli("gemini", {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}, files, "GEMINI_API_KEY")


def _opencode(url):
    prices, limit = {"input": 1, "output": 10, "cache_read": 0.1}, {"context": 1000000, "output": 8000}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "env": ["SCRIPTED_API_KEY"],
        "options": {"baseURL": f"{url}/v1"},
        "models": {"m": {"tool_call": True, "cost": prices, "limit": limit}},
    }
    config = {"$schema": "https://opencode.ai/config.json", "model": "scripted/m", "provider": {"scripted": provider}}
    config |= {"enabled_providers": ["scripted"], "autoupdate": False, "share": "disabled"}
    off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true", "SCRIPTED_API_KEY": KEY}
    return Cli("opencode", env, {".config/opencode/opencode.json": json.dumps(config)}, "SCRIPTED_API_KEY")


def _copilot(url):
    env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_MODEL": "m"}
    env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "1000000"}
    env["COPILOT_PKG_CACHE_HOME"] = str(Path(INSTALLED, "../../copilot").resolve())
    return Cli("copilot", env, {".copilot/settings.json": json.dumps({"memory": True})}, "COPILOT_PROVIDER_BASE_URL")


def _vibe(url):
    config = f"""\
active_model = "m"
enable_telemetry = false
enable_update_checks = false
session_logging.generate_titles = false
providers = [{{ name = "scripted", api_base = "{url}/v1", api_key_env_var = "SCRIPTED_API_KEY" }}]
models = [{{ name = "m", provider = "scripted", alias = "m", input_price = 1.0, output_price = 10.0 }}]
"""
    return Cli("vibe-acp", {"SCRIPTED_API_KEY": KEY}, {".vibe/config.toml": config}, "SCRIPTED_API_KEY")


_SETUPS = {"claude": _claude, "grok": _grok, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
_SETUPS |= {"copilot": _copilot, "vibe-acp": _vibe}
_SETUPS[CODEX_DEFAULT] = lambda url: _codex(url, choice="")
