"""From a task to an exact spawn. Planning writes nothing, so a dry run can print the plan."""

import os
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Harness, Launch, Request
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.process import environment
from relay.supervisor.session import hooking
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import state_directory
from relay.supervisor.text import secrets_in


@dataclass(frozen=True)
class LaunchPlan:
    harness: Harness
    request: Request
    launch: Launch

    @property
    def env(self) -> dict[str, str]:
        kept = {name: value for name, value in self.request.env.items() if name not in self.launch.drop}
        return kept | dict(self.launch.env)

    @property
    def secrets(self) -> list[str]:
        return secrets_in({**self.request.env, **self.launch.env})

    def resumed(self, session_id: str, prompt: str) -> "LaunchPlan":
        request = replace(self.request, resume=session_id, prompt=prompt)
        return LaunchPlan(self.harness, request, self.harness.launch(request))

    def prepare(self) -> Path | None:
        """Write the launch's files. Returns the one for standard input."""
        environment.install_launcher()
        self.request.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, content in self.launch.files.items():
            files.replace(path, content, durable=False, mode=0o600)
        for link, target in self.launch.links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            files.remove(link)
            link.symlink_to(target)
        if not self.launch.on_stdin:
            return None
        files.replace(stdin := self.request.scratch / "stdin.md", self.launch.prompt, durable=False)
        return stdin


def plan(spec: SessionSpec, settings: HarnessConfig, budget_usd: float | None) -> LaunchPlan:
    """`settings` is the task's harness, or one of its fallbacks."""
    harness = HARNESSES[settings.name]
    session_id = str(uuid.uuid4())
    scratch = state_directory() / "sessions" / session_id
    env = {**environment.inherited(), **environment.unattended(spec.cwd), **settings.env}
    env |= {**spec.env, "RELAY_ROLE": spec.role}
    env["PATH"] = os.pathsep.join([str(environment.launcher().parent), env.get("PATH", os.defpath)])
    rules = spec.rules or hooking.Rules()
    request = Request(
        settings=settings,
        prompt=spec.prompt,
        cwd=spec.cwd,
        scratch=scratch,
        session_id=session_id,
        env=env,
        access=spec.access,
        neutral=spec.neutral,
        budget_usd=budget_usd if harness.TAKES_BUDGET else None,
        hooks=hooking.commands(scratch, spec.rules) if spec.rules and harness.HOOKS != "none" else None,
        deny_read=rules.deny_read,
        deny_write=[path for path in rules.deny_write if not spec.cwd.is_relative_to(path)],
        writable=spec.writable,
        mcp=spec.mcp,
    )
    return LaunchPlan(harness, request, harness.launch(request))
