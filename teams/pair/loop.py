"""`relay pair run`: a fresh session for each turn, until the task is approved. The log says what a session did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import get_args

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.harness.base import McpServer
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.recovery import open_tickets
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.text import counted, one_line, some
from relay.supervisor.workflow.driver import Driver
from relay.teams.backup import LARGE_BYTES
from relay.teams.driver import claim, dry_run, supervise
from relay.teams.pair import briefing, changes
from relay.teams.pair.arguments import PlanTask, parse
from relay.teams.pair.checks import CheckSettings
from relay.teams.pair.client import PairClient
from relay.teams.pair.events import PairEvent
from relay.teams.pair.machine import FRESH, Role, advance
from relay.teams.pair.store import PairStore
from relay.teams.settings import load_team_config

_TITLE_LENGTH = 72


class _TurnContext(CheckSettings):
    """How things stood when a session began. It comes back with the outcome, even after a crash."""

    after: int


def run(root: Path, wish: str | None, overrides: Overrides, *, accepts_checks: bool = False) -> Exit:
    """Start the task, or carry it on if it is the latest one. With no `wish`, carry on the latest."""
    store = PairStore(root)
    if not store.team.workflow().status().is_live:
        store.backup.put_back()
    client, config = PairClient(store), load_team_config(root, overrides)
    wanted = _wanted(client, wish)

    def play(task_id: str, given: CapFlags) -> Exit:
        with Terminal() as terminal:
            turns = _Turns(client, task_id)
            return supervise(store.team.workflow(task_id), store.backup, config, given, turns.play, terminal)

    with claim(store.team, config):
        if accepts_checks:
            client.checks.accept()
        client.checks.refuse_unaccepted()
        store.mend()
        history, given = store.history(), CapFlags(caps=dict(overrides.caps))
        if not wanted or not _is_new(wanted, history):
            return play(history[0].task_id, given)
        # The last task may have ended in a session whose spend is still to be recorded.
        is_unrecorded = history and open_tickets(store.team.workflow(history[0].task_id).paths)
        if is_unrecorded and (code := play(history[0].task_id, CapFlags())):
            return code
        return play(client.plan(wanted).task_id, given)


def preview(root: Path, wish: str | None, overrides: Overrides) -> str:
    """The next session that `run` would start."""
    store, config = PairStore(root), load_team_config(root, overrides)
    client, history = PairClient(store), store.history()
    if (wanted := _wanted(client, wish)) and _is_new(wanted, history):
        state = advance(FRESH, "plan", "new-task", wanted.title, 0)
        history = [
            PairEvent(kind="plan", task_id="new-task", title=wanted.title, content=wanted.description, state=state)
        ]
    upcoming = _spec(client, config, history) if history[-1].state.is_open else "no task is open"
    return dry_run(store.team.workflow(history[0].task_id), config, CapFlags(caps=dict(overrides.caps)), upcoming)


def _wanted(client: PairClient, wish: str | None) -> PlanTask | None:
    """It also refuses a broken prompt of the user's, before anything is written."""
    wanted = None if wish is None else _plan(client.hide(wish.strip()))
    for role in get_args(Role):
        briefing.role_prompt(client.store, role)
    if not wanted and not client.store.history():
        raise RelayError('There is no task to carry on. Give one: relay pair run "what to build".')
    return wanted


def _is_new(wanted: PlanTask, history: Sequence[PairEvent]) -> bool:
    """False for the latest task, unless it was cancelled. Another is refused while that one is open."""
    if history and wanted.description == history[0].content and history[-1].kind != "cancel":
        return False
    if history and history[-1].state.is_open:
        raise RelayError(
            f'Another task is open: "{one_line(history[0].title)}". '
            "Carry it on with `relay pair run`, or give it up with `relay pair cancel`."
        )
    return True


def _spec(client: PairClient, config: Config, history: Sequence[PairEvent]) -> SessionSpec:
    store, state, root = client.store, history[-1].state, client.store.root
    return SessionSpec(
        state.turn,
        briefing.render(store, state.turn, state, history, one_turn=True),
        root / (config.directory or ""),
        config.harness,
        access="read" if state.turn == "architect" else "write",
        writable=[root],  # For both roles: their tools write .relay/ and run the checks.
        carried=[root / one.path for one in config.carried],
        mcp=[McpServer("relay", [*RELAY_ARGV, "mcp", "--root", str(root), "--role", state.turn, "--one-turn"])],
        context=_TurnContext(after=state.updated_at, **client.checks.settings(config).model_dump()).model_dump(),
    )


def _plan(wish: str) -> PlanTask:
    if not wish:
        raise RelayError('The task is blank. Say what to build: relay pair run "what to build".')
    description = wish.encode(errors="replace").decode()
    return parse(PlanTask, {"title": one_line(description, _TITLE_LENGTH), "description": description})


class _Turns:
    def __init__(self, client: PairClient, task_id: str) -> None:
        self._client = client
        self._store = client.store
        self._has_saved = False
        self._task_id = task_id

    def play(self, driver: Driver) -> str:
        engine, say = driver.engine, driver.announcer.say
        say(f"Task {self._task_id} in {self._store.root}: {one_line(self._history()[0].title)}")
        lost = driver.recover()
        for outcome in lost:
            if stop := self._record(engine, outcome):
                raise stop
        if not lost and self._history()[-1].state.status == "completed":
            return "this task is approved already. To have it done again, give it in other words"
        self._finish_cut_off(engine)
        while (last := self._history()[-1]).state.is_open:
            if stop := _iteration_cap(engine.config, last):
                raise stop
            if stop := self._record(engine, self._take_turn(engine)):
                raise stop
        return _ending(last)

    def _history(self) -> list[PairEvent]:
        if history := self._store.history(self._task_id):
            return history
        raise RelayError(f"The task has gone from {self._store.log}. Restore the file, or start again.", Exit.FAULT)

    def _take_turn(self, engine: Engine) -> Outcome:
        history = self._history()
        state = history[-1].state
        if self._store.read().state.active_task_id != self._task_id:
            raise Stop("another program changed the active task. See `relay pair status`", Exit.FAULT)
        engine.admit(engine.config.harness, state.turn)
        if not self._has_saved:
            self._save_working_tree(engine)
        if state.turn == "engineer" and not changes.has_start(self._store, state):
            changes.note_start(self._store, state)
        self._client.measure_task()

        def is_cancelled() -> bool:
            """An Architect that cancels the task itself is left to end its turn."""
            if state.turn == "architect" and not engine.paths.inbox.has_stop:
                return False
            with suppress(RelayError):
                return self._store.is_cancelled(self._task_id)
            return False

        with self._store.backup.during_session(engine.runner.watcher.say):
            return engine.run(replace(_spec(self._client, engine.config, history), is_called_off=is_cancelled))

    def _save_working_tree(self, engine: Engine) -> None:
        self._has_saved, say = True, engine.runner.watcher.say
        try:
            saved = changes.working_tree(self._store).save(self._task_id[:8])
        except RelayError as error:
            say(f"Warning: your files could not be saved, so the Engineer's changes cannot be undone. {error}")
        else:
            say(f"Your files are saved as {saved.ref}, but for ignored ones and those over {LARGE_BYTES >> 20} MiB.")
            if saved.with_keys:
                rule = "A tracked file is saved with the variable's name in the key's place, and any other is left out"
                say(f"Relay saves no key, and found one in {some(saved.with_keys)}. {rule}.")
            say(f"To get them back, in a new folder: {saved.command}")

    def _record(self, engine: Engine, outcome: Outcome) -> Stop | None:
        """Write the session's line. Returns the fault that stops the run, if there is one."""
        ticket = outcome.ticket
        began = _TurnContext.model_validate(ticket.context)
        if not (fault := self._changed_checks(began)):
            self._finish_cut_off(engine)
        try:
            history = self._history()
        except RelayError as error:
            engine.record(outcome, worked=False, faults=[str(error)], stop=Stop(str(error), error.code))
            raise
        last = history[-1]
        made = [one for one in history if one.state.updated_at > began.after and one.role == ticket.role]
        made = [] if outcome.killed == "stop" else made  # That cancel was not the session's own.
        line = engine.record(
            outcome,
            worked=bool(made),
            reason=briefing.heading(made[-1]) if made else "",
            faults=[fault.reason] if fault else [],
            fields={"task": self._task_id},
            stop=fault or (_iteration_cap(engine.config, last) if last.state.is_open else Stop(_ending(last))),
            next_roles=[last.state.turn],
        )
        say = engine.runner.watcher.say
        if made:
            say(f"Session {line.session}: {line.ending}: {one_line(made[-1].content, 100)}")
            if made[-1].kind == "report":
                say(indent(changes.describe(made[-1]), "  "))
            for result in made[-1].checks:
                say(f"  The check `{result.name}` {'passed' if result.result == 'pass' else result.ending}.")
        else:
            say(f"Session {line.session}: the {ticket.role.title()} submitted nothing ({line.ending}).")
        for warning in line.warnings:
            say(f"Warning: {warning}")
        return fault

    def _finish_cut_off(self, engine: Engine) -> None:
        try:
            with suppress(Stop):  # A pause. The engine raises it again once the session's line is written.
                self._client.finish_cut_off(engine.runner)
        except RelayError as error:
            engine.runner.watcher.say(f"A call that outlasted its session is refused: {one_line(str(error))}")

    def _changed_checks(self, before: CheckSettings) -> Stop | None:
        """The server reads relay.json afresh, so an Engineer that edits it would be marking its own work."""
        if not self._client.checks.note_change(before):
            return None
        remedy = "Put them back, or accept them with `relay pair run --accept-checks`"
        return Stop(f"the checks in relay.json changed during a session. {remedy}", Exit.FAULT)


def _iteration_cap(config: Config, last: PairEvent) -> Stop | None:
    """The last report that the cap allows still gets its review."""
    cap = config.caps.rounds
    if cap is None or last.state.iteration <= cap:
        return None
    return Stop(f"the iteration cap is reached: {counted(cap, 'report')} and no approval. Raise --max-iterations")


def _ending(last: PairEvent) -> str:
    if last.kind == "cancel":
        return f"the task was cancelled ({one_line(last.content) or 'no reason given'})"
    return f"the Architect approved the task after {counted(last.state.iteration - 1, 'report')}"
