"""`relay clean`."""

import click
from rich.filesize import decimal

from relay.supervisor.ratchet.deliver import cleanup
from relay.supervisor.ratchet.record.archive import working_trees
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import temporary
from relay.supervisor.text import counted, plain
from relay.supervisor.workflow.clones import size
from relay.teams.chain.evidence.clones import chains_clones


@click.command("clean")
@click.option("--yes", is_flag=True, help="Free it. Without this flag, nothing changes.")
def command(yes: bool) -> None:
    """Show or free the clones, refs and branches that no open run needs. An unmerged champion always stays."""
    paths = RunPaths.discover()
    found = cleanup.find(paths, [one for tree in working_trees(paths) for one in chains_clones(tree.git)])
    items = [f"the clones in {one} ({decimal(size(one))})" for clones in found.clones for one in clones.present]
    items += [f"{counted(len(refs), 'ref')} of the closed run {run}" for run, refs in found.refs.items()]
    items += [f"the merged branch {name.removeprefix('refs/heads/')}" for name in found.branches]
    if yes:
        cleanup.free(paths.git, found, click.echo)
        temporary.delete_abandoned()
    lines = ["Freed:" if yes else "It would free:"] if items else ["There is nothing to free."]
    lines += [f"  {item}" for item in items]
    if found.kept:
        lines += ["It keeps:", *(f"  {item}" for item in found.kept)]
    if items and not yes:
        lines.append("Nothing was changed. `relay clean --yes` does it.")
    click.echo(plain("\n".join(lines)))
