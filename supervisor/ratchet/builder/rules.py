"""What a builder may touch, and all else in its session that depends on the machine that it runs on."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.evaluate.junit import PRINTED
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.session.hooking import GateRules, Rules
from relay.supervisor.session.spec import SessionSpec

_SUBMIT = 'relay round submit --summary "what changed" --handover "notes for the next session"'


def left_out(config: Config, task_list: str | None) -> list[str]:
    """What a round never holds: Relay's own files, the reports that the checks write, and a backlog's list."""
    written = (check.junit for check in config.checks if check.junit and check.junit != PRINTED)
    reports = (posixpath.join(config.directory or "", name) for name in written)
    return [*OWN_PATHS, *reports, *([task_list] if task_list else [])]


def rules(paths: RunPaths, config: Config, clone: Path) -> Rules:
    outbox = Outbox(clone)
    remedy = f'Run `{_SUBMIT}`, or `relay round submit --no-change --summary "the reason"`.'
    markers = [(outbox.marker, f"A submission is half-written. Run `{_SUBMIT}` again to complete it.")]
    return Rules(
        deny_read=[paths.sealed, paths.engine.private, paths.judging],
        deny_write=[paths.root, paths.git.common_directory, paths.judging, paths.board, paths.numbered_clones],
        protect=[*config.protect, "relay.json", "gauntlet/"],
        readable=[paths.board],
        gate=GateRules(outbox.submissions, remedy, markers),
    )


def spec_in(
    paths: RunPaths, config: Config, clone: Path, harness: HarnessConfig, prompt: str, env: Mapping[str, str]
) -> SessionSpec:
    return SessionSpec(
        role=BUILDER,
        prompt=prompt,
        cwd=clone,
        directory=config.directory,
        harness=harness,
        env={
            **env,
            "RELAY_ROOT": str(paths.root),
            "RELAY_WORKTREE": str(clone),
            "RELAY_TOOLS": str(paths.tools_copy(clone)),
        },
        rules=rules(paths, config, clone),
        writable=[clone / ".git", clone] if config.directory else [clone / ".git"],
        workspace=[paths.tools_copy(clone)],
    )
