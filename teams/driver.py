"""What an unattended team adds to the workflow driver. A team's `run` command goes like this:

config = load_team_config(root, overrides)
with claim(team, config):  # The lock, and every refusal that costs nothing.
    return supervise(team.workflow(run), backup, config, given, play, terminal)  # `play` is the team's loop.
"""

import json
import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from relay.supervisor import text, upgrade
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.brake import brake
from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost
from relay.supervisor.config.models import Caps, Config, HarnessConfig
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.harness import registry
from relay.supervisor.process import environment
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.follower import describe_damage
from relay.supervisor.store.journal import FORMAT_VERSION
from relay.supervisor.store.lock import is_held
from relay.supervisor.workflow.driver import Announcer, Driver, drive, lock
from relay.supervisor.workflow.preview import NOTHING_STARTS, describe_spawn
from relay.supervisor.workflow.state import Workflow
from relay.teams.backup import Backup
from relay.teams.disk import keep_out_of_git
from relay.teams.settings import cap_flags
from relay.teams.team import Team

_CAP_FLAGS = {"token": "--max-tokens", "dollar": "--max-usd", "hours": "--max-hours"}


@contextmanager
def claim(team: Team, config: Config) -> Iterator[None]:
    """Hold the lock that all runs of this team share, once the harness is known to be usable."""
    workflow = team.workflow()
    for folder in (workflow.shared.private, Path(f"{workflow.shared.private}-work")):
        upgrade.move_state_folder(folder)  # The lock is in there, and moves with it.
    with lock(workflow):
        refuse_unusable(config, team.root)
        keep_out_of_git(workflow.shared.folder)
        team.leave_address()
        yield


def supervise(
    workflow: Workflow,
    backup: Backup,
    config: Config,
    given: CapFlags,
    play: Callable[[Driver], str],
    terminal: Terminal,
) -> Exit:
    """`play` starts with `driver.recover()`. It returns why the work is over, or raises Stop."""
    given = cap_flags(workflow.paths, given)
    given.save(workflow.paths)
    config = given.apply(config)
    refuse_unusable(config, workflow.paths.root)
    refuse_damage(workflow.paths)
    account = Account(workflow.paths, config)
    with drive(account, config, Announcer(workflow, terminal)) as driver:
        terminal.say(f"Harness: {config.harness.name}. Caps: {given.describe(config.caps, with_rounds=False)}.")
        driver.begin()
        try:
            with backup.during_run(terminal.say):
                stop, word = Stop(play(driver)), "Finished"
        except Stop as raised:
            stop, word = raised, "Paused" if raised.code == Exit.PAUSED else "Stopped"
        _record_stops(workflow.paths)
        terminal.say(f"{word}: {stop.reason}.")
        terminal.say(_describe_spend(account))
        if word != "Finished":
            terminal.say(_how_to_carry_on(workflow, account, stop))
        driver.end(stop)
    return stop.code


def dry_run(workflow: Workflow, config: Config, given: CapFlags, upcoming: SessionSpec | str) -> str:
    """`upcoming` is the next session, or the reason why there is none."""
    given = cap_flags(workflow.paths, given)
    config = given.apply(config)
    account = Account(workflow.paths, config)
    notes = [_describe_spend(account)] if account.totals.sessions else []
    if is_held(workflow.shared.lock):
        notes.append(f"A real run would refuse to start: `{workflow.command}` is running here already.")
    caps = given.describe(config.caps, with_rounds=False)
    if isinstance(upcoming, str):
        return "\n".join([NOTHING_STARTS, f"Caps: {caps}.", *notes, f"No session is due: {upcoming}."])
    if reason := account.brake(upcoming.role):
        notes.append(f"A real run would stop before this session: {reason}.")
    return describe_spawn(upcoming, config, account, caps, notes)


def refuse_unusable(config: Config, root: Path) -> None:
    if config.sandbox.enabled:
        bubblewrap.require(has_network=config.sandbox.network is None)
    for settings in (config.harness, *config.harness.fallback):
        _refuse_unusable(settings, config.caps, root)


def _record_stops(paths: EnginePaths) -> None:
    """Beside the sessions' lines: the original tools take every line of a chain's ledger for a message."""
    path = paths.folder / "requests.jsonl"
    recorded = path.read_text(errors="replace") if path.exists() else ""
    for request in paths.inbox.waiting().values():
        if request and request.id not in recorded:
            files.append(path, json.dumps({"v": FORMAT_VERSION, **request.model_dump()}).encode() + b"\n")


def _how_to_carry_on(workflow: Workflow, account: Account, stop: Stop) -> str:
    """It names every cap that is used up, so that raising one does not only run into the next."""
    reached = {}
    for name in ("tokens", "usd", "hours"):
        alone = Caps.model_validate({"tokens": None, name: getattr(account.caps, name)})
        if reason := brake(alone, account.spent, Cost()):
            reached[f"--max-{name}"] = reason
    others = [f"Also, {reason}." for reason in reached.values() if reason.split(":")[0] not in stop.reason]
    for word, flag in _CAP_FLAGS.items():
        if stop.reason.startswith(f"the {word} cap "):  # It may have too little left for one more session.
            reached.setdefault(flag, stop.reason)
    if reached:
        return " ".join([*others, f"To carry on, give `{workflow.command}` a higher {' and '.join(reached)}."])
    return f"`{workflow.command}` carries on, under the same caps unless you give others."


def _refuse_unusable(settings: HarnessConfig, caps: Caps, root: Path) -> None:
    harness, env = registry.HARNESSES[settings.name], {**environment.inherited(), **settings.env}
    program = settings.command[0] if settings.command else harness.PROGRAM
    if program and not shutil.which(root / program if os.sep in program else program, path=env.get("PATH")):
        problem = f"The harness {settings.name} needs the program {text.one_line(program)}, which was not found."
        raise RelayError(problem, Exit.DOCTOR, remedy="Install it, or choose another with --harness or in relay.json.")
    if caps.usd is not None and not settings.prices and harness.reports_dollars(settings, env) is False:
        problem = f"{settings.name} reports no dollars here, so the dollar cap cannot hold."
        raise RelayError(problem, Exit.DOCTOR, remedy="Set harness.prices in relay.json, or use a token cap instead.")


def refuse_damage(paths: EnginePaths) -> None:
    log = paths.log
    if (found := log.compare()).is_damaged:
        fault = describe_damage(str(log.path), found, SessionLine.model_validate)
        # The damaged file is ignored by git, so it is moved aside and not overwritten.
        aside = f"{log.path}.damaged-{time.time_ns()}"
        first = ["mv", str(log.path), aside] if log.path.exists() else ["mkdir", "-p", str(log.path.parent)]
        restore = f"{shlex.join(first)} && {shlex.join(['cp', '-n', str(log.mirror), str(log.path)])}"
        raise RelayError(f"{fault}.", Exit.FAULT, remedy=f"The caps count from it, so restore it with: {restore}")


def _describe_spend(account: Account) -> str:
    spend = account.spend
    parts = [text.counted(account.totals.sessions, "session"), f"{text.tokens(spend.tokens)} tokens"]
    if spend.usd is not None:
        parts.append(text.dollars(spend.usd) + ("" if spend.usd_basis == "reported" else f" ({spend.usd_basis})"))
    return f"Spent: {', '.join(parts)}, {text.duration(spend.hours * 3600)}. Session logs: {account.paths.folder}"
