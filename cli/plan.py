"""`relay plan`."""

import shlex
from pathlib import Path

import click

from relay.cli.options import override_options
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.init.planner import conclude_lost, write_plan
from relay.supervisor.init.scaffold import clean_goal
from relay.supervisor.ratchet.backlog import read_list
from relay.supervisor.ratchet.record.bar import digest
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.user_files import locate
from relay.supervisor.text import cost, counted
from relay.supervisor.workflow.driver import Announcer, drive, lock
from relay.supervisor.workflow.state import Workflow
from relay.teams.disk import keep_out_of_git
from relay.teams.driver import refuse_damage, refuse_unusable
from relay.teams.settings import cap_flags, load_team_config


@click.command("plan")
@click.argument("goal")
@click.option("--output", type=click.Path(path_type=Path), default="TODO.md", help="The new file. Default: TODO.md.")
@override_options
def command(goal: str, output: Path, overrides: Overrides) -> int:
    """Have one read-only session turn GOAL into a task list, for you to edit before anything is built."""
    goal, paths = clean_goal(goal), RunPaths.discover()
    _refuse_to_plan(paths, output)
    config = load_team_config(paths.root, overrides)
    refuse_unusable(config, paths.root)
    # Each goal has a record of its own, so that the caps count it alone.
    shared = EnginePaths(paths.root, paths.root / ".relay" / "plan-run", paths.git.directory / "relay-plan")
    workflow = Workflow("plan", "relay plan", shared, digest(goal)[:12])
    with Terminal() as terminal, lock(workflow):
        keep_out_of_git(shared.folder)
        refuse_damage(workflow.paths)
        flags = cap_flags(workflow.paths, CapFlags(caps=dict(overrides.caps)))
        flags.save(workflow.paths)
        config = flags.apply(config)
        account = Account(workflow.paths, config)
        with drive(account, config, Announcer(workflow, terminal)) as driver:
            try:
                for lost in driver.recover():
                    conclude_lost(driver.engine, lost)
                written = write_plan(driver.engine, paths, config, goal, output)
                stop = Stop(f"Wrote {written}. {_next_step(written, overrides)}")
                terminal.say(stop.reason)
            except Stop as raised:
                stop = raised
                terminal.say(f"No plan was written: {stop.reason}.")
            driver.end(stop, notify=False)
        terminal.say(f"Spent: {cost(account.spend.tokens, account.spend.usd)}. Its log is in {workflow.paths.folder}")
    return stop.code


def _refuse_to_plan(paths: RunPaths, output: Path) -> None:
    if (found := locate(output)).exists() or found.is_symlink():
        raise RelayError(f"{found} exists, and a plan overwrites nothing.", remedy="Name a new file with --output.")
    if not output.parent.is_dir() or output.suffix.lower() == ".json":
        raise RelayError(f"A plan cannot go to {output}.", remedy="Name a Markdown file in a folder that exists.")
    if not paths.git.resolve("HEAD")[0]:
        remedy = "Make one, if need be with `git commit --allow-empty -m Start`."
        raise RelayError("This repository has no commit to plan from.", Exit.DOCTOR, remedy=remedy)


def _next_step(path: Path, overrides: Overrides) -> str:
    """A plan saves no settings, so the run must be told of the same harness and model."""
    flags = {"--tasks": str(path), "--harness": overrides.harness, "--model": overrides.model}
    start = f"`relay run {' '.join(f'{flag} {shlex.quote(value)}' for flag, value in flags.items() if value)}`"
    try:
        tasks = read_list(path).tasks
    except RelayError as error:
        return f"It needs mending before {start}. {error}"
    proofs = sum(bool(task.verify) for task in tasks)
    return (
        f"It has {counted(len(tasks), 'task')}, {proofs} with a Verify command that Relay will run as written. "
        f"Read and edit it, with what the planner had to assume, then {start}."
    )
