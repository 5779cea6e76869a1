"""`relay init`."""

import os
import shlex
import sys
from pathlib import Path
from typing import get_args

import click

from relay.cli.options import harness_option, model_option, tasks_option
from relay.hooks.patterns import matches
from relay.supervisor.config.load import Overrides, config_path, load_config
from relay.supervisor.config.models import PROGRAMS, JudgeMode
from relay.supervisor.init.backlog import list_name
from relay.supervisor.init.revision import revised
from relay.supervisor.init.sandbox import switch
from relay.supervisor.init.scaffold import initialise, put_away
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.ratchet.deliver.delivery import uncommitted
from relay.supervisor.ratchet.record.bar import read_prose
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_go_on
from relay.supervisor.text import plain, some


@click.command("init")
@click.option("--goal", help="What the run should achieve. On a terminal, Relay asks if you leave it out.")
@click.option("--new", is_flag=True, help="Archive the last run, and start another with a new brief.")
@tasks_option
@harness_option
@click.option("--command", "program", metavar="WORDS", help="The agent's command line, for `command` or `acp`.")
@model_option
@click.option(
    "--judge", type=click.Choice(get_args(JudgeMode), case_sensitive=False), help="What decides whether a round wins."
)
@click.option(
    "--metric", metavar="COMMAND", help="Judge by the score on this command's last line, or by its benchmark suite."
)
@click.option(
    "--better", type=click.Choice(["lower", "higher"], case_sensitive=False), help="Which score wins. Default: lower."
)
@click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Confine sessions and checks, or do not. It also changes an existing relay.json. "
    "Default: on for a new set-up with a coding CLI, where it works.",
)
def command(
    goal: str | None,
    new: bool,
    tasks: Path | None,
    harness: str | None,
    program: str | None,
    model: str | None,
    judge: str | None,
    metric: str | None,
    better: str | None,
    sandbox: bool | None,
) -> None:
    """Write relay.json and gauntlet/ from a goal. Until a run starts, run it again to change a setting."""
    words = _words(harness, program)
    overrides = Overrides(harness or ("command" if words else None), model)
    paths = RunPaths.discover()
    is_configured = config_path(paths.root).exists()
    judging = _judging(judge, metric, better)
    has_metric = metric is not None or (is_configured and load_config(paths.root).judge.kind == "metric")
    if (judge == "metric" or better) and not has_metric:
        raise click.UsageError("A metric needs a command that prints the score. Add --metric COMMAND.")
    if tasks and (metric is not None or better or judge not in (None, "tasks")):
        raise click.UsageError("A list is judged by its tasks. Leave out --judge and --metric.")
    if judge == "tasks" and not tasks:
        raise click.UsageError("--judge tasks needs a list. Give --tasks FILE.")
    listed, judging = (list_name(paths.root, tasks), {}) if tasks else (None, judging)
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
    if goal is None and not tasks and is_interactive and (new or not read_prose(paths.brief)):
        goal = click.prompt("What should the run achieve?", prompt_suffix=" ")
    if sandbox:
        bubblewrap.require()
    revision = revised(paths.git, overrides, judging, words, is_new_run=new) if is_configured else None
    if new:
        put_away(paths, goal, _say)
    elif revision and paths.has_run:
        _say("The flags for settings were not used: during a run, change those in relay.json.")
        revision = None
    for_new_file = Overrides() if is_configured else overrides
    initialise(
        paths.root, goal, for_new_file, _say, judging, tasks=listed, program=words, sandbox=sandbox, revision=revision
    )
    if sandbox is not None and (switched := switch(paths.root, sandbox)):
        _say(switched)
    _say(_next_step(paths))


def _words(harness: str | None, program: str | None) -> list[str]:
    """Sessions start in a clone, so a word that names a file here becomes its whole path."""
    if program is None:
        return []
    if harness not in (None, *PROGRAMS):
        raise click.UsageError(
            f"--command is for the harness `command` or `acp`, not {harness}. Leave one of the two out."
        )
    try:
        words = shlex.split(program)
    except ValueError as error:
        raise click.UsageError(f"--command cannot be split into words: {str(error).lower()}.") from None
    if not words:
        raise click.UsageError('--command is blank. Write it like "python3 /path/agent.py".')
    first, *rest = map(os.path.expanduser, words)
    named = [os.path.abspath(word) if os.path.isfile(word) else word for word in rest]
    return [os.path.abspath(first) if "/" in first else first, *named]


def _judging(mode: str | None, metric: str | None, better: str | None) -> dict[str, str]:
    """The keys of "judge" that the flags give."""
    of_a_metric = {key: value for key, value in {"command": metric, "better": better}.items() if value is not None}
    if mode in (None, "metric"):
        return of_a_metric
    if of_a_metric:
        flag = "--metric" if "command" in of_a_metric else "--better"
        raise click.UsageError(f"{flag} and --judge {mode} are two ways to judge. Choose one.")
    return {"mode": mode}


def _next_step(paths: RunPaths) -> str:
    if paths.has_run:
        return f"A run has started here, and {how_to_go_on(as_last_started(paths))}. `relay init --new` starts another."
    if not read_prose(paths.brief):
        has_files = paths.git.paths("ls-files", "-z")
        return 'Next: `relay init --goal "what to achieve"`' if has_files else 'Next: `relay plan "what to build"`'
    protect = load_config(paths.root).protect
    if needed := [path for path in uncommitted(paths.git) if any(matches(path, one) for one in protect)]:
        return f"Next: commit {some(needed)}, since a run starts from your last commit. Then `relay doctor`"
    return "Next: `relay doctor`"


def _say(text: str) -> None:
    click.echo(plain(text))
