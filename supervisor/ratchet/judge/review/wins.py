"""`judge.review`: a round that would win on a metric or on checks is first read by the reviewer."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Config
from relay.supervisor.gates.edited_tests import is_test, read_changes
from relay.supervisor.ratchet.judge.evidence import Decision
from relay.supervisor.ratchet.judge.judging import Judging, MeasuredRound, ReviewedRound
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.review import reviewer, signals
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line, plain, some

_BENCHMARK = re.compile(r"bench|(^|[/_.-])perf($|[/_.-])", re.IGNORECASE)
_MOST_SOURCES = 30
_SOURCE_LIMIT = 12_000
_SOURCES_LIMIT = 30_000
_MOST_RESULTS = 40


def review_win(judging: Judging, measured: MeasuredRound, decision: Decision) -> ReviewedRound:
    """The signals are looked for even when no reviewer is to hear of them."""
    merged, config, git = measured.merged, measured.evidence.config, judging.state.paths.git
    base, metric = merged.base.commit, mode_of(config).metric(config)
    found = signals.find(measured, reviewer.changed_lines(git, base, merged.submission.commit))
    evidence = replace(measured.evidence, signals=found)
    if not config.reviews_wins:
        return ReviewedRound(merged, evidence, decision)
    review = reviewer.ask(
        judging,
        merged,
        "win_reviewer.md",
        metric=metric,
        directory=config.directory,
        sources=benchmark_sources(git, base, config) if metric else {},
        facts=list(_facts(git, measured, decision)),
        signals=found,
    )
    if not review.done:
        why = review.gap.removesuffix(".") or "no reason was given"
        refusal = Decision(False, f"the reviewer refused it: {why}")
        gap = f"The reviewer refused round {merged.submission.round}: {why}."
        decision = replace(decision.overruled(refusal), gap=gap)
    return ReviewedRound(merged, replace(evidence, review=review), decision)


def _facts(git: Git, measured: MeasuredRound, decision: Decision) -> Iterator[str]:
    """Nothing of sealed checks or hidden constraints, since a refusal's reason goes on to a builder."""
    merged, evidence, judge = measured.merged, measured.evidence, measured.evidence.config.judge
    if decision.score:
        yield f"The champion is the project before the change, and {judge.better} is better. Now {decision.reason}."
    for row in evidence.results[:_MOST_RESULTS]:
        if row.before is not None and row.after is not None:
            yield f"{one_line(row.name, 80)} went from {row.before:.4g} to {row.after:.4g} {row.unit}".strip() + "."
    if walls := signals.wall_seconds(measured):
        yield f"The whole command, start-up included, took {walls[0]:.3g} s before and {walls[1]:.3g} s now."
    for before, now in zip(evidence.champion.checks, evidence.challenger.checks, strict=False):
        was, became = ("passes" if run.result == "pass" else "fails" for run in (before, now))
        mended = [name for name, result in now.tests.items() if (before.tests.get(name), result) == ("fail", "pass")]
        tests = f" These tests failed before and pass now: {some(mended, 20)}." if mended else ""
        yield f"The check `{one_line(now.name)}` {became} with the change, and {was} without it.{tests}"
    for command in judge.same:
        yield f"`{one_line(command)}` gives the same output as at the start of the run."
    commands = [check.command for check in evidence.config.checks]
    if doubts := read_changes(git, merged.base.commit, merged.submission.commit, commands).doubts:
        yield f"It touches tests or their scripts: {some(doubts, 20)}."


def benchmark_sources(git: Git, commit: str, config: Config) -> dict[str, str]:
    """The files that are likely to be the benchmark, the likeliest first. Data and what does not fit have no text."""
    words = re.findall(r"[\w./-]+", config.judge.command or "")
    words += [word.replace(".", "/") + ".py" for word in words]  # As in `python -m benchmarks.parse`.
    named = {posixpath.normpath(posixpath.join(config.directory or "", word)) for word in words}

    def reasons(path: str) -> tuple[bool, bool, bool]:
        is_protected = not is_test(path) and any(matches(path, pattern) for pattern in config.protect)
        return path in named, is_protected, bool(_BENCHMARK.search(path))

    entries = (entry.split(maxsplit=4) for entry in git.paths("ls-tree", "-rlz", commit))
    blobs = {path: (blob, int(size)) for _, kind, blob, size, path in entries if kind == "blob" and any(reasons(path))}
    sources, room = {}, _SOURCES_LIMIT
    for path in sorted(blobs, key=lambda path: (reasons(path), -blobs[path][1]), reverse=True)[:_MOST_SOURCES]:
        blob, size = blobs[path]
        content = git.raw("cat-file", "blob", blob) if size <= min(room, _SOURCE_LIMIT) else b""
        text = "" if b"\0" in content else plain(content.decode(errors="replace")).strip("\n")
        sources[one_line(path)], room = text, room - len(text)
    return sources
