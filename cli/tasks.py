"""`relay tasks`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from relay.cli.options import json_option
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import ATTEMPTS, Backlog, list_view, read_list, tasks_view
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status.choosing import task_named
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_go_on
from relay.supervisor.ratchet.status.views import tasks_with_builders, workflow
from relay.supervisor.report import tasks as report
from relay.supervisor.store.inbox import NOTE_LIMIT
from relay.supervisor.text import one_line, plain


@click.group("tasks", invoke_without_command=True)
@click.option("--file", "path", type=click.Path(path_type=Path), help="Read only this list, and no run's record.")
@json_option
@click.pass_context
def command(context: click.Context, path: Path | None, as_json: bool) -> None:
    """Show where each task of the backlog stands."""
    if context.invoked_subcommand:
        return
    if path:
        view = list_view(str(path), read_list(path))
    else:
        state = RunState.read(RunPaths.discover())
        view = tasks_view(
            _backlog(state), tasks_with_builders(state.paths) if workflow(state.paths).status().is_live else None
        )
        if problem := _backlog(state).problem:
            click.echo(f"Warning: {one_line(problem, 600)}.", err=True)
    if as_json:
        click.echo(json.dumps({"tasks": [asdict(task) for task in view.tasks]}, indent=2))
        return
    width = max((len(task.id) for task in view.tasks), default=0)
    for task in view.tasks:
        after = f" (after {one_line(', '.join(task.after), 60)})" if task.after and task.state == "todo" else ""
        click.echo(f"{task.state:<8} {task.id:<{width}}  {task.title}{after}")
        for detail in filter(None, (task.remark, task.work and f"its work is in {task.work}")):
            click.echo(f"{'':<11}{one_line(detail, 2500)}")
    click.echo(f"\n{one_line(view.name)}: {report.tally(view)}.")


@command.command()
@click.argument("name", metavar="ID")
@click.option("--note", default="", help="Your answer or advice. The task's builders and reviewers get it.")
@click.option("--reopen", is_flag=True, help="Take back a task that this run has done. Untick it in your list first.")
def retry(name: str, note: str, reopen: bool) -> None:
    """Give a parked or dropped task three more attempts. Its whole title serves as ID too."""
    if len(note) > NOTE_LIMIT:
        raise RelayError(f"The note is longer than {NOTE_LIMIT} characters.", remedy="Put it under the task instead.")
    paths = RunPaths.discover()
    backlog = _backlog(RunState.read(paths))
    task = task_named(backlog, name)
    if not (listed := backlog.task_list.by_id.get(task.id)):
        raise RelayError(f"{task.id} is no longer in {backlog.name}.", remedy="Put it back there first.")
    if (reopen or task.state == "dropped") and listed.is_ticked:
        raise RelayError(f"{task.id} is ticked in {backlog.name}.", remedy="Untick it there first.")
    if task.state not in ("parked", "dropped") and not (reopen and task.state == "done"):
        why = f" ({one_line(task.remark)})" if task.state == "blocked" else ""
        raise RelayError(
            f"{task.id} is {task.state}{why}.",
            remedy="Only a parked or dropped task can be retried, or a done one with --reopen.",
        )
    paths.engine.inbox.put(backlog.retry_request(listed.key, plain(note).strip()))
    then = "the live run takes it up" if workflow(paths).status().is_live else how_to_go_on(as_last_started(paths))
    click.echo(f"{task.id} has {ATTEMPTS} more attempts, and {then}.")


def _backlog(state: RunState) -> Backlog:
    if not state.tasks:
        remedy = "Run `relay init --tasks FILE`, or read a list with `relay tasks --file FILE`."
        raise RelayError("relay.json names no task list.", remedy=remedy)
    return state.tasks
