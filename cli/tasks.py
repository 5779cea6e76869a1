"""`relay tasks`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

import click

from relay.cli.options import json_option
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import (
    ATTEMPTS,
    Backlog,
    TaskList,
    import_issues,
    list_view,
    read_list,
    tasks_view,
    trust,
)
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
        task_list = read_list(path)
        view = list_view(str(path), task_list)
    else:
        state = RunState.read(RunPaths.discover())
        task_list = _backlog(state).task_list
        view = tasks_view(
            _backlog(state), tasks_with_builders(state.paths) if workflow(state.paths).status().is_live else None
        )
        if problem := _backlog(state).problem:
            click.echo(f"Warning: {one_line(problem, 600)}.", err=True)
    _show(view, task_list, as_json)


def _show(view: report.TasksView, task_list: TaskList, as_json: bool = False) -> None:
    if as_json:
        tasks = [asdict(task) for task in view.tasks]
        click.echo(json.dumps({"format": task_list.format, "tasks": tasks, "omissions": task_list.omissions}, indent=2))
    else:
        width = max((len(task.id) for task in view.tasks), default=0)
        for task in view.tasks:
            after = f" (after {one_line(', '.join(task.after), 60)})" if task.after and task.state == "todo" else ""
            click.echo(f"{task.state:<8} {task.id:<{width}}  {task.title}{after}")
            details = [one_line(one, 2500) for one in (task.remark, task.work and f"its work is in {task.work}") if one]
            may_run = task.state != "done" or (task.commit and task.remark != f"proved by `{task.verify}`")
            for detail in (*details, *(report.commands(task) if may_run else ())):
                click.echo(f"{'':<11}{detail}")
        click.echo(f"\n{one_line(view.name)}: {report.tally(view)}.\nFormat: {task_list.format}.")
    for omission in task_list.omissions:
        click.echo(f"Warning: {omission}", err=True)


@command.command("import")
@click.option("--label", "labels", multiple=True, required=True, help="Take the issues with this label. Repeatable.")
@click.option(
    "--output",
    "path",
    type=click.Path(path_type=Path),
    default="issues.json",
    show_default=True,
    help="The list to write.",
)
def import_(labels: tuple[str, ...], path: Path) -> None:
    """Write a list from the repository's open issues, with `gh`."""
    import_issues(Path.cwd(), labels, path)
    task_list = read_list(path)
    _show(list_view(str(path), task_list), task_list)
    click.echo(f"To work through it, run `relay run --tasks {shlex.quote(str(path))}`.")


@command.command("trust")
@click.argument("name", metavar="ID")
@click.option("--file", "path", type=click.Path(path_type=Path), help="In this list, and not the run's.")
def trust_(name: str, path: Path | None) -> None:
    """Let the Verify command of an issue run, once you have read it in `relay tasks`."""
    path = path or _backlog(RunState.read(RunPaths.discover())).path
    task = read_list(path).by_id.get(name.removeprefix("#"))
    if not (task and task.untrusted_verify):
        raise RelayError(f"{path} has no issue {name} with a command to trust.", remedy="`relay tasks` shows them.")
    trust(path, task)
    click.echo(f"This now runs as the proof of {task.id}:\n{task.untrusted_verify}")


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
