"""The first relay.json of a project, and what it means in words."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from relay.hooks.patterns import EXISTING, matches
from relay.supervisor.config.load import Overrides, parse_config, refuse_without_program
from relay.supervisor.config.models import VERSION, Caps, Config, HarnessConfig
from relay.supervisor.evaluate import suggest
from relay.supervisor.harness import registry
from relay.supervisor.init import metric, protection, repository, sandbox
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted, some

DOLLAR_CAP = 50
SOURCE = "The new relay.json"


def draft(git: Git, overrides: Overrides, judge: Mapping[str, Any], program: Sequence[str] = ()) -> dict[str, Any]:
    """The file's content. It spells out the settings that people change most."""
    name = overrides.harness or registry.detect() or HarnessConfig().name
    data: dict[str, Any] = {
        "version": VERSION,
        "harness": {"name": name, "model": overrides.model, "max_turns": HarnessConfig().max_turns},
        "caps": Caps().model_dump() | dict(overrides.caps),
        **commands_section(git, package(git)),
        "judge": judge_section(judge),
        "protect": [],
    }
    if program:
        data["harness"]["command"] = list(program)
    else:
        refuse_without_program(name)
    config = parse_config(data, SOURCE)
    harness, data["protect"] = config.harness, protection.in_working_tree(git, config).patterns
    data["caps"]["usd"] = data["caps"]["usd"] or dollar_cap(harness)
    return metric.prepared(git, data)


def dollar_cap(harness: HarnessConfig) -> int | None:
    """There is none by default where it might not hold."""
    return DOLLAR_CAP if registry.HARNESSES[harness.name].reports_dollars(harness, os.environ) else None


def package(git: Git) -> str | None:
    """The one that the user is in."""
    return repository.package_at(Path.cwd(), git.root, set(git.paths("ls-files", "-z")))


def commands_section(git: Git, directory: str | None) -> dict[str, Any]:
    found = suggest.commands(git.root, directory, git.paths("ls-files", "-z"))
    return {
        **({"directory": directory} if directory else {}),
        "setup": suggest.setup_of(found),
        "checks": [
            {"command": guess.check, "junit": guess.junit} if guess.junit else guess.check
            for guess in found
            if guess.check
        ],
        **({} if any(guess.setup or guess.check for guess in found) else {"detect": True}),
    }


def judge_section(judge: Mapping[str, Any]) -> dict[str, Any]:
    section = {"mode": "metric" if "command" in judge or "better" in judge else "panel", **judge}
    if "command" in judge:
        section.setdefault("better", "lower")
    if judge.get("mode") == "checks":
        # Once all pass, every round that breaks nothing wins, and the run would spend up to its cap.
        section["stop_when_passing"] = True
    return section


def describe(git: Git, config: Config, sealed_checks: int, *, with_caps: bool) -> Iterator[tuple[str, str]]:
    yield "Harness", config.harness.name + (f", model {config.harness.model}" if config.harness.model else "")
    if config.harness.name == "stand-in":
        yield "", "It is scripted, and ignores the goal. For real work, choose a coding CLI with --harness."
    if with_caps:
        yield "Caps", f"{config.caps.describe()}."
    if config.sandbox.enabled or config.harness.name in registry.CLIS:
        yield "Sandbox", sandbox.describe(config)
    if config.directory:
        yield "Package", f"{config.directory}. Sessions and the commands below start there."
    if config.setup:
        yield "Setup", config.setup
    for check in config.checks:
        yield "Check", check.command
    if not (config.checks or config.detect):
        yield "Checks", 'none. Add your test command under "checks", and a round that breaks it loses.'
    if config.detect:
        yield "Detect", "Relay works out the setup and the checks itself, once a round brings a manifest."
    if sealed_checks:
        yield "Sealed", f"{counted(sealed_checks, 'check')} in gauntlet/sealed/. Remove any that do not fit this goal."
    how, *advice = mode_of(config).tell_user(config)
    if config.reviews_wins:
        advice.append('A reviewer session reads each round that would win. "review": false under "judge" turns it off.')
    if config.tester_passes:
        advice.append('Then a tester session tries the whole. "acceptance": 0 under "judge" turns it off.')
    yield "Judge", how
    for line in advice:
        yield "", line
    yield from _protected(git, config)


def _protected(git: Git, config: Config) -> Iterator[tuple[str, str]]:
    found = protection.in_working_tree(git, config)
    if config.protect:
        yield "Protect", some(config.protect, 20)
        yield "", 'A round that touches these loses. Take out of "protect" whatever the goal needs changed.'
        if any(pattern.startswith(EXISTING) for pattern in config.protect):
            yield "", f'Where it says "{EXISTING}", a round may add new files.'
    elif config.judge.kind in ("metric", "checks"):
        yield (
            "Protect",
            'nothing. List the benchmark and the tests under "protect", or a round can win by editing them.',
        )
    if editable := [path for path in found.under_study if not any(matches(path, one) for one in config.protect)]:
        yield (
            "Editable",
            f"{some(editable)}, as the thing under study. So a round can change how the score comes about.",
        )
        yield "", "To rule that out, compute the score in a protected script, or add a hidden constraint."
