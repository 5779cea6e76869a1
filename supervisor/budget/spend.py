"""Spend arithmetic. Unknown spend is never zero."""

from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.models import Prices
from relay.supervisor.harness.base import Tokens
from relay.supervisor.store.numbering import Numbering

# For a dollar cap before any session has shown a price. They are on the dear side, so the cap errs towards stopping.
_ASSUMED_PRICES = Prices(input=5.0, output=25.0, cache_read=0.5, cache_write=6.25)
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Cost:
    tokens: float = 0
    usd: float = 0
    seconds: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, self.usd + other.usd, self.seconds + other.seconds)


@dataclass(frozen=True)
class Spend:
    """The whole run's, finished sessions only."""

    tokens: int = 0
    usd: float | None = None
    usd_basis: Literal["reported", "computed", "estimated"] = "reported"
    """The weakest basis of any part of `usd`."""
    hours: float = 0
    estimated_sessions: int = 0


def price(tokens: Tokens, prices: Prices) -> float:
    cache_read = prices.input if prices.cache_read is None else prices.cache_read
    cache_write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = tokens.input * prices.input + tokens.output * prices.output
    return (fresh + tokens.cache_read * cache_read + tokens.cache_write * cache_write) / 1e6


class Median:
    def __init__(self) -> None:
        self._sorted: list[float] = []

    def add(self, value: float) -> None:
        insort(self._sorted, value)

    def __len__(self) -> int:
        return len(self._sorted)

    def value(self, extra: float | None = None) -> float:
        """With `extra`, what it would be once that is added."""
        outer = max(0, len(self._sorted) - 3) // 2
        middle = self._sorted[outer : len(self._sorted) - outer]
        values = middle if extra is None else [*middle, extra]
        return median(values) if values else 0


@dataclass
class RoleTotals:
    """Medians are over the sessions that did work."""

    tokens: Median = field(default_factory=Median)
    usd: Median = field(default_factory=Median)
    seconds: Median = field(default_factory=Median)
    finished_seconds: Median = field(default_factory=Median)
    missed_deadline: float | None = None
    """The deadline that ended its latest session."""


class Totals:
    """What relay.jsonl adds up to."""

    def __init__(self, prices: Prices | None = None) -> None:
        self.numbers = Numbering()
        self.tokens = 0
        self.run_seconds = 0.0
        self.roles: defaultdict[str, RoleTotals] = defaultdict(RoleTotals)
        self.unpriced = Tokens()
        self._prices = prices
        self._usd = 0.0
        self._priced_tokens = 0
        self._bases: set[str] = set()
        self._estimated_sessions = 0

    def add(self, line: SessionLine) -> None:
        if not self.numbers.can_add(line.session):
            raise ValueError(f"is out of order: session {line.session} follows session {self.numbers.highest}")
        self.numbers.add(line.session)
        self.tokens += line.tokens.total
        self.run_seconds = max(self.run_seconds, line.run_ms / 1000)
        self._estimated_sessions += line.spend_basis == "estimated"
        if line.cost_usd is None:
            self.unpriced += line.tokens.buckets
        else:
            self._usd += line.cost_usd
            self._priced_tokens += line.tokens.total
            if line.cost_usd or line.tokens.total:
                self._bases.add(line.cost_basis or "reported")
        role = self.roles[line.role]
        if line.killed == "deadline":
            role.missed_deadline = line.deadline_ms / 1000
        elif line.worked:
            role.missed_deadline = None
        if line.worked:
            role.tokens.add(line.tokens.total)
            role.seconds.add(line.wall_ms / 1000)
            if line.cost_usd is not None:
                role.usd.add(line.cost_usd)
            if line.killed in (None, "grace"):
                role.finished_seconds.add(line.wall_ms / 1000)

    @property
    def sessions(self) -> int:
        return len(self.numbers)

    @property
    def knows_prices(self) -> bool:
        return bool(self._prices or self._bases)

    @property
    def usd(self) -> float:
        return round(self._usd + self.estimate_usd(self.unpriced), 10)

    def estimate_usd(self, tokens: Tokens) -> float:
        if not self._prices and self._priced_tokens:
            return tokens.total * self._usd / self._priced_tokens
        return price(tokens, self._prices or _ASSUMED_PRICES)

    def estimate_tokens(self, role: str, seconds: float, prompt_bytes: int) -> Tokens:
        """For a session that revealed nothing: the role's usual pace, and at least its prompt."""
        usual = self.typical(role)
        paced = usual.tokens * seconds / usual.seconds if usual.seconds else 0
        # A usual session of a second or two has no pace worth scaling up.
        paced = paced if usual.seconds >= 60 else min(paced, usual.tokens)
        return Tokens(input=max(round(paced), prompt_bytes // _BYTES_PER_TOKEN, 1))

    def typical(self, role: str, extra: Cost | None = None) -> Cost:
        """The role's median session, counting `extra` as one more."""
        medians = self.roles[role]
        tokens = medians.tokens.value(extra.tokens if extra else None)
        usd = medians.usd.value(extra.usd if extra else None) or self.estimate_usd(Tokens(input=round(tokens)))
        return Cost(tokens, usd, medians.seconds.value(extra.seconds if extra else None))

    def view(self, seconds: float, has_dollar_cap: bool) -> Spend:
        usd = self.usd if self.knows_prices or has_dollar_cap else None
        hours, estimated = seconds / 3600, self._estimated_sessions
        if self.unpriced.total:
            return Spend(self.tokens, usd, "estimated", hours, estimated)
        return Spend(self.tokens, usd, "computed" if "computed" in self._bases else "reported", hours, estimated)
