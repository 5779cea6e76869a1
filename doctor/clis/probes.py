"""Starting each coding CLI the way a session would, once and all at the same time, without a model request."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from relay.doctor.base import Context
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Launch
from relay.supervisor.harness.diagnosis import Cli, Diagnosis, ProbeResult
from relay.supervisor.harness.registry import CLIS, HARNESSES
from relay.supervisor.process import environment
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.policy import Sandbox
from relay.supervisor.process.runner import Monitor, Runner
from relay.supervisor.process.watcher import Activity
from relay.supervisor.session import hooking, launch
from relay.supervisor.session.launch import LaunchPlan
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store import files
from relay.supervisor.text import duration, redact

PROBE_SECONDS = 90


@dataclass(frozen=True)
class InstalledCli:
    """One harness whose CLI is installed."""

    cli: Cli
    plan: LaunchPlan

    @property
    def settings(self) -> HarnessConfig:
        return self.plan.request.settings


@dataclass(frozen=True)
class ExaminedCli(InstalledCli):
    diagnosis: Diagnosis
    version: ProbeResult | None
    has_loaded_hooks: bool


def program_of(settings: HarnessConfig) -> str | None:
    return settings.command[0] if settings.command else HARNESSES[settings.name].PROGRAM


def locate(settings: HarnessConfig, root: Path) -> str | None:
    """A relative path is looked for in the project, of which a builder's clone is a copy."""
    name = program_of(settings) or ""
    path = {**environment.inherited(), **settings.env}.get("PATH")
    return shutil.which(str(root / name)) if os.sep in name else shutil.which(name, path=path)


def installed_clis(context: Context) -> list[InstalledCli]:
    builders = context.config.builder_harnesses
    found = []
    for number, settings in enumerate(context.harnesses):
        if settings.name in CLIS and (program := locate(settings, context.root)):
            place = context.scratch / f"harness-{number}"
            is_builder = settings in builders
            if settings.command and os.sep in settings.command[0]:
                settings = settings.model_copy(update={"command": [program, *settings.command[1:]]})
            plan = _plan(settings, place, is_builder, context.sandbox)
            if is_builder:
                _copy_named_files(settings.args, context.root / (context.config.directory or ""), plan.request.cwd)
            found.append(InstalledCli(CLIS[settings.name], plan))
    return found


def _copy_named_files(args: list[str], project: Path, probe: Path) -> None:
    """An argument such as `--mcp-config .mcp.json` names a file that a builder finds in its clone."""
    for path in (Path(word.rpartition("=")[2]) for word in args):
        if not path.is_absolute() and ".." not in path.parts and os.path.isfile(project / path):
            files.replace(probe / path, (project / path).read_bytes(), durable=False, mode=0o600)


def examined(context: Context) -> list[ExaminedCli]:
    every = context.once(installed_clis)
    with ThreadPoolExecutor(max_workers=16) as pool:
        running = [
            {name: pool.submit(_ask, plan, name, context.sandbox) for name, plan in prepared(subject).items()}
            for subject in every
        ]
    results = []
    for subject, futures in zip(every, running, strict=True):
        answers, request = {name: future.result() for name, future in futures.items()}, subject.plan.request
        diagnosis, has_fired = (
            subject.cli.examine(request, answers, context.root),
            hooking.has_fired(request.scratch, "start"),
        )
        results.append(ExaminedCli(subject.cli, subject.plan, diagnosis, answers.get("version"), has_fired))
    return results


def _plan(settings: HarnessConfig, place: Path, is_builder: bool, sandbox: Sandbox | None) -> LaunchPlan:
    """In an empty folder, so that nothing that the CLI does at its start can touch the project."""
    cwd, scratch = place / "folder", place / "scratch"
    rules = hooking.Rules(gate=hooking.GateRules(place / "submissions.jsonl", "") if is_builder else None)
    spec = SessionSpec(
        "doctor", "", cwd, settings, "write" if is_builder else "read", neutral=not is_builder, rules=rules
    )
    planned = launch.plan(spec, settings, budget_usd=1, sandbox=sandbox)
    request = replace(planned.request, scratch=scratch, hooks=hooking.commands(scratch, rules))
    cwd.mkdir(parents=True)
    hooking.arm(scratch, hooking.Rules(), cwd, PROBE_SECONDS, os.getpid())
    return LaunchPlan(planned.harness, request, planned.harness.launch(request))


def prepared(subject: InstalledCli) -> dict[str, LaunchPlan]:
    real, settings = subject.plan.launch, subject.settings
    version = Launch(
        [*(settings.command or [program_of(settings) or ""]), "--version"], "", env=real.env, drop=real.drop
    )
    probes = subject.cli.probes(subject.plan.request) | ({"version": version} if subject.cli.FACTS.version else {})
    plans = {name: replace(subject.plan, launch=probe) for name, probe in probes.items()}
    for plan in plans.values():
        plan.prepare()
    return plans


def _ask(plan: LaunchPlan, name: str, sandbox: Sandbox | None) -> ProbeResult:
    place, label = plan.request.scratch.parent / name, f"the {name} probe of {plan.request.settings.name}"
    stdin, stdout, stderr = place / "stdin", place / "stdout", place / "stderr"
    files.replace(stdin, plan.launch.prompt if plan.launch.on_stdin else "", durable=False)
    spawn = Spawn(plan.launch.argv, plan.request.cwd, plan.env, stdin, stdout, stderr, label, 2, plan.secrets)
    spawn = replace(spawn, grant=replace(plan.grant, stand_ins=None))  # The probes run side by side.
    with Runner(place / "ownership.md", sandbox=sandbox, grace=2) as runner:
        ended, killed = runner.follow(spawn, Monitor(Activity("command", label, deadline=PROBE_SECONDS)))
    out, err = (redact(path.read_bytes().decode(errors="replace"), plan.secrets) for path in (stdout, stderr))
    return ProbeResult(ended.exit_code, out, f"error: no answer in {duration(PROBE_SECONDS)}" if killed else err)
