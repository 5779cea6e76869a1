"""`relay runs`."""

import json
from dataclasses import asdict

import click

from relay.cli.options import json_option
from relay.cli.workflows import repository, team_runs
from relay.supervisor.ratchet.status import runs
from relay.supervisor.report.runs import render_runs


@click.command("runs")
@json_option
def command(as_json: bool) -> None:
    """List this repository's runs with their spend, archived ones too. `relay status --run NAME` shows one."""
    rows = runs.rows(paths) if (paths := repository()) else []
    rows += [run.row for run in team_runs(every=True)]
    click.echo(json.dumps({"runs": [asdict(row) for row in rows]}, indent=2) if as_json else render_runs(rows))
