"""The sandbox in a new relay.json, and the flags that turn it on or off in one that exists."""

import json
import os
from pathlib import Path

from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.store import files
from relay.supervisor.store.user_files import read_json


def is_default(harness: HarnessConfig) -> bool:
    """Only where Relay knows what the agent needs in the sandbox, which it cannot know of every program."""
    return bool(HARNESSES[harness.name].needs(harness, os.environ).folders) and not bubblewrap.obstacle()


def describe(config: Config) -> str:
    if config.sandbox.enabled:
        return "on: sessions and checks write only their clone, and your tree and credentials are hidden."
    off = "off: sessions and checks run with all your rights."
    if obstacle := bubblewrap.obstacle():
        return f"{off} {obstacle.problem} {obstacle.remedy}, then run `relay init --sandbox`."
    return f"{off} `relay init --sandbox` turns it on."


def switch(root: Path, is_on: bool) -> str | None:
    """Set the one key, and keep the rest of relay.json. Returns what to tell the user, if anything changed."""
    if load_config(root).sandbox.enabled == is_on:
        return None
    path = config_path(root).resolve()
    data = read_json(path)
    section = data.setdefault(_as_written("sandbox", data), {})
    section[_as_written("enabled", section)] = is_on
    files.replace(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n", mode=path.stat().st_mode & 0o777)
    return f"The sandbox is now {describe(load_config(root))}"


def _as_written(key: str, section: dict[str, object]) -> str:
    return next((name for name in section if name.strip().lower() == key), key)
