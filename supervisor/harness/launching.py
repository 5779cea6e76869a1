"""What the launches share."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

import jsonc  # type: ignore[import-untyped]

from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.fields import items, obj
from relay.supervisor.process.policy import stand_in

HOOK_SECONDS = 60
COMMAND_SECONDS = 25 * 60
"""How long one shell command may take, where a CLI would give up sooner. It is under the default idle limit."""
_URL = re.compile(r"http(?P<secure>s)?://(?:[^/@]*@)?(?P<host>[\w.-]+|\[::1])(?::(?P<port>\d{1,5}))?(?:/|$)")


def program(request: LaunchRequest, name: str) -> list[str]:
    return list(request.settings.command or [name])


def subcommand(request: LaunchRequest, launch: Launch, name: str, *words: str) -> Launch:
    """Another command of the CLI, in the environment of `launch`."""
    return replace(launch, argv=[*program(request, name), *words], prompt="")


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def folder(env: Mapping[str, str], variable: str, default: str) -> Path:
    """A CLI's own folder: where the variable says, or under the user's home."""
    return Path(env.get(variable) or home(env) / default)


def state_folder(request: LaunchRequest, variable: str, default: str) -> Path:
    """Where the CLI writes its logs: its own folder, or the stand-in that the sandbox put there."""
    own = folder(request.env, variable, default)
    return stand_in(request.stand_ins, own) if request.stand_ins.exists() else own


def hosts_of(addresses: Iterable[object]) -> list[str]:
    """The host and port of each that is a URL."""
    found = (_URL.match(address) for address in addresses if isinstance(address, str))
    return [f"{url['host']}:{url['port'] or (443 if url['secure'] else 80)}" for url in found if url]


def hosts_in(env: Mapping[str, str], *patterns: str) -> list[str]:
    """Those of the gateways that these variables name."""
    return hosts_of(value for name, value in env.items() if any(fnmatchcase(name, one) for one in patterns))


def vertex_hosts(region: str | None) -> list[str]:
    regional = [f"{region}-aiplatform.googleapis.com"] if region else []
    return ["aiplatform.googleapis.com", "oauth2.googleapis.com", *regional]


def no_command(prompt: str) -> str:
    """The prompt, such that no CLI takes its opening for a slash command."""
    return f"Your task:\n\n{prompt}" if prompt.lstrip().startswith("/") else prompt


def hook(argv: Sequence[str], **more: Any) -> list[dict[str, Any]]:
    """One handler for every tool, in the shape that Claude Code set and the others follow."""
    return [{"hooks": [{"type": "command", "command": shlex.join(argv), "timeout": HOOK_SECONDS, **more}]}]


def path_rules(tool: str, path: Path) -> list[str]:
    """Permission rules for a path and all under it, for a CLI whose patterns have no way to escape a character."""
    pattern = re.sub(r"[][*(){},\\]", "?", str(path))
    return [f"{tool}({pattern})", f"{tool}({pattern}/**)"]


def has_flag(args: Sequence[str], *flags: str) -> bool:
    return any(word.partition("=")[0] in flags for word in args)


def value_of(args: Sequence[str], *flags: str) -> str | None:
    """The last value given to one of these flags, as `--flag value` or `--flag=value`."""
    words = [part for word in args for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return next((value for flag, value in reversed(list(pairwise(words))) if flag in flags), None)


def read_settings(path: Path) -> dict[str, Any]:
    """A CLI's own TOML or JSON, comments allowed. Empty when the file is missing or damaged."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return obj(jsonc.loads(text))
    except (OSError, ValueError, RecursionError):
        return {}


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Objects are merged and lists joined. Otherwise `over` wins."""
    both = dict(base)
    for key, value in over.items():
        if isinstance(value, dict):
            value = merged(obj(base.get(key)), value)
        elif isinstance(value, list):
            value = [*items(base.get(key)), *value]
        both[key] = value
    return both


def toml(value: Any) -> str:
    """A value on one line. The standard library reads TOML and does not write it."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
