"""`relay init --sandbox`."""

import json
from pathlib import Path

from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.store import files
from relay.supervisor.store.user_files import read_json

OFFER = "Run the agent and the checks in a sandbox, where they can write only their own clone?"


def turn_on(root: Path) -> str:
    """Set the one key, and keep the rest of relay.json. Returns what to tell the user."""
    path, settings = config_path(root).resolve(), load_config(root).sandbox
    if not settings.enabled:
        data = read_json(path)
        section = data.setdefault(_as_written("sandbox", data), {})
        section[_as_written("enabled", section)] = True
        files.replace(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n", mode=path.stat().st_mode & 0o777)
    told = (
        "The sandbox is on: sessions and checks write only their clone, and your tree and credentials are hidden. "
        "The rest of your disk can be read, and so can the CLI's own key."
    )
    return told + (" The network is open; sandbox.network limits it." if settings.network is None else "")


def _as_written(key: str, section: dict[str, object]) -> str:
    return next((name for name in section if name.strip().lower() == key), key)
