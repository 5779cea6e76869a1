"""What an unattended team needs around the session engine. A team's `run` command goes like this:

config = load_team_config(root, overrides)
with team.claim(config):  # The lock, and every refusal that costs nothing.
    return supervise(team.workflow(run), config, play, terminal)  # `play` is the team's loop.
"""

import hashlib
import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor import text
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.config.models import VERSION, Caps, Config, HarnessConfig
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.harness import registry
from relay.supervisor.process import environment
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.store.engine_paths import EnginePaths, state_directory
from relay.supervisor.store.follower import describe_damage
from relay.supervisor.workflow.driver import Announcer, Driver, drive, lock
from relay.supervisor.workflow.standing import Workflow
from relay.teams.disk import keep_out_of_git


def load_team_config(root: Path, overrides: Overrides) -> Config:
    """A team needs no relay.json: without one it takes the defaults and the coding CLI that is installed."""
    if config_path(root).exists():
        return overrides.apply(load_config(root))
    harness = {} if overrides.harness else {"harness": registry.detect() or "claude"}
    return overrides.apply(parse_config({"version": VERSION, **harness}, "The defaults"))


@dataclass(frozen=True)
class Team:
    name: str
    root: Path
    """The user's project, which need not be a git repository."""
    state: Path
    """The team's own files, such as root/.relay."""

    def workflow(self, run: str = "") -> Workflow:
        """`run` must be safe as a folder's name."""
        folder = self.state / f"{self.name}-run"
        key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        shared = EnginePaths(self.root, folder, state_directory() / "teams" / f"{self.name}-{key}")
        return Workflow(self.name, f"relay {self.name} run", shared, run, has_run=bool(run) and (folder / run).exists())

    @contextmanager
    def claim(self, config: Config) -> Iterator[None]:
        """Hold the lock that all runs of this team share, once the harness is known to be usable."""
        workflow = self.workflow()
        with lock(workflow):
            for settings in (config.harness, *config.harness.fallback):
                _refuse_unusable(settings, config.caps, self.root)
            keep_out_of_git(workflow.shared.folder)
            yield


def supervise(workflow: Workflow, config: Config, play: Callable[[Driver], str], terminal: Terminal) -> Exit:
    """`play` starts with `driver.recover()`. It returns why the work is over, or raises Stop."""
    _refuse_damage(workflow.paths)
    account = Account(workflow.paths, config)
    with drive(account, config, Announcer(workflow, terminal, {})) as driver:
        terminal.say(f"Harness: {config.harness.name}. Caps: {config.caps.describe(with_rounds=False)}.")
        driver.begin()
        try:
            stop, word = Stop(play(driver)), "Finished"
        except Stop as raised:
            stop, word = raised, "Paused" if raised.code == Exit.PAUSED else "Stopped"
        terminal.say(f"{word}: {stop.reason}.")
        terminal.say(_describe_spend(account))
        if word != "Finished":
            terminal.say("Run the same command again to carry on.")
        driver.end(stop)
    return stop.code


def _refuse_unusable(settings: HarnessConfig, caps: Caps, root: Path) -> None:
    harness, env = registry.HARNESSES[settings.name], {**environment.inherited(), **settings.env}
    program = settings.command[0] if settings.command else harness.PROGRAM
    if program and not shutil.which(root / program if os.sep in program else program, path=env.get("PATH")):
        problem = f"The harness {settings.name} needs the program {text.one_line(program)}, which was not found."
        raise RelayError(f"{problem} Install it, or choose another with --harness or in relay.json.", Exit.DOCTOR)
    if caps.usd is not None and not settings.prices and harness.reports_dollars(settings, env) is False:
        problem = f"{settings.name} reports no dollars here, so the dollar cap cannot hold."
        raise RelayError(f"{problem} Set harness.prices in relay.json, or use a token cap instead.", Exit.DOCTOR)


def _refuse_damage(paths: EnginePaths) -> None:
    log = paths.log
    if (found := log.compare()).is_damaged:
        fault = describe_damage(str(log.path), found, SessionLine.model_validate)
        log.path.parent.mkdir(parents=True, exist_ok=True)
        restore = shlex.join(["cp", str(log.mirror), str(log.path)])
        raise RelayError(f"{fault}. The caps count from it, so restore it with: {restore}", Exit.FAULT)


def _describe_spend(account: Account) -> str:
    spend = account.spend
    parts = [text.counted(account.totals.sessions, "session"), f"{text.tokens(spend.tokens)} tokens"]
    if spend.usd is not None:
        parts.append(text.dollars(spend.usd) + ("" if spend.usd_basis == "reported" else f" ({spend.usd_basis})"))
    return f"Spent: {', '.join(parts)}, {text.duration(spend.hours * 3600)}. Session logs: {account.paths.folder}"
