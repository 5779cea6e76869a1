"""`relay doctor`."""

import json
import sys
from collections import Counter
from pathlib import Path

import click

from relay.cli.options import harness_option, model_option
from relay.doctor.base import Context, Finding
from relay.doctor.run import CHECKS, examine
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import Exit
from relay.supervisor.text import counted

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "skip": "bright_black"}
_WIDTH = max(len(check.id) for check in CHECKS)


@click.command("doctor")
@click.argument("names", nargs=-1, metavar="[CHECK]...")
@click.option("--verbose", "-v", is_flag=True, help="Show the checks that pass or are skipped too.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every check.")
@click.option("--fix", is_flag=True, help="Make the repairs that are safe.")
@click.option("--list", "only_list", is_flag=True, help="List the checks, and run none.")
@harness_option
@model_option
def command(
    names: tuple[str, ...],
    verbose: bool,
    as_json: bool,
    fix: bool,
    only_list: bool,
    harness: str | None,
    model: str | None,
) -> int:
    """Check the set-up without calling a model, and show what needs attention. Exits 3 when a check fails."""
    if only_list:
        listed = [{"id": check.id, "purpose": check.purpose} for check in CHECKS]
        table = "\n".join(f"{check.id:<{_WIDTH}}  {check.purpose}" for check in CHECKS)
        click.echo(json.dumps({"checks": listed}, indent=2) if as_json else table)
        return Exit.OK
    rows, shows_all = [], verbose or bool(names)
    context = Context(Path.cwd(), Overrides(harness, model))
    for check, finding in examine(context, [name.lower() for name in names], fix=fix):
        rows.append({"id": check.id, "status": finding.status, "detail": finding.detail, "fix": finding.fix})
        if as_json:
            continue
        if shows_all or finding.status in ("warn", "fail") or finding.was_repaired:
            _show(check.id, finding)
        if check.id == "checkout" and finding.status in ("pass", "warn") and not names and sys.stdout.isatty():
            click.secho("Running the project's own commands, which may take a while.", fg=_COLOURS["skip"])
    counts = Counter(row["status"] for row in rows)
    if as_json:
        click.echo(json.dumps({"ok": not counts["fail"], "checks": rows}, indent=2))
    else:
        tally = f"{counts['fail']} failed, {counted(counts['warn'], 'warning')}, {counts['pass']} passed"
        click.echo(f"{tally}, {counts['skip']} skipped." + ("" if shows_all else " --verbose shows them all."))
        if not (names or counts["fail"] or context.paths.has_run or context.is_only_for_teams):
            click.echo("Next: `relay run --once`")
    return Exit.DOCTOR if counts["fail"] else Exit.OK


def _show(name: str, finding: Finding) -> None:
    text = f"{finding.detail}\nFix: {finding.fix}" if finding.fix else finding.detail
    status = click.style(finding.status, fg=_COLOURS[finding.status])
    click.echo(f"{status}  {name:<{_WIDTH}}  " + text.replace("\n", "\n" + " " * (_WIDTH + 8)))
