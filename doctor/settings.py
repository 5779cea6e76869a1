"""relay.json, the brief and the criteria."""

import json
import re
from contextlib import suppress

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.hooks.patterns import EXISTING, matches
from relay.supervisor.config.load import config_path
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import CLIS, HARNESSES
from relay.supervisor.init import protection
from relay.supervisor.init.sources import Sources
from relay.supervisor.process import environment
from relay.supervisor.ratchet.builder.prompt import planned_spec
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.store.git import GitError
from relay.supervisor.text import counted, dollars, one_line, some

_CONCRETE = re.compile(r"`[^`\n]+`|```|\d")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_PORT = re.compile(r"(?:(?:\b|_)port[ =]|localhost:|127\.0\.0\.1:|http\.server )[1-9]\d{3,4}\b", re.IGNORECASE)


def _config(context: Context) -> Finding:
    config = context.config
    if not config_path(context.root).exists():
        return passed(f"There is no relay.json, so a team takes the defaults: harness {config.harness.name}.")
    return passed(f"relay.json is valid: harness {config.harness.name}, judge {config.judge.kind}.")


def _caps(context: Context) -> Finding:
    caps = context.config.caps
    if not (caps.rounds or caps.tokens or caps.usd or caps.hours):
        fix = "Set caps.tokens, caps.usd, caps.rounds or caps.hours in relay.json."
        return warned("No cap limits what the run may spend.", fix)
    harnesses = context.config.harnesses
    findings = [_dollar_cap(context, harness, dollars(caps.usd)) for harness in harnesses] if caps.usd else []
    has_time_limit = caps.hours or context.config.session.deadline_seconds
    for name in dict.fromkeys(harness.name for harness in harnesses if harness.name in CLIS):
        if (caps.tokens or caps.usd) and not has_time_limit and (caveat := CLIS[name].FACTS.cap_caveat):
            findings.append(warned(f"{name}: {caveat}.", "Set caps.hours, or session.deadline_seconds, as well."))
    return worst(findings or [passed("Relay counts these caps itself.")])


def _dollar_cap(context: Context, harness: HarnessConfig, cap: str) -> Finding:
    name = harness.name
    if harness.prices:
        return passed(f"The {cap} cap holds: {name} has prices configured.")
    reports = HARNESSES[name].reports_dollars(harness, environment.inherited() | harness.env)
    if reports is None and context.paths.has_run:
        reports = _has_reported_dollars(context, name)
    fix = "Set harness.prices in relay.json, or set caps.usd to null and rely on the token cap."
    if reports is None:
        detail = f"Only a session can show whether {name} reports dollars. If it does not, the {cap} cap stops the run."
        return warned(detail, fix)
    if not reports:
        return failed(f"{name} reports no dollars, so the {cap} cap cannot hold.", fix)
    return passed(f"The {cap} cap holds: {name} reports dollars.")


def _has_reported_dollars(context: Context, name: str) -> bool | None:
    state = context.state
    lines = [line for line in state.sessions.recent if line.harness == name and line.tokens.total]
    if any(line.cost_basis == "reported" for line in lines):
        return True
    had_the_chance = any(line.killed in (None, "grace") and not line.failure for line in lines)
    # Where earlier sessions did give a price, the engine estimates from it and the cap still holds.
    return False if had_the_chance and not state.account.totals.knows_prices else None


def _brief(context: Context) -> Finding:
    path = context.paths.brief
    if not path.exists():
        return failed("gauntlet/brief.md does not exist.", 'Run `relay init --goal "what to achieve"`.')
    if not (brief := bar.read_prose(path)):
        return failed("gauntlet/brief.md is still the template: it states no goal.", f"Write the goal in {path}.")
    return passed(f"The brief has {counted(len(brief.split()), 'word')}.")


def _criteria(context: Context) -> Finding:
    if bar.read_prose(context.paths.criteria):
        return passed("The criteria are written.")
    with suppress(RelayError):  # The check "config" reports it.
        if context.config.tasks is not None:
            return passed("Each task is its own criterion.")
        if context.config.judge.wins_on_numbers:
            return passed("The metric or the checks say what is better.")
    amend = ", then run `relay amend`" if context.paths.has_run else ""
    fix = f'Say what "better" means in gauntlet/criteria.md{amend}.'
    return warned("No criteria are written, so the goal stands in for them.", fix)


def _bar(context: Context) -> Finding:
    config = context.config
    count = len(config.checks) + len(bar.sealed_checks(context.paths.sealed))
    means = [counted(count, "check")] if count else []
    if mode_of(config).metric(config):
        means.append("a metric")
    if config.tasks:
        means.append("its task's proof or a reviewer")
    if means:
        return passed(f"Each round meets {' and '.join(means)}.")
    criteria = _LIST_NUMBER.sub("", bar.Bar.read(context.paths).criteria)
    if mode_of(config).reads_criteria and _CONCRETE.search(criteria):
        return passed("The criteria name commands or figures that judges can check.")
    return warned(
        "Nothing in the bar can be checked, and a vague bar is the commonest way to waste a run.",
        'Add a command under "checks" or judge.command, or give the panel criteria with commands or figures in them. '
        'To build something new, start from a task list: `relay plan "your goal"` writes one.',
    )


def _protect(context: Context) -> Finding:
    if context.is_resuming:
        return skipped("The run's first start has looked at this.")
    protect, sources = context.config.protect, Sources(context.git, context.tracked)
    findings = [passed("No benchmark or test was found unprotected.")] if protect else []
    # One such as **/conftest.py is there to keep a file from being added.
    named = [pattern for pattern in protect if not pattern.startswith("**/")]
    # Work that is not committed has a warning of its own.
    known = [*context.tracked, *context.git.paths("ls-files", "-z", "--others", "--exclude-standard")]
    if idle := [pattern for pattern in named if not any(matches(path, pattern) for path in known)]:
        fix = 'Check the spelling under "protect". Paths start at the root of the repository.'
        findings.append(warned(f"No committed file matches the protected {some(idle)}.", fix))
    exposed = [path for path in context.tracked if not any(matches(path, pattern) for pattern in protect)]
    wanted = protection.find(sources, context.config).patterns
    if missing := [pattern for pattern in wanted if any(matches(path, pattern) for path in exposed)]:
        places = some([pattern.removeprefix(EXISTING) for pattern in missing])
        detail = f"The benchmark or the tests are not protected, so a round could win by editing {places}."
        amend = " Then run `relay amend`." if context.paths.has_run else ""
        findings.append(warned(detail, f'Add to "protect": {json.dumps(missing, ensure_ascii=False)[1:-1]}.{amend}'))
    return worst(findings, "Nothing is protected.")


def _prompt(context: Context) -> Finding:
    prompt = planned_spec(context.state).prompt
    return passed(f"The next builder's prompt has {counted(len(prompt), 'character')}.")


def _parallel(context: Context) -> Finding:
    if context.config.parallel == 1:
        return skipped("One builder works at a time.")
    try:
        context.git.merge_trees(context.champion, context.champion)
    except GitError:
        fix = "Install git 2.38 or later, or run one builder at a time."
        return failed("This git cannot merge one builder's round onto another's.", fix)
    config = context.config
    commands = [config.setup, config.judge.command, *(check.command for check in config.checks)]
    how = "Give each slot its own ports and shared files through RELAY_SLOT, as in `PORT=$((8100 + RELAY_SLOT))`."
    fixed = [one for one in commands if one and _PORT.search(one) and "RELAY_SLOT" not in one]
    if fixed and not (config.sandbox.enabled and config.sandbox.network is not None):
        return warned(f"`{one_line(fixed[0], 80)}` names a fixed port, so slots would have to take turns at it.", how)
    return passed(f"git can merge the work of {config.parallel} builders, whose checks run side by side. {how}")


CHECKS = [
    Check("config", "relay.json is valid.", _config, ("repository",)),
    Check("caps", "There is a cap, and each harness can enforce it.", _caps),
    Check("brief", "The brief states a goal.", _brief, ("repository",), needs_init=True),
    Check("criteria", "The criteria are written.", _criteria, ("repository",), needs_init=True),
    Check("bar", "Something in the bar can be checked.", _bar, ("config", "brief", "criteria")),
    Check(
        "protect",
        "The benchmark and the tests are protected.",
        _protect,
        ("config", "commit"),
    ),
    Check("prompt", "The builder's prompt can be made.", _prompt, ("config", "brief"), in_preflight=False),
    Check("parallel", "Several builders can work side by side.", _parallel, ("config", "commit")),
]
