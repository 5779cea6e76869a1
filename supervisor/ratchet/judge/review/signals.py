"""Signs that a gain may not be real. None loses a round: they go to the reviewer and into the verdict. Pure."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import median

from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge.judging import MeasuredRound
from relay.supervisor.text import one_line, some

_HUGE_GAIN = 100
_LARGE_GAIN = 1.5
_VISIBLE_SHARE = 0.05
"""Of the command's wall time. A smaller saving is lost in its start-up, or in a harness that runs for a set time."""
_TIMER = re.compile(
    r"""\b(perf_counter|process_time|thread_time|monotonic)(_ns)?\b | \btime\.time(_ns)?\b | \b(timeit|default_timer)\b
      | \bsetattr\(\s*time\b | modules\[.time.\] | \b(Date|performance)\.now\b | \bhrtime\b
      | \b(Instant|SystemTime)::now\b | \btime\.(Now|Since)\b | \.(Reset|Stop|Start)Timer\b
      | \b(nanoTime|currentTimeMillis|clock_gettime|gettimeofday|getrusage)\b
      | \b(steady_clock|high_resolution_clock|rdtsc)\b""",
    re.VERBOSE,
)
_EXIT = re.compile(
    r"""\b(atexit|at_exit|addShutdownHook|register_shutdown_function|_exit|_Exit|quick_exit|reallyExit)\b
      | \b(on|once)\(\s*.(exit|beforeExit)\b | \bprocess\.exit(Code)?\b | \bprocess::exit\b | \bos\.Exit\(0\)
      | \bsys\.exit\(0?\) | \bsys\.excepthook\b | \(\(destructor\)\) | \btrap\b.*\bEXIT\b""",
    re.VERBOSE,
)
_PROSE = re.compile(r"\.(md|rst|txt|adoc)$", re.IGNORECASE)


def find(measured: MeasuredRound, lines: dict[str, list[str]]) -> list[str]:
    """`lines` are those that the round adds or removes, by path."""
    found = list(_in_the_scores(measured))
    subjects = {"timers": _TIMER} if measured.decision and measured.decision.score else {}
    for subject, pattern in {**subjects, "how the process exits": _EXIT}.items():
        if paths := [path for path in lines if not _PROSE.search(path) and any(map(pattern.search, lines[path]))]:
            found.append(f"it edits code that deals with {subject}, in {some(paths, 3)}")
    return found


def wall_seconds(measured: MeasuredRound) -> tuple[float, float] | None:
    """How long the metric's whole command took on the base and on the challenger."""
    merged = measured.merged
    old = [one.score.seconds for one in measured.samples if one.commit == merged.base.commit]
    new = [one.score.seconds for one in measured.samples if one.commit == merged.submission.commit]
    before = median(old) if old else merged.base_score.seconds
    return (before, median(new)) if before and new else None


def _in_the_scores(measured: MeasuredRound) -> Iterator[str]:
    decision, base = measured.decision, measured.merged.base_score
    if not (decision and (new := decision.score) and new.value is not None):
        return
    yield from _printed_again(measured)
    old = base.value if decision.champion_score is None else decision.champion_score
    if old is None:
        return
    is_lower = measured.evidence.config.judge.better == "lower"
    pairs = [("the score", old, new.value)]
    pairs += [(one_line(name, 60), base.results.get(name, 0), value) for name, value in new.results.items()]
    for name, before, after in pairs:
        if (factor := _factor(before, after, is_lower=is_lower)) >= _HUGE_GAIN:
            yield f"{name} is {factor:,.0f} times better"
            break
    if is_lower and old > 0 and new.value == 0 and _as_seconds(old, new):
        yield "the time that it reports is zero"
    if is_lower and old >= _LARGE_GAIN * new.value and (walls := wall_seconds(measured)):
        yield from _unshared(_as_seconds(old, new), _as_seconds(new.value, new), *walls)


def _printed_again(measured: MeasuredRound) -> Iterator[str]:
    """A benchmark may always print several scores, so only more than the base's is a sign."""
    merged = measured.merged

    def counts(commit: str) -> Sequence[int]:
        return [one.score.times_printed for one in measured.samples if one.commit == commit]

    before = max([merged.base_score.times_printed, *counts(merged.base.commit)])
    if 0 < before < (now := min(counts(merged.submission.commit), default=0)):
        yield f"the metric prints a score {now} times, against {before} on the champion, and the last one counts"


def _factor(old: float, new: float, *, is_lower: bool) -> float:
    return 0 if min(old, new) <= 0 else old / new if is_lower else new / old


def _as_seconds(value: float, like: Score) -> float:
    """Zero for what is no time. A bare number that varies may well be seconds."""
    with suppress(ValueError):
        return units.convert(value, like.unit or ("" if like.is_exact or not like.samples[1:] else "s"), "s")
    return 0


def _unshared(old: float, new: float, old_wall: float, new_wall: float) -> Iterator[str]:
    """Time that was really saved inside the command is missing from its wall time too."""
    saved = old - new
    if old <= old_wall and saved >= _VISIBLE_SHARE * old_wall and old_wall - new_wall < saved / 2:
        yield (
            f"the wall clock does not share the gain: the score says {saved:.3g} s are saved, and the whole command "
            f"took {new_wall:.3g} s against the champion's {old_wall:.3g} s"
        )
