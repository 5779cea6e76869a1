"""What a champion's samples say of its metric's noise, and gains as people read them."""

from math import ceil
from statistics import median

from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge.measure import statistics
from relay.supervisor.ratchet.record.lines import Comparison
from relay.supervisor.text import counted


def of(score: Score | None) -> float:
    """Zero for an exact metric, and for one whose noise is not known."""
    return statistics.noise(score.samples) if score and score.samples else 0.0


def most_pairs(judge: Judge, score: Score) -> int:
    """Those that `max_repeats` and `max_seconds` allow."""
    in_time = ceil(judge.max_seconds / (2 * score.seconds)) if score.seconds else judge.most_pairs
    return max(2, min(judge.most_pairs, in_time))


def smallest_gain(judge: Judge, score: Score) -> float:
    spread = of(score) if score.pair_noise is None else score.pair_noise
    return statistics.smallest_gain(spread, most_pairs(judge, score))


def percent(share: float) -> str:
    """To two digits, which is all that a few samples can vouch for."""
    return f"{float(f'{share * 100:.2g}'):g}%"


def with_unit(value: float, unit: str | None) -> str:
    return f"{value:.10g} {unit or ''}".rstrip()


def medians(found: Comparison) -> tuple[str, str]:
    """The challenger's, and the champion's."""
    new, old = (f"{median(side):.6g} {found.unit}".rstrip() for side in (found.challenger, found.champion))
    return new, old


def gain(found: Comparison) -> str:
    assert found.gain
    return in_words(statistics.Estimate(found.gain.share, found.gain.low, found.gain.high), len(found.champion))


def in_words(found: statistics.Estimate, pairs: int) -> str:
    size = f"{abs(found.gain):.1%} {'worse' if found.gain < 0 else 'better'}"
    # On a drifting machine the two sides' medians can point the other way.
    interval = f"95% interval of the gain {found.low:+.1%} to {found.high:+.1%}"
    return f"{size} pair by pair ({interval}, from {counted(pairs, 'pair')})"
