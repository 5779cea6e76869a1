"""How each role's session is started: its folder, its tools and what it may touch."""

import os
from dataclasses import replace
from pathlib import Path

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.harness.base import McpServer
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.text import one_line
from relay.teams.chain.evidence.builder_clone import LeftOut, SetAside
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import BUILDER

_MOST_NOTES = 20


def session_spec(
    role: str, prompt: str, config: Config, chain: ChainPaths, engine: EnginePaths, builders_folder: Path
) -> SessionSpec:
    """Every role but the Builder starts in an empty folder, with no tool but its mail."""
    root = chain.root
    spec = SessionSpec(
        role,
        prompt,
        engine.private / "desks" / role,
        _anchored(config.harness, engine.root, with_arguments=role != BUILDER),
        access="none",
        neutral=True,
        env={"RELAY_HOME": str(root)},
        writable=[root],
        mcp=[McpServer("relay", [*RELAY_ARGV, "chain", "mcp", "--root", str(root), "--as", role])],
    )
    if role != BUILDER:
        return spec
    rules = Rules([root, engine.private], [engine.root, root], [*config.protect, "relay.json"])
    folder, prompt = (
        builders_folder / (config.directory or ""),
        prompt + _gates(config) + _left_out(chain) + _set_aside(chain),
    )
    return replace(spec, prompt=prompt, cwd=folder, access="write", neutral=False, rules=rules)


def _gates(config: Config) -> str:
    """The Builder's clone has no relay.json unless the user has committed it."""
    lines = []
    if config.setup:
        lines.append(
            "- This setup has run in your folder. It also runs on the clean clone before the checks and your evidence, "
            f"and nothing else is installed or built there: {one_line(config.setup, 2000)}"
        )
    lines += [f"- This check must not begin to fail: {one_line(check.command, 1000)}" for check in config.checks]
    if config.protect:
        lines.append(f"- Change no file that matches: {one_line(', '.join(config.protect), 2000)}")
    return "\n# What your work must pass\n\n" + "\n".join(lines) + "\n" if lines else ""


def _left_out(chain: ChainPaths) -> str:
    lines = [f"- {one_line(note, 1200)}" for note in LeftOut.read(chain).notes[:_MOST_NOTES]]
    return "\n# What Relay left out when it last committed your work\n\n" + "\n".join(lines) + "\n" if lines else ""


def _set_aside(chain: ChainPaths) -> str:
    if not (aside := SetAside.read(chain)).commit:
        return ""
    return (
        f"\n# Work that was set aside\n\n{', '.join(aside.behaviours)} ended unsatisfied, so Relay took that code out "
        f"of your folder. It is commit {aside.commit[:12]}. Take from it only what your present expectations need.\n"
    )


def _anchored(harness: HarnessConfig, project: Path, *, with_arguments: bool) -> HarnessConfig:
    """No role starts in the project, so a command such as ./agent.py needs its paths made absolute.

    The Builder's arguments stay as they are: they must name its clone's files, never the user's.
    """

    def absolute(index: int, word: str) -> str:
        is_path = with_arguments if index else os.sep in word
        return str(project / word) if is_path and os.path.isfile(project / word) else word

    command = harness.command and [absolute(*one) for one in enumerate(harness.command)]
    fallback = [_anchored(one, project, with_arguments=with_arguments) for one in harness.fallback]
    return harness.model_copy(update={"command": command, "fallback": fallback})
