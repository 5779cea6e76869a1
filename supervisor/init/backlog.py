"""What `--tasks FILE` puts into relay.json."""

import shlex
from pathlib import Path
from typing import Any

from relay.supervisor.config.models import Caps
from relay.supervisor.errors import RelayError
from relay.supervisor.init.sources import is_code
from relay.supervisor.ratchet.backlog import ATTEMPTS, read_list
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store.user_files import locate

_OF_OTHER_MODES = ("target", "results", "reference", "stop_when_passing")


def list_name(root: Path, typed: Path) -> str:
    """The path from the repository's root, of a list that can be read."""
    read_list(typed)
    path = locate(typed.parent.resolve() / typed.name)
    if not path.is_relative_to(root):
        raise RelayError(f"{typed} is outside the repository.", remedy="Copy it in. git need not track it.")
    if path.is_dir() and any(is_code(one.name) or one.name == ".git" for one in path.rglob("*")):
        problem = f"{typed} holds code as well as tasks, and builders cannot change what is in a list."
        raise RelayError(problem, remedy="Give the tasks a folder of their own.")
    return path.relative_to(root).as_posix()


def goal_for(name: str) -> str:
    return f"Work through the tasks in {name}."


def fitting_caps(root: Path, name: str) -> dict[str, int | None]:
    """Enough rounds for every attempt at every open task. A backlog has no plateau."""
    left = sum(not task.is_ticked for task in read_list(root / name).tasks)
    return {"rounds": max(Caps().rounds or 0, ATTEMPTS * left), "rounds_without_promotion": None}


def refuse_a_run_under_way(paths: RunPaths, name: str) -> None:
    if paths.has_run:
        remedy = f"To archive it and start on this list, run `relay init --new --tasks {shlex.quote(name)}`."
        raise RelayError(f"The run here does not work through {name}.", remedy=remedy)


def with_tasks(data: dict[str, Any], root: Path, name: str) -> dict[str, Any]:
    """A valid relay.json, turned to this list. A cap that the user chose stays."""
    data = lower_keys(data)
    judge = {key: value for key, value in lower_keys(data.get("judge", {})).items() if key not in _OF_OTHER_MODES}
    caps, defaults = lower_keys(data.get("caps", {})), Caps().model_dump()
    caps |= {
        cap: value for cap, value in fitting_caps(root, name).items() if caps.get(cap, defaults[cap]) == defaults[cap]
    }
    return data | {"caps": caps, "judge": judge | {"mode": "tasks"}, "tasks": name}


def lower_keys(section: dict[str, Any]) -> dict[str, Any]:
    """relay.json takes a key in any letter case."""
    return {key.strip().lower(): value for key, value in section.items()}
