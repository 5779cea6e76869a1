"""`relay init --new`: the flags, applied to the relay.json of the last run. Every other setting stays."""

from collections.abc import Mapping, Sequence
from typing import Any

from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.init import metric, protection, settings
from relay.supervisor.store.git import Git
from relay.supervisor.store.user_files import read_json

# They say where and with what to judge, and not what wins.
_KEPT_OF_THE_JUDGE = ("timeout_seconds", "executor", "harness", "model")


def revised(git: Git, overrides: Overrides, judge: Mapping[str, Any], program: Sequence[str]) -> dict[str, Any] | None:
    """The file's new content, or None when nothing is asked for."""
    old, path = load_config(git.root), config_path(git.root)
    package = settings.package(git)
    moves = package is not None and package != old.directory
    if not (overrides.harness or overrides.model or judge or moves):
        return None
    data = {key.strip().lower(): value for key, value in read_json(path).items()}
    if overrides.harness or overrides.model:
        harness = old.harness.model_dump(exclude_unset=True)
        if overrides.harness not in (None, old.harness.name):
            # Another CLI has no use for this one's model, arguments, program or prices.
            harness = {key: harness[key] for key in ("max_turns", "env") if key in harness}
        asked = {"name": overrides.harness, "model": overrides.model, "command": list(program)}
        data["harness"] = harness | {key: value for key, value in asked.items() if value}
        data.pop("builders", None)
    if judge:
        kept = old.judge.model_dump(exclude_unset=True, include=set(_KEPT_OF_THE_JUDGE))
        data["judge"] = settings.judge_section(judge) | kept
        data.pop("tasks", None)
    if moves:
        data |= settings.commands_section(git, package)
        data.pop("setup_inputs", None)
    data = metric.prepared(git, data) if judge else data
    config = parse_config(data, settings.SOURCE)
    if judge or moves:
        wanted = protection.in_working_tree(git, config).patterns
        if added := [one for one in wanted if not any(protection.covers(pattern, one) for pattern in old.protect)]:
            data["protect"] = [*old.protect, *added]
    return data
