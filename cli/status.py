"""`relay status`."""

import json
from dataclasses import replace

import click

from relay.cli.workflows import repository, team_runs
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.deliver.upstream import upstream
from relay.supervisor.ratchet.record.archive import ArchivedPaths
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import runs
from relay.supervisor.ratchet.status.lookup import first_builder_sessions
from relay.supervisor.ratchet.status.views import run_view, workflow
from relay.supervisor.report.first_sessions import render_first_sessions
from relay.supervisor.report.status import render_summary, status_object
from relay.supervisor.report.view import RunView
from relay.supervisor.store.lock import is_held


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
@click.option("--report", is_flag=True, help="Say what the first ten builder sessions show about the settings.")
@click.option("--run", "name", metavar="NAME", help="Another run that `relay runs` lists, such as an archived one.")
def command(as_json: bool, report: bool, name: str | None) -> None:
    """Show the state, the champion and the spend. It checks that a running supervisor is alive."""
    if as_json and report:
        raise click.UsageError("--report has no JSON form. Its facts are in gauntlet/relay/relay.jsonl.")
    paths, teams = repository(), team_runs(every=name is not None)
    if name is not None:
        teams = [run for run in teams if run.name == name]
    has_ratchet = paths is not None and (paths.has_run or workflow(paths).status().is_live)
    if teams and (name is not None or not has_ratchet):
        if report:
            raise click.UsageError("--report is about the builders of `relay run`, and this run is a team's.")
        data = {**teams[0].as_json(), "teams": [run.as_json() for run in teams]}
        click.echo(json.dumps(data, indent=2) if as_json else "\n\n".join(run.describe() for run in teams))
        return
    state = runs.read(paths or RunPaths.discover(), name)
    if report:
        click.echo(render_first_sessions(first_builder_sessions(state.paths)))
    elif as_json:
        others = {"teams": [run.as_json() for run in teams]} if teams else {}
        click.echo(json.dumps(status_object(_view(state)) | others, indent=2))
    else:
        click.echo("\n\n".join([render_summary(_view(state)), *(run.headline for run in teams)]))


def _view(state: RunState) -> RunView:
    """A run at rest may have been damaged since its supervisor last looked."""
    view = run_view(state)
    if isinstance(state.paths, ArchivedPaths):
        return replace(view, state="stopped", reason="archived")
    view = replace(view, upstream=upstream(state.paths.git, state.history))
    faults = boundary.check(state).faults if view.state in ("stopped", "paused") else []
    # A supervisor that has started meanwhile may have written between two of the reads.
    return replace(view, faults=faults) if faults and not is_held(state.paths.engine.lock) else view
