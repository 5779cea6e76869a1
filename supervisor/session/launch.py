"""From a task to an exact spawn. Planning writes nothing, so a dry run can print the plan."""

import glob
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Harness, Launch, LaunchRequest
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.process import environment, toolchains
from relay.supervisor.process.policy import Grant, Policy, Sandbox
from relay.supervisor.session import hooking
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.clone.settings_files import carried_variables, variables_in
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.store.state_folder import state_directory


@dataclass(frozen=True)
class LaunchPlan:
    harness: Harness
    request: LaunchRequest
    launch: Launch
    rules: hooking.Rules = field(default_factory=hooking.Rules)
    """The session's own, joined with the sandbox's."""
    carried: Sequence[Path] = ()

    @property
    def env(self) -> dict[str, str]:
        kept = {name: value for name, value in self.request.env.items() if name not in self.launch.drop}
        return kept | dict(self.launch.env)

    @property
    def secrets(self) -> list[str]:
        in_files = [*carried_variables(self.request.cwd), *variables_in(self.carried)]
        return known_secrets({**self.request.env, **self.launch.env}, *in_files)

    @property
    def grant(self) -> Grant:
        request, settings = self.request, self.request.settings
        if not request.is_confined:
            return Grant()
        needs = self.harness.needs(settings, request.env)
        needs = replace(needs, variables=[*needs.variables, *map(glob.escape, [*settings.env, *self.launch.env])])
        words = [*(settings.command or ()), *settings.args]
        named = [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
        policy = Policy(
            deny_read=self.rules.deny_read,
            readable=[*self.rules.readable, *named],
            writable=[*self.rules.writable, *request.writable, request.scratch],
        )
        return Grant(policy, needs, request.stand_ins, writes_its_folder=request.access == "write")

    def resumed(self, session_id: str, prompt: str) -> "LaunchPlan":
        request = replace(self.request, resume=session_id, prompt=prompt)
        return replace(self, request=request, launch=self.harness.launch(request))

    def prepare(self) -> Path | None:
        """Write the launch's files. Returns the one for standard input."""
        environment.install_launcher()
        toolchains.prepare(self.request.cwd, environment.inherited() | self.request.settings.env)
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


def plan(spec: SessionSpec, settings: HarnessConfig, budget_usd: float | None, sandbox: Sandbox | None) -> LaunchPlan:
    """`settings` is the task's harness, or one of its fallbacks."""
    harness = HARNESSES[settings.name]
    session_id = str(uuid.uuid4())
    scratch = state_directory() / "sessions" / session_id
    start = spec.cwd / (spec.directory or "")
    env = {**environment.inherited(), **environment.unattended(start), **settings.env}
    env |= toolchains.variables(start, env)
    env |= {**spec.env, "RELAY_ROLE": spec.role}
    env["PATH"] = os.pathsep.join([str(environment.launcher().parent), env.get("PATH", os.defpath)])
    rules = (spec.rules or hooking.Rules()).within(sandbox)
    request = LaunchRequest(
        settings=settings,
        prompt=spec.prompt,
        cwd=start,
        scratch=scratch,
        session_id=session_id,
        env=env,
        access=spec.access,
        neutral=spec.neutral,
        budget_usd=budget_usd if harness.TAKES_BUDGET else None,
        hooks=hooking.commands(scratch, spec.rules) if spec.rules and harness.HOOKS != "none" else None,
        deny_read=rules.deny_read,
        deny_write=[path for path in rules.deny_write if not spec.cwd.is_relative_to(path)],
        writable=[*spec.writable, *spec.workspace],
        workspace=spec.workspace,
        mcp=spec.mcp,
        is_confined=sandbox is not None,
    )
    return LaunchPlan(harness, request, harness.launch(request), rules, spec.carried)
