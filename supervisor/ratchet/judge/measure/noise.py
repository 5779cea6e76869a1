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
    in_time = ceil(judge.max_seconds / (2 * score.seconds)) if score.seconds else judge.max_repeats
    return max(2, min(judge.max_repeats, in_time))


def smallest_gain(judge: Judge, score: Score) -> float:
    return statistics.smallest_gain(of(score), most_pairs(judge, score))


def percent(share: float) -> str:
    """To two digits, which is all that a few samples can vouch for."""
    return f"{float(f'{share * 100:.2g}'):g}%"


def medians(found: Comparison) -> tuple[str, str]:
    """The challenger's, and the champion's."""
    new, old = (f"{median(side):.6g} {found.unit}".rstrip() for side in (found.challenger, found.champion))
    return new, old


def gain(found: Comparison) -> str:
    assert found.gain
    share, low, high = found.gain.share, found.gain.low, found.gain.high
    size, pairs = f"{abs(share):.1%} {'worse' if share < 0 else 'better'}", counted(len(found.champion), "pair")
    # On a drifting machine the two sides' medians can point the other way.
    return f"{size} pair by pair (95% interval of the gain {low:+.1%} to {high:+.1%}, from {pairs})"
