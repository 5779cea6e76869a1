"""The coding CLIs, for every harness that a run may launch. What is particular to one of them is in its adapter."""

import json
import os
import re
from collections.abc import Callable, Iterable

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.doctor.clis.probes import ExaminedCli, InstalledCli, examined, locate, program_of
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.diagnosis import Problem
from relay.supervisor.harness.launching import has_flag
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.text import one_line

_NO_CLI = "No coding CLI is both configured and installed."
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_OFF = ("", "0", "false")


def _found(context: Context) -> Finding:
    def look(settings: HarnessConfig) -> Finding:
        if path := locate(settings, context.root):
            return passed(f"{settings.name}: {path}")
        missing = (
            f"{settings.name}: the program {one_line(program_of(settings) or '')} was not found, or cannot be run."
        )
        if settings.command:
            return failed(missing, "Correct harness.command, or make that file executable.")
        install = f"npm install -g {CLIS[settings.name].FACTS.package}"
        return failed(missing, f"Install it with `{install}`, or give its path in harness.command.")

    return worst((look(one) for one in context.harnesses if program_of(one)), _NO_CLI)


def _each(look: Callable[[ExaminedCli], Finding]) -> Callable[[Context], Finding]:
    def over_all(context: Context) -> Finding:
        return worst((_named(one, look(one)) for one in context.once(examined)), _NO_CLI)

    return over_all


def _named(one: InstalledCli, finding: Finding) -> Finding:
    lines = [f"{one.settings.name}: {line}." for line in finding.detail.split("\n")]
    return Finding(finding.status, "\n".join(lines), finding.fix)


def _unless(problems: Iterable[Problem], otherwise: str) -> Finding:
    found = [(failed if one.is_fatal else warned)(one_line(one.detail, 500), one.fix) for one in problems]
    return worst(found or [passed(otherwise)])


def _version(one: ExaminedCli) -> Finding:
    if not one.version:
        return skipped("no version is the tested one; the manual lists the agents that were tried")
    facts, stated = one.cli.FACTS, _VERSION.search(one.version.stdout)
    if stated and stated[0] == facts.version:
        return passed(f"version {facts.version}, the tested one")
    fix = f"If sessions misbehave, run `npm install -g {facts.package}@{facts.version}`."
    what = f"version {stated[0]}" if stated else f"no version could be read ({one.version.complaint})"
    return warned(f"{what}; Relay is tested with {facts.version}", fix)


def _config(one: ExaminedCli) -> Finding:
    settings, problems = one.settings, list(one.diagnosis.config)
    for name, other in CLIS.items():
        if other is one.cli or not one.cli.PROGRAM:
            continue
        facts, switch = other.FACTS, f'or set harness.name to "{name}"'
        if one.cli.FACTS.models and facts.models and re.match(facts.models, settings.model or "", re.IGNORECASE):
            fix = f"Choose a model of {settings.name}, {switch}. Pass a gateway's model with --model in harness.args."
            problems.append(Problem(f"the model {settings.model} is one of {name}'s", fix))
        for flag in (flag for flag in facts.unique_flags if has_flag(settings.args, flag)):
            problems.append(Problem(f"{flag} is a flag of {name}", f"Remove it from harness.args, {switch}."))
        if settings.command and os.path.basename(settings.command[0]) == other.PROGRAM:
            problems.append(Problem(f"harness.command starts {name}", f"Remove harness.command, {switch}."))
    return _unless(problems, "the model and the arguments are not another CLI's")


def _flags(one: ExaminedCli) -> Finding:
    if not one.diagnosis.refusal:
        return passed("it accepts the launch's flags")
    facts = one.cli.FACTS
    fix = f"Correct harness.args, harness.model or the CLI's settings, or install {facts.package}@{facts.version}."
    if not facts.package:
        fix = "Correct harness.command, harness.args or harness.model, and try the agent by hand."
    return failed(f"it does not start as Relay launches it: {one.diagnosis.refusal}", fix)


def _login(one: ExaminedCli) -> Finding:
    if one.diagnosis.has_login is None:
        return skipped("only a session can tell whether it has a login")
    if one.diagnosis.has_login:
        return passed("a login is present; only a session can tell whether it is valid")
    return failed(f"it has no login; it would use {one.diagnosis.route}", f"{one.cli.LOGIN_REMEDY}.")


def _billing(one: ExaminedCli) -> Finding:
    env, routes = one.plan.env, one.cli.FACTS.billing
    first, *others = [name for name in routes if env.get(name, "").lower() not in _OFF] or [""]
    if not first:
        return passed(f"sessions are billed to {one.diagnosis.route}")
    detail = f"sessions are billed to {routes[first]}, because {first} is set"
    if others:
        return warned(f"{detail}; it outranks {', '.join(others)}", "Unset the variables that you do not mean.")
    return passed(detail)


def _memory(one: ExaminedCli) -> Finding:
    return _unless(one.diagnosis.memory, "memory is off in each launch")


def _variables(one: ExaminedCli) -> Finding:
    env = one.plan.request.env
    problems = [
        Problem(f"{name} would {harm}, so sessions do not get it", f"Unset {name}.", is_fatal=False)
        for name, harm in one.cli.FACTS.harmful.items()
        if env.get(name, "").lower() not in _OFF
    ]
    return _unless(problems, "no harmful variable is set")


def _permissions(one: ExaminedCli) -> Finding:
    return _unless(
        one.diagnosis.permissions, f"no known rule stands in a session's way{'' if os.geteuid() else ', as root'}"
    )


def _hooks_registered(one: ExaminedCli) -> Finding:
    launch, hooks = one.plan.launch, one.plan.request.hooks
    problems = [
        Problem(f"{flag} would replace Relay's hooks or turn them off", f"Remove {flag} from harness.args.")
        for flag in one.cli.FACTS.unhooking
        if has_flag([*(one.settings.command or ()), *one.settings.args], flag)
    ]
    due = {"guard": hooks and hooks.guard, "gate": hooks and one.cli.HOOKS == "both" and hooks.gate}
    spawn = json.dumps([*launch.argv, *launch.env.values(), *launch.files.values()])
    for name in (name for name, argv in due.items() if argv and not re.search(rf"fire\.py\W+(n\W+)?{name}\b", spawn)):
        problems.append(Problem(f"the launch does not register the {name}", "Reinstall Relay."))
    return _unless(problems, "the hooks are registered for each launch alone")


def _policies(one: ExaminedCli) -> Finding:
    return _unless(one.diagnosis.policies, "neither folder trust nor a policy drops the hooks")


def _hooks_loaded(one: ExaminedCli) -> Finding:
    if not one.cli.FACTS.proves_hooks:
        return skipped("it fires no hook before a model request, so each session's marks are checked instead")
    if one.has_loaded_hooks:
        return passed("a launch without a model request fired Relay's start hook")
    if one.diagnosis.refusal or one.diagnosis.has_login is False:
        return skipped("it did not get far enough to load hooks")
    fix = "Remove what turns hooks off from harness.args, harness.command and the CLI's settings."
    return failed("it started and did not fire Relay's start hook, so a session would have no guard and no gate", fix)


def _check(name: str, purpose: str, look: Callable[[ExaminedCli], Finding]) -> Check:
    return Check(name, purpose, _each(look))


CHECKS = (
    Check("cli-found", "Each harness's program is installed.", _found),
    _check("cli-version", "Each CLI is the version that Relay is tested with.", _version),
    _check("cli-config", "The model and the arguments are meant for this CLI.", _config),
    _check("cli-flags", "Each CLI starts with Relay's flags and harness.args.", _flags),
    _check("cli-login", "Each CLI has a login.", _login),
    _check("cli-billing", "It is clear who pays for the sessions.", _billing),
    _check("cli-memory", "No memory passes from one session to the next.", _memory),
    _check("cli-variables", "No inherited variable would harm a session.", _variables),
    _check("cli-permissions", "The CLI's permissions let a round finish.", _permissions),
    _check("cli-hooks-registered", "Each launch registers Relay's hooks.", _hooks_registered),
    _check("cli-hook-policy", "Neither folder trust nor a policy drops the hooks.", _policies),
    _check("cli-hooks-loaded", "A launch that spends nothing loads the hooks.", _hooks_loaded),
)
