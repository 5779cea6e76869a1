"""What `relay drop`, `relay accept` and `relay rework` share."""

import click

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.deliver import delivery, pull_request
from relay.supervisor.ratchet.judge import overruling
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.run import open_run
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import summary, views
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_go_on
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.store.inbox import NOTE_LIMIT, AcceptRequest, DropRequest
from relay.supervisor.text import plain


def started_run() -> RunState:
    paths = RunPaths.discover()
    if not paths.has_run or not (state := as_last_started(paths)).history.start:
        raise RelayError("No run has started here, so there are no rounds.", remedy="`relay run` starts one.")
    return state


def users_words(text: str, what: str) -> str:
    if not (text := plain(text).strip()):
        raise RelayError(f"The {what} is blank.", remedy="Builders and reviewers get it, so write it for them.")
    if len(text) > NOTE_LIMIT:
        raise RelayError(f"The {what} is longer than the limit of {NOTE_LIMIT} characters.", remedy="Shorten it.")
    return text


def overrule(state: RunState, request: DropRequest | AcceptRequest | None) -> Exit:
    """Leave the request for the live run, or else carry it out here, after any that an interruption left waiting.

    None stands for one that has been carried out already, but perhaps not delivered.
    """
    paths, unstamped = state.paths, {"at", "id"}
    waiting = [one.model_dump(exclude=unstamped) for one in state.history.to_overrule.values()]
    if request and request.model_dump(exclude=unstamped) not in waiting:
        if not waiting:  # Otherwise those may yet take out what stands in its way.
            _refuse_at_once(state, request)
        paths.engine.inbox.put(request)
    status = views.workflow(paths).status()
    if status.is_live:
        if request:
            click.echo(
                "The live run does it before it judges or starts another round. `relay status` shows the result."
            )
        return Exit.OK
    # This is no start, so the last one's flags stay on record.
    with Terminal() as terminal, open_run(paths, status.overrides, terminal) as run:
        run.recover()
        run.check()
        run.rounds.apply_requests()
        history, lines = run.state.history, []
        while waiting_request := next(iter(history.to_overrule.values()), None):
            lines.append(overruling.carry_out(run.state, run.evaluator, waiting_request, run.check))
            run.reporter.overruled(lines[-1])
            run.rounds.apply_requests()  # A second command may have taken this one for a live run.
        run.verify_changed_champion()
        delivered = delivery.deliver(paths, history, may_switch=False)
        pull_request.write(run.state)
        run.close("stopped", f"your verdict is recorded; {how_to_go_on(run.state)}")
        if lines and lines[-1].refusal:
            return Exit.FAILURE
        for sentence in summary.between_runs(run.state, delivered):
            terminal.say(sentence)
    return Exit.OK


def _refuse_at_once(state: RunState, request: DropRequest | AcceptRequest) -> None:
    try:
        overruling.change_for(state, request).commit()
    except overruling.CannotOverrule as error:
        raise RelayError(f"Nothing was changed. {error.problem}", error.code, remedy=error.remedy) from None
