"""The entry point. A command's module is imported only when it runs, which keeps `relay --help` quick."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper

import click

from relay.cli import VERSION

# Each names the module here whose `command` it runs.
COMMANDS = {
    "init": "Write relay.json and gauntlet/ from a goal.",
    "doctor": "Check the set-up without spending anything.",
    "run": "Start or resume the run.",
    "status": "Show the state, the champion and the spend.",
    "tasks": "Show where each task of a list stands, or retry one.",
    "plan": "Have one session turn a goal into a task list.",
    "logs": "Show a session's output readably.",
    "stop": "End the run after this round, or pause it now.",
    "note": "Leave a note for the next round's builder.",
    "check": "Run the boundary check alone.",
    "show": "Show one round: verdict, votes, cost and diff.",
    "amend": "Accept a deliberate change to the bar, or adopt a commit.",
    "sync": "Merge your branch into the champion, and measure again.",
    "pr": "Push the champion's branch and open a pull request.",
    "runs": "List this repository's runs, archived ones too.",
    "clean": "Free the clones, refs and branches that no run needs.",
    "repair": "Restore a damaged or deleted record.",
    "demo": "Watch a scripted run that needs no key.",
    "round": "For the builder: submit a round, or resume earlier work.",
    "worker": "For an executor: do one job on another machine.",
    "mcp": "Serve the Architect and Engineer pair over MCP.",
    "pair": "Run or inspect the Architect and Engineer pair.",
    "chain": "Run or inspect the Relay Method chain.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"relay.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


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
        from relay.cli.failure import report

        sys.exit(report(error))
