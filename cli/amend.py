"""`relay amend`."""

import click

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.deliver import pull_request
from relay.supervisor.ratchet.judge import baseline
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.wins import outcomes
from relay.supervisor.ratchet.run import open_run
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.resume import how_to_go_on
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.text import counted, one_line, some


@click.command("amend")
@click.option("--adopt", metavar="REF", help="Make this commit of yours the champion.")
def command(adopt: str | None) -> None:
    """Accept the criteria, sealed checks, `checks`, `judge` and `protect` as they are now, between runs.

    The change is recorded in the ledger, and the champion is measured again.
    """
    paths = RunPaths.discover()
    if not paths.has_run:
        raise RelayError("No run has started here, so nothing is frozen yet. Edit freely, then `relay run`.")
    # Amending is no start, so the last one's flags stay on record.
    overrides = views.workflow(paths).status().overrides
    with Terminal() as terminal, open_run(paths, overrides, terminal) as run:
        run.recover()
        if adopt and (loss := _loss(run.state, adopt)):
            terminal.say(loss)
        line = baseline.amend(run.state, run.evaluator, adopt)
        for warning in baseline.champions_measurement(run.state, run.evaluator).warnings:
            run.reporter.warn(warning)
        run.verify_changed_champion()
        pull_request.write(run.state)
        run.close("stopped", f"amended; {how_to_go_on(run.state)}")
        score = "" if line.score is None else f", score {line.score:.10g}"
        checks = f", {line.passed} of {line.total} checks pass" if line.total else ""
        commit = run.state.history.champion.commit
        terminal.say(f"Amended: {line.summary}.")
        terminal.say(f"The champion is commit {commit[:12]}{score}{checks}; {how_to_go_on(run.state)}.")


def _loss(state: RunState, name: str) -> str | None:
    """What adopting this commit leaves behind."""
    champion, commit = state.history.champion.commit, baseline.resolve(state, name)
    gone = outcomes(state.paths, commit).gone
    if not (dropped := [win for win in outcomes(state.paths).held if win.verdict.round in gone]):
        return None
    rounds = some([win.name for win in dropped], 20)
    if state.paths.git.is_ancestor(champion, commit):
        return f"{one_line(name)} undoes {rounds}, which the reports no longer credit."
    return (
        f"Warning: adopting {one_line(name)} drops {counted(len(dropped), 'won round')}: {rounds}. `relay sync` merges "
        f"your branch into the champion instead, and afterwards `relay sync {champion[:12]}` brings these back."
    )
