"""Reserving spend before a session starts, so that the caps hold for all live sessions together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from relay.supervisor.budget import brake
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.spend import Cost

_HEADROOM = 1.5
"""A share of the dollars is at least this many usual sessions, where that much is left."""


@dataclass
class Lease:
    """One session's number, and its claim on the caps until its line is written."""

    session: int
    expected: Cost
    budget_usd: float | None = None
    """For a CLI that reports dollars only when it ends, and keeps to a budget by itself."""
    spent: Cost = field(default_factory=Cost)

    @property
    def out_of_reach(self) -> Cost:
        """What no other session may spend."""
        return Cost(self.spent.tokens, max(self.spent.usd, self.budget_usd or 0))

    @property
    def reserved(self) -> Cost:
        """What no new session may count on."""
        taken = self.out_of_reach
        return Cost(max(taken.tokens, self.expected.tokens), max(taken.usd, self.expected.usd))


class Budget:
    """The live sessions' leases. They change under the record's lock, but `left_for` never waits for it."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._leases: dict[int, Lease] = {}
        self._publish()

    def has_room(self, *roles: str) -> bool:
        """Whether one session of each role fits beside those that are live. If not, it may once they have ended."""
        account = self._account
        with account.lock:
            spent = account.spent + self._reserved
            return not self._leases or not brake.brake(account.caps, spent, account.need(*roles))

    def reserve(self, role: str, *, takes_budget: bool = False, sharers: int = 1) -> Lease:
        """`sharers` counts this session and those that may start while it lives."""
        account = self._account
        with account.lock:
            lease = Lease(account.totals.numbers.next(self._leases), account.need(role))
            if takes_budget and account.usd_left is not None:
                free = account.usd_left - self._reserved.usd
                # A role whose cost is not known yet may be as dear as any other.
                usual = lease.expected.usd or max(account.need(other).usd for other in account.totals.roles)
                lease.budget_usd = round(max(free / sharers, min(free, _HEADROOM * usual)), 6)
            self._leases[lease.session] = lease
            self._publish()
        return lease

    def left_for(self, lease: Lease) -> Cost:
        """All that the session may spend, as things stand now. Its seconds count from now."""
        caps, (settled, live) = self._account.caps, self._published
        spent = sum((one.out_of_reach for one in live if one is not lease), settled)
        seconds = (caps.hours or inf) * 3600 - self._account.spent.seconds
        return Cost((caps.tokens or inf) - spent.tokens, (caps.usd or inf) - spent.usd, seconds)

    def settle(self, session: int, line: Mapping[str, Any]) -> None:
        """Write the session's line, which takes the place of its lease. After a crash it has none."""
        with self._account.lock:
            self._account.paths.log.append(line)
            self._account.log.catch_up()
            self.release(session)

    def release(self, session: int) -> None:
        with self._account.lock:
            self._leases.pop(session, None)
            self._publish()

    def _publish(self) -> None:
        """In one assignment, so that a reader with no lock counts each session once: by its line or by its lease."""
        self._published = self._account.spent, tuple(self._leases.values())

    @property
    def _reserved(self) -> Cost:
        return sum((lease.reserved for lease in self._leases.values()), Cost())
