"""`relay sync`."""

import click

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.deliver import delivery, pull_request
from relay.supervisor.ratchet.deliver.upstream import starting_branch, sync
from relay.supervisor.ratchet.judge import baseline
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.run import open_run
from relay.supervisor.ratchet.status import summary, views
from relay.supervisor.ratchet.status.resume import how_to_go_on
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.text import one_line


@click.command("sync")
@click.argument("name", metavar="[REF]", required=False)
def command(name: str | None) -> None:
    """Merge the branch that the run started from, or REF, into the champion, and measure it again.

    Run it between runs. On a conflict it changes nothing.
    """
    paths = RunPaths.discover()
    if not paths.has_run:
        raise RelayError("No run has started here, so there is no champion.", remedy="`relay run` starts from HEAD.")
    # Syncing is no start, so the last one's flags stay on record.
    overrides = views.workflow(paths).status().overrides
    with Terminal() as terminal, open_run(paths, overrides, terminal) as run:
        run.recover()
        state = run.state
        before, line = state.history.champion, sync(state, run.evaluator, run.reporter.workflow, name)
        if not line:
            run.close("stopped", f"nothing to sync; {how_to_go_on(state)}")
            terminal.say(f"The champion already holds all of {one_line(name or starting_branch(state))}.")
            return
        for warning in baseline.champions_measurement(state, run.evaluator).warnings:
            run.reporter.warn(warning)
        run.verify_changed_champion()
        delivered = delivery.deliver(paths, state.history, may_switch=False)
        pull_request.write(state)
        run.close("stopped", f"synced; {how_to_go_on(state)}")
        for sentence in summary.synced(state, line, before, delivered):
            terminal.say(sentence)
