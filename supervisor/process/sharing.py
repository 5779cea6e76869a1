"""How the commands of rounds that are judged side by side share one machine.

A command starts once the cores can carry what it used before, so its timeout never counts the wait. Commands that
mostly sleep all run at once. A slot can also have the judging to itself, or the whole run.
"""

import os
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil

from relay.supervisor.process.interrupts import Interrupts

USE_THE_SLOT = "To spare that, derive ports and shared files from RELAY_SLOT"
_HELD = re.compile(
    r"address (is )?already in use|EADDRINUSE|port (\d+ )?is (already )?(in use|allocated|used)|is already used"
    r"|database is locked|resource (temporarily unavailable|busy)|text file busy|(could not|unable to|failed to) "
    r"(get|acquire|obtain) (the |a )?lock",
    re.IGNORECASE,
)
_SPARE_CORES = 0.5
"""So that commands which hardly use a core can run beside those that fill all."""
_FULL_MEMORY_PERCENT = 90
_PAIRS_TO_TRUST = 2
_HANDOVER_SECONDS = 0.2
"""After a slot has been alone, the next that needs to may follow it before the others start again."""
_LOOK_SECONDS = 0.25


class Unwanted(Exception):
    """Nobody needs the result of this slot's work any more."""


@dataclass(eq=False)
class CommandRun:
    """One command, from its start to its end."""

    label: str
    command: str
    cores: float
    """As many as it is expected to keep busy."""
    neighbours: set["CommandRun"] = field(default_factory=set)
    """The commands of other slots that ran at the same time."""
    had_builders: bool = False
    has_passed: bool = False
    has_collided: bool = False
    """Its output says that something was taken, and it had neighbours. That run says nothing about its commit."""

    def pair(self, other: "CommandRun") -> frozenset[str]:
        return frozenset((self.label, other.label))


@dataclass(frozen=True)
class SharedFailure:
    """A command failed while other slots were at work."""

    command: str
    may_be_judging: bool
    """Another round's command may be to blame."""
    had_builders: bool
    timed_out: bool
    names_a_holder: bool
    """Its output says that a port or a file was taken."""


class SharedMachine:
    """One for a run. Its lock guards it and all its shares."""

    def __init__(self, cores: int | None = None) -> None:
        self.changed = threading.Condition()
        self.cores = cores or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())
        self.running: set[CommandRun] = set()
        self.in_line: deque[CommandRun] = deque()
        self.alone: deque[MachineShare] = deque()
        """Those that want the judging to themselves. The first has it once nothing is running."""
        self.handed_over = 0.0
        self.builders = 0
        self.waiting_for_builders = 0
        self.used: dict[str, float] = {}
        """In cores: the most for each command, and the last for each label."""
        self.passed_in_pairs: Counter[frozenset[str]] = Counter()
        """How often two commands with these labels both passed at the same time."""
        self.loners: set[str] = set()
        """The commands that were found to need the judging to themselves."""

    def count_builders(self, count: int) -> None:
        with self.changed:
            self.builders = count
            for run in self.running:
                run.had_builders = run.had_builders or count > 0
            self.changed.notify_all()

    def has_room_for(self, run: CommandRun) -> bool:
        if not self.running:
            return True
        fits = sum(one.cores for one in self.running) + run.cores <= (self.cores or 1) + _SPARE_CORES
        return fits and psutil.virtual_memory().percent < _FULL_MEMORY_PERCENT


class MachineShare:
    """A slot's. Its waits raise Stop for a pause, and Unwanted."""

    def __init__(self, interrupts: Interrupts) -> None:
        self.machine = SharedMachine()
        """Those that judge for one run are all given the same."""
        self.is_unwanted = False
        self.failures: list[SharedFailure] = []
        """Whoever wants to know of them clears the list first."""
        self._interrupts = interrupts

    @contextmanager
    def turn(self, label: str, command: str) -> Iterator[CommandRun]:
        """Wait until this command may run. Tell `ended` how it went."""
        machine = self.machine
        run = CommandRun(label, command, machine.used.get(command, machine.used.get(label, 1.0)))
        with machine.changed:
            machine.in_line.append(run)
            asked = time.monotonic()
            try:
                self._wait_for(lambda: self._may_start(run, asked))
            finally:
                machine.in_line.remove(run)
                machine.changed.notify_all()
            run.had_builders, run.neighbours = machine.builders > 0, set(machine.running)
            for other in machine.running:
                other.neighbours.add(run)
            machine.running.add(run)
        try:
            yield run
        finally:
            with machine.changed:
                machine.running.remove(run)
                run.neighbours.clear()
                machine.changed.notify_all()

    def ended(self, run: CommandRun, cpu: float, seconds: float, failure: str | None, *, timed_out: bool) -> None:
        """`failure` is the output of a command that did not pass."""
        machine, names_a_holder = self.machine, bool(failure and _HELD.search(failure))
        with machine.changed:
            if failure is None or timed_out or seconds >= 1:  # One that failed at once says nothing of its needs.
                machine.used[run.label] = used = cpu / max(seconds, 1)
                machine.used[run.command] = max(used, machine.used.get(run.command, 0))
            run.has_passed = failure is None
            if run.has_passed:
                machine.passed_in_pairs.update({run.pair(other) for other in run.neighbours if other.has_passed})
            elif run.neighbours and names_a_holder:
                run.has_collided = True
                machine.loners.add(run.command)
            elif run.neighbours or run.had_builders:
                pairs = [machine.passed_in_pairs[run.pair(other)] for other in run.neighbours]
                may_be_judging = any(timed_out or count < _PAIRS_TO_TRUST for count in pairs)
                self.failures.append(
                    SharedFailure(run.command, may_be_judging, run.had_builders, timed_out, names_a_holder)
                )

    @contextmanager
    def alone(self) -> Iterator[None]:
        """No command of another round runs meanwhile."""
        machine = self.machine
        if self in machine.alone:
            yield
            return
        try:
            with machine.changed:
                machine.alone.append(self)
                self._wait_for(lambda: machine.alone[0] is self and not machine.running)
            yield
        finally:
            with machine.changed:
                machine.alone.remove(self)
                machine.handed_over = time.monotonic()
                machine.changed.notify_all()

    @contextmanager
    def without_builders(self) -> Iterator[None]:
        """Those at work finish, and the scheduler starts no more."""
        machine = self.machine
        try:
            with machine.changed:
                machine.waiting_for_builders += 1
                self._wait_for(lambda: not machine.builders)
            yield
        finally:
            with machine.changed:
                machine.waiting_for_builders -= 1

    def _may_start(self, run: CommandRun, asked: float) -> bool:
        machine = self.machine
        if machine.alone:
            return machine.alone[0] is self
        if asked < machine.handed_over > time.monotonic() - _HANDOVER_SECONDS or machine.in_line[0] is not run:
            return False
        if any(one.command in machine.loners for one in (run, *machine.running)):
            return not machine.running
        run.cores = machine.used.get(run.command, machine.used.get(run.label, run.cores))
        return machine.has_room_for(run)

    def _wait_for(self, is_ready: Callable[[], bool]) -> None:
        while not self.is_unwanted:
            if is_ready():
                return
            self._interrupts.raise_if_paused()
            self.machine.changed.wait(_LOOK_SECONDS)
        raise Unwanted
