"""The flags of `relay init`, applied to a relay.json that exists. Every other setting stays."""

from collections.abc import Mapping, Sequence
from typing import Any

from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config, refuse_without_program
from relay.supervisor.config.models import Caps, Config
from relay.supervisor.init import metric, protection, sandbox, settings
from relay.supervisor.init.backlog import lower_keys
from relay.supervisor.store.git import Git
from relay.supervisor.store.user_files import read_json

# They say where and with what to judge, and not what wins.
_KEPT_FOR_A_NEW_RUN = {"timeout_seconds", "executor", "harness", "model"}
_OF_ONE_MODE = {"mode", "command", "better", "pattern", "results", "target", "reference", "stop_when_passing"}


def revised(
    git: Git, overrides: Overrides, judge: Mapping[str, Any], program: Sequence[str], *, is_new_run: bool
) -> dict[str, Any] | None:
    """The file's new content, or None when it would mean the same.

    A new run has a goal of its own. Otherwise the flags correct the set-up, and as much as possible of it stays.
    """
    old, path = load_config(git.root), config_path(git.root)
    package = settings.package(git)
    moves = is_new_run and package is not None and package != old.directory
    data = lower_keys(read_json(path))
    if overrides.harness or overrides.model:
        data = _with_harness(data, old, overrides, program)
    if moves:
        data |= settings.commands_section(git, package)
        data.pop("setup_inputs", None)
    if judge:
        data = _with_judge(git, data, old, judge, is_new_run)
    config = parse_config(data, settings.SOURCE)
    if moves or config.judge != old.judge:
        is_unedited = not is_new_run and old.protect == protection.in_working_tree(git, old).patterns
        kept, wanted = [] if is_unedited else old.protect, protection.in_working_tree(git, config).patterns
        protect = [*kept, *(one for one in wanted if not any(protection.covers(pattern, one) for pattern in kept))]
        data |= {"protect": protect} if protect != old.protect else {}
    return None if config == old else data


def _with_harness(data: dict[str, Any], old: Config, overrides: Overrides, program: Sequence[str]) -> dict[str, Any]:
    """The dollar cap and the sandbox that were chosen for the old harness are chosen again."""
    harness = old.harness.model_dump(exclude_unset=True)
    if overrides.harness not in (None, old.harness.name):
        if overrides.harness and not program:
            refuse_without_program(overrides.harness)
        # Another CLI has no use for this one's model, arguments, program or prices.
        harness = {key: harness[key] for key in ("max_turns", "env") if key in harness}
    asked = {"name": overrides.harness, "model": overrides.model, "command": list(program)}
    data = data | {"harness": harness | {key: value for key, value in asked.items() if value}}
    data.pop("builders", None)
    new = parse_config(data, settings.SOURCE).harness
    if "usd" in old.caps.model_fields_set and old.caps.usd == settings.dollar_cap(old.harness):
        data["caps"] = lower_keys(data["caps"]) | {"usd": settings.dollar_cap(new)}
    if "sandbox" not in data and sandbox.is_default(new) and not sandbox.is_default(old.harness):
        data["sandbox"] = {"enabled": True}
    return data


def _with_judge(
    git: Git, data: dict[str, Any], old: Config, judge: Mapping[str, Any], is_new_run: bool
) -> dict[str, Any]:
    written = old.judge.model_dump(exclude_unset=True)
    if is_new_run and ("command" in judge or "mode" in judge):
        kept = {key: value for key, value in written.items() if key in _KEPT_FOR_A_NEW_RUN}
    elif judge.get("mode", "metric") != old.judge.kind:
        kept = {key: value for key, value in written.items() if key not in _OF_ONE_MODE}
    else:
        kept = written
    data = data | {"judge": settings.judge_section(judge) | kept | dict(judge)}
    if data.pop("tasks", None) and old.caps.rounds_without_promotion is None:  # Only a list has no plateau.
        data["caps"] = lower_keys(data["caps"]) | {"rounds_without_promotion": Caps().rounds_without_promotion}
    if "command" not in judge:
        return data
    results = data["judge"].pop("results", None)
    data = metric.prepared(git, data)
    if results and kept["command"] in (judge["command"], data["judge"]["command"]):
        data["judge"]["results"] = results
    if "results" in data["judge"]:
        data["judge"].pop("pattern", None)
    return data
