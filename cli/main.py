"""The entry point. A command's module is imported only when it runs, which keeps `relay --help` quick."""

import errno
import os
import sys
import tempfile
import traceback
from importlib import import_module
from io import TextIOWrapper

import click

from relay.cli import VERSION
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import one_line, plain

# In the order in which they are needed. Each name is that of the module here whose `command` it runs.
GROUPS = {
    "To start": {
        "demo": "Watch a scripted run that needs no key.",
        "init": "Set up this repository, from a goal or a task list.",
        "plan": "Have one session turn a goal into a task list.",
        "doctor": "Check the set-up without spending anything.",
        "run": "Start or resume the run.",
    },
    "While it runs": {
        "status": "Show the state, the champion and the spend.",
        "tasks": "Show where each task of a list stands, or retry one.",
        "logs": "Show a session's output readably.",
        "note": "Leave a note for the next round's builder.",
        "stop": "End the run after this round, or pause it now.",
    },
    "The morning after": {
        "show": "Show one round or task: verdict, cost and diff.",
        "drop": "Take a won round or a task out of the champion.",
        "accept": "Put a lost round into the champion.",
        "rework": "Have a builder change won work as you say.",
        "pr": "Push the champion's branch and open a pull request.",
    },
    "Between runs": {
        "amend": "Accept a deliberate change to the bar, or adopt a commit.",
        "sync": "Merge your branch into the champion, and measure again.",
        "runs": "List this repository's runs, archived ones too.",
        "clean": "Free the clones, refs and branches that no run needs.",
    },
    "When something is wrong": {
        "check": "Look for damage to the record, or a change to the bar.",
        "repair": "Restore a damaged or deleted record.",
    },
    "For a team of agents": {
        "pair": "Run or inspect the Architect and Engineer pair.",
        "mcp": "Serve the Architect and Engineer pair over MCP.",
        "chain": "Run or inspect the Relay Method chain.",
    },
    "Called by agents and executors": {
        "round": "Submit a builder's round, or look at earlier ones.",
        "worker": "Do one job for a supervisor on another machine.",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"relay.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for when, group in GROUPS.items():
            with formatter.section(when):
                formatter.write_dl([(name.ljust(width), purpose) for name, purpose in group.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="relay", message="%(prog)s %(version)s")
def relay() -> None:
    """Run a coding agent for days without the run dying, overspending or getting worse."""


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A character that the terminal lacks is no reason to fail.
    try:
        sys.exit(relay.main(prog_name="relay", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        sys.exit(_report(error))


def _report(error: Exception) -> int:
    """The one place that turns an exception into a message and an exit code."""
    if isinstance(error, RelayError | Stop):
        message, code = str(error), error.code
    elif isinstance(error, OSError):
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        where = f"{error.filename}: " if error.filename else ""
        message, code = f"{where}{error.strerror or error}. {remedy}, then run the same command again.", Exit.FAILURE
    else:
        message, code = f"This is a bug in Relay: {one_line(repr(error))}. {_save_traceback(error)}", Exit.FAILURE
    click.echo(f"relay: {hide(plain(message))}", err=True)
    return code


def _save_traceback(error: Exception) -> str:
    try:
        with tempfile.NamedTemporaryFile("w", prefix="relay-bug-", suffix=".txt", delete=False) as log:
            log.write(hide("".join(traceback.format_exception(error))))
    except OSError:
        return "The traceback could not be saved."
    return f"The traceback is in {log.name}."
