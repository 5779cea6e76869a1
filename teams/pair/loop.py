"""`relay pair run`: a fresh session for each turn, until the task is approved. The log says what a session did."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import get_args

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.harness.base import McpServer
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.recovery import open_tickets
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.text import counted, one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.driver import Team, load_team_config, supervise
from relay.teams.pair import briefing
from relay.teams.pair.arguments import PlanTask, parse
from relay.teams.pair.client import PairClient
from relay.teams.pair.events import Event
from relay.teams.pair.machine import Role
from relay.teams.pair.store import PairStore

_TITLE_LENGTH = 72


def run(root: Path, wish: str | None, overrides: Overrides) -> Exit:
    """Start the task, or carry it on if it is the latest one. With no `wish`, carry on the latest."""
    store, config = PairStore(root), load_team_config(root, overrides)
    client, pair = PairClient(store), Team("pair", root, store.path)
    wanted = None if wish is None else _plan(client.hide(wish.strip()))
    for role in get_args(Role):
        briefing.standing_prompt(store, role)
    if not wanted and not store.history():
        raise RelayError('There is no task to carry on. Give one: relay pair run "what to build".')

    def play(task_id: str) -> Exit:
        with Terminal() as terminal:
            return supervise(pair.workflow(task_id), config, _Turns(client, config, task_id).play, terminal)

    with pair.claim(config):
        store.mend()
        if history := store.history():
            first, last = history[0], history[-1]
            is_unrecorded = bool(open_tickets(pair.workflow(first.task_id).paths))
            is_same = not wanted or wanted.description == first.content
            if is_same and (not wanted or last.kind != "cancel"):
                return play(first.task_id)
            if last.state.is_open:
                raise RelayError(
                    f'Another task is open: "{one_line(first.title)}". '
                    "Carry it on with `relay pair run`, or give it up with `relay pair cancel`."
                )
            if is_unrecorded and (code := play(first.task_id)):
                return code
        assert wanted
        return play(client.plan(wanted).task_id)


def _plan(wish: str) -> PlanTask:
    if not wish:
        raise RelayError('The task is blank. Say what to build: relay pair run "what to build".')
    description = wish.encode(errors="replace").decode()
    return parse(PlanTask, {"title": one_line(description, _TITLE_LENGTH), "description": description})


def _fingerprint(config: Config | None) -> str:
    """Of the checks' commands, which may hold a secret."""
    return hashlib.sha256(repr([check.command for check in config.checks] if config else []).encode()).hexdigest()


class _Turns:
    def __init__(self, client: PairClient, config: Config, task_id: str) -> None:
        self._client = client
        self._store = client.store
        self._config = config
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
            if stop := self._iteration_cap(last):
                raise stop
            if stop := self._record(engine, engine.run(self._spec(last))):
                raise stop
        return self._ending(last)

    def _history(self) -> list[Event]:
        if history := self._store.history(self._task_id):
            return history
        raise RelayError(f"The task has gone from {self._store.log}. Restore the file, or start again.", Exit.FAULT)

    def _spec(self, last: Event) -> SessionSpec:
        role, root = last.state.turn, self._store.root
        if self._store.read().state.active_task_id != self._task_id:
            raise Stop("another program changed the active task. See `relay pair status`", Exit.FAULT)
        return SessionSpec(
            role,
            briefing.prompt(self._store, role, one_turn=True),
            root,
            self._config.harness,
            access="read" if role == "architect" else "write",
            mcp=[McpServer("relay", [*RELAY_ARGV, "mcp", "--root", str(root), "--role", role, "--one-turn"])],
            context={"after": last.state.updated_at, "checks": _fingerprint(self._config)},
        )

    def _record(self, engine: Engine, outcome: Outcome) -> Stop | None:
        """Write the session's line. Returns the fault that stops the run, if there is one."""
        ticket = outcome.ticket
        if not (fault := self._changed_checks(ticket.context["checks"])):
            self._finish_cut_off(engine)
        try:
            history = self._history()
        except RelayError as error:
            engine.record(outcome, worked=False, faults=[str(error)], stop=Stop(str(error), error.code))
            raise
        last = history[-1]
        made = [one for one in history if one.state.updated_at > ticket.context["after"] and one.role == ticket.role]
        line = engine.record(
            outcome,
            worked=bool(made),
            reason=briefing.heading(made[-1]) if made else "",
            faults=[fault.reason] if fault else [],
            fields={"task": self._task_id},
            stop=fault or (self._iteration_cap(last) if last.state.is_open else Stop(self._ending(last))),
            next_roles=[last.state.turn],
        )
        say = engine.runner.watcher.say
        if made:
            say(f"Session {line.session}: {line.ending}: {one_line(made[-1].content, 100)}")
            for result in made[-1].checks:
                say(f"  The check `{result.command}` {'passed' if result.passed else result.ending}.")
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

    def _iteration_cap(self, last: Event) -> Stop | None:
        """The last report that the cap allows still gets its review."""
        cap = self._config.caps.rounds
        if cap is None or last.state.iteration <= cap:
            return None
        return Stop(f"the iteration cap is reached: {counted(cap, 'report')} and no approval. Raise --max-iterations")

    def _changed_checks(self, before: str) -> Stop | None:
        """The server reads relay.json afresh, so an Engineer that edits it would be marking its own work."""
        with suppress(RelayError):
            if _fingerprint(self._client.checks.configured()) == before:
                return None
        return Stop("the checks in relay.json changed during a session. Review that change first", Exit.FAULT)

    def _ending(self, last: Event) -> str:
        if last.kind == "cancel":
            return f"the task was cancelled ({one_line(last.content) or 'no reason given'})"
        return f"the Architect approved the task after {counted(last.state.iteration - 1, 'report')}"
