"""The merge queue at work: how the slots wait for one another, and what each hands to the one behind it."""

import threading
from collections.abc import Callable
from typing import TypeVar

from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.process.runner import TICK_SECONDS, Runner
from relay.supervisor.process.sharing import Unwanted
from relay.supervisor.ratchet.judge.queue import MergeQueue
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict

T = TypeVar("T")


class LiveQueue:
    """Its lock guards the queue and all that the rounds in it hand on. Nothing slow happens under it."""

    def __init__(self, history: History, slots: int) -> None:
        self.changed = threading.Condition()
        self.now = MergeQueue("", widest=slots, window=slots)
        self._history = history
        self._rounds: dict[int, QueuedRound] = {}

    def join(self, number: int, runner: Runner) -> "QueuedRound":
        """`runner` is that of the slot which judges it."""
        with self.changed:
            champion = self.follow_champion()
            self.now = self.now.joined(number)
            ahead = self._rounds.get(self.now.places[number].ahead or 0)
            runner.share.is_unwanted = False
            self._rounds[number] = QueuedRound(self, number, runner, champion, ahead)
            return self._rounds[number]

    def follow_champion(self) -> Champion:
        """The ledger says who that is, whether a verdict made it or the user."""
        with self.changed:
            champion = self._history.champion
            if champion.commit != self.now.champion:
                winner = self._rounds.get(champion.round)
                if winner and winner.merged and winner.merged.commit == champion.commit:
                    self.become(self.now.promoted(champion.round, champion.commit))
                else:
                    self.become(self.now.restarted(champion.commit))
            return champion

    def become(self, queue: MergeQueue) -> None:
        """The caller holds the lock. The commands of rounds that have lost their places are ended."""
        self.now = queue
        for number in self._rounds.keys() - queue.places.keys():
            self._rounds.pop(number).withdraw()
        self.changed.notify_all()


class QueuedRound:
    """One round's stay in the queue, on one base. Once it has lost its place, its waits raise Unwanted."""

    def __init__(
        self, queue: LiveQueue, number: int, runner: Runner, champion: Champion, ahead: "QueuedRound | None"
    ) -> None:
        self.number = number
        self.merged: Submission | None = None
        self._queue, self._runner, self._champion, self._ahead = queue, runner, champion, ahead
        self._gated: Measurement | None = None
        self._measured: Measurement | None = None
        self._has_place = True

    def base(self) -> Champion:
        """The champion, or the round ahead as soon as that is merged."""
        if not (ahead := self._ahead):
            return self._champion
        merged = self._wait_for(lambda: ahead.merged)
        return Champion(merged.round, merged.commit, merged.tree, None, None, None)

    def ahead(self) -> list[Submission]:
        """The rounds in its base that are not promoted yet, oldest first. Call it after `base`."""
        with self._queue.changed:
            one, found = self._ahead, []
            while one and one._has_place and one.merged:
                found.append(one.merged)
                one = one._ahead
            return found[::-1]

    def base_after_gates(self) -> Measurement | None:
        """Waits until the round ahead has passed them. None if it joined on top of a champion."""
        ahead = self._ahead
        return None if ahead is None else self._wait_for(lambda: ahead._gated)

    def base_after_measuring(self) -> Measurement | None:
        ahead = self._ahead
        return None if ahead is None else self._wait_for(lambda: ahead._measured)

    def is_merged_as(self, submission: Submission) -> None:
        with self._queue.changed:
            self.merged = submission
            self._queue.changed.notify_all()

    def has_passed_gates(self, measurement: Measurement) -> None:
        with self._queue.changed:
            self._gated = measurement
            self._queue.changed.notify_all()

    def has_passed_measuring(self, measurement: Measurement) -> None:
        with self._queue.changed:
            self._measured = measurement
            self._queue.changed.notify_all()

    def step_aside(self) -> None:
        """It is losing, or will be long about it, so nobody should wait for it."""
        with self._queue.changed:
            self.require_place()
            self._queue.become(self._queue.now.stepped_aside(self.number))

    def leave_if_stale(self, *, is_proven: bool) -> None:
        """For a round that has not lost. Any more work on a base that was overtaken would be wasted."""
        with self._queue.changed:
            self.require_place()
            if self._queue.now.is_stale(self.number):
                self._queue.become(self._queue.now.left(self.number, is_proven=is_proven))
                raise Unwanted

    def wait_for_turn(self, verdict: Verdict) -> None:
        """Until this verdict counts."""
        queue, number = self._queue, self.number
        if verdict.promoted:
            self._wait_for(lambda: queue.now.may_be_promoted(number) or queue.now.is_stale(number) or None)
            self.leave_if_stale(is_proven=True)
        else:
            self.step_aside()
            self._wait_for(lambda: queue.now.is_due(number) or None)

    def require_place(self) -> None:
        self._queue.follow_champion()
        if not self._has_place:
            raise Unwanted

    def leave(self, verdict: Verdict | None = None) -> None:
        """With the verdict that is now in the record, if there is one."""
        with self._queue.changed:
            self._queue.follow_champion()
            if self._has_place:
                now, has_lost = self._queue.now, verdict and not verdict.conflicts
                self._queue.become(now.lost(self.number) if has_lost else now.left(self.number))
            self._runner.share.is_unwanted = False
            self._ahead = None  # Otherwise the last round of a long line would keep all the others in memory.

    def withdraw(self) -> None:
        self._has_place, self._runner.share.is_unwanted = False, True

    def _wait_for(self, look: Callable[[], T | None]) -> T:
        with self._queue.changed:
            while True:
                self.require_place()
                if (found := look()) is not None:
                    return found
                self._runner.interrupts.raise_if_paused()
                self._queue.changed.wait(TICK_SECONDS)
