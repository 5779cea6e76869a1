"""`relay pr`."""

import shlex
import sys
from collections.abc import Sequence

import click

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.deliver import feedback, publishing, splitting
from relay.supervisor.ratchet.deliver.forge import Remote
from relay.supervisor.ratchet.deliver.publishing import Proposal
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.run import open_run
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_go_on, how_to_resume
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.text import one_line, plain


@click.command("pr")
@click.option("--split", is_flag=True, help="Open one for each task or round, stacked where one needs another.")
@click.option("--feedback", "wants_feedback", is_flag=True, help="Turn unresolved review comments into rework.")
@click.option("--dry-run", is_flag=True, help="Print what it would do, and change nothing.")
def command(split: bool, wants_feedback: bool, dry_run: bool) -> Exit:
    """Push the champion's branch, and open or update a pull request from gauntlet/pull-request.md with `gh`."""
    if split and wants_feedback:
        raise RelayError("--feedback reads every pull request of the run.", remedy="Leave out --split.")
    state = RunState.read(RunPaths.discover())
    remote = publishing.remote_for(state)
    if wants_feedback:
        _take_feedback(state, remote, dry_run)
    elif split and dry_run:
        _preview_split(state, remote)
    elif split:
        return _split(state, remote)
    else:
        proposal = publishing.whole(state)
        _forewarn(state, proposal.commit, [proposal], asks=not dry_run)
        if dry_run:
            _preview(remote, proposal)
        else:
            publishing.publish(state, remote, [proposal], _say)
    return Exit.OK


def _say(text: str) -> None:
    click.echo(plain(text))


def _forewarn(state: RunState, tip: str, proposals: Sequence[Proposal], *, asks: bool) -> None:
    for warning in publishing.warnings(state, proposals):
        _say(f"Warning: {warning}.")
    if commits := publishing.going_along(state, tip):
        _say(commits)
        if asks and sys.stdin.isatty() and not click.confirm("Push them too?"):
            raise RelayError("Nothing was pushed.", Exit.FAILURE, remedy="Run this again when those may go.")


def _preview(remote: Remote, one: Proposal) -> None:
    push = shlex.join(["git", "push", remote.name, f"{one.commit[:12]}:refs/heads/{one.branch}"])
    into = f" into {one.base}" if one.base else ""
    _say(f"It would run `{push}` in a clone, and open or update this pull request{into}:\n")
    _say(f"# {one.description.title}\n\n{one.description.body}")


def _preview_split(state: RunState, remote: Remote) -> None:
    found = splitting.preview(state)
    _forewarn(state, found.base, [], asks=False)
    for part in found.parts:
        base = publishing.part_branch(state, part.needs[-1].round) if part.needs else publishing.starting_branch(state)
        branch = publishing.part_branch(state, part.round)
        _say(f"It would push {part.wins[0].name} to {remote.name} as {branch}, on top of {base or 'the base'}.")
    _say("\n".join([*found.left_out, "No gate has run. A part that fails one is stacked on more of the others."]))


def _split(state: RunState, remote: Remote) -> Exit:
    paths = state.paths
    # This is no start, so the last one's flags stay on record.
    with Terminal() as terminal, open_run(paths, workflow(paths).status().overrides, terminal) as run:
        run.recover()
        run.check()
        state, found = run.state, splitting.split(run.state, run.evaluator, terminal.say)
        run.close("stopped", f"the champion was split for review; {how_to_go_on(state)}")
    proposals = publishing.of_parts(state, found.parts)
    for sentence in found.left_out or ([] if proposals else ["No round adds anything to the base."]):
        _say(sentence)
    if proposals:
        _forewarn(state, found.base, proposals, asks=True)
        publishing.publish(state, remote, proposals, _say)
    publishing.withdraw(state, remote, proposals, _say)
    return Exit.FAILURE if found.left_out else Exit.OK


def _take_feedback(state: RunState, remote: Remote, dry_run: bool) -> None:
    paths, requests = state.paths, feedback.collect(state, remote, _say)
    for request in requests:
        if not dry_run:
            paths.engine.inbox.put(request)
        _say(f"Round {request.round} {'would be' if dry_run else 'is to be'} reworked. {one_line(request.text, 300)}")
    if not requests:
        _say("There is no new unresolved comment by anyone with write access.")
    elif not dry_run:
        then = "the live run takes it up" if workflow(paths).status().is_live else how_to_resume(as_last_started(paths))
        again = "relay pr --split" if splitting.noted(state, splitting.PUSHED) else "relay pr"
        _say(f"The next builders do that, and {then}. Afterwards `{again}` pushes the answer.")
