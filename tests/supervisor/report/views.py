"""Made-up runs for the reports to draw."""

import random
from dataclasses import replace

from relay.supervisor.budget.spend import Spend
from relay.supervisor.config.models import Caps
from relay.supervisor.report.view import ChampionView, RoundView, RunView, SessionView, VoteView

HOSTILE = (
    '</title></p><script>document.title="owned"</script><img src=x onerror=alert(1)>"\' {{ 7*7 }} | [a](b) '
    "[bold red]x\x1b[2J\x1b]0;owned\x07\u202e\ud800\n# Heading\n" + "W" * 300
)


def make_rounds(count, mode="metric"):
    dice = random.Random(4)
    score, passed = 100.0, 12
    first = RoundView(0, "start", "2026-01-02T03:04:05.000Z", "0a" * 20, "The starting point", True)
    rounds = [replace(first, score=score if mode == "metric" else None, passed=passed, total=40)]
    for number in range(1, count + 1):
        wins = number % 3 == 1 and dice.random() < 30 / number
        tried = score * (dice.uniform(0.93, 0.98) if wins else dice.uniform(1, 1.2))
        passing = min(40, passed + 2) if wins else passed - dice.randrange(4)
        ballots = [True, True, True] if wins else [number % 2 == 0, False, False]
        entry = replace(
            first,
            number=number,
            kind="round",
            commit=f"{dice.getrandbits(160):040x}",
            summary=f"Change number {number}",
            promoted=wins,
            reason="it beats the champion" if wins else "it does not beat the champion",
            score=tried if mode == "metric" and number % 9 else None,
            passed=passing,
            total=40,
            votes=[VoteView(vote, False, "The footer overlaps.") for vote in ballots] if mode == "panel" else (),
            tokens=dice.randrange(10**6, 3 * 10**6),
            usd=1.25,
        )
        rounds.append(entry)
        score, passed = (tried, passing) if wins else (score, passed)
    return rounds


def make_run(rounds=(), mode="metric", **changes):
    best = next((entry for entry in reversed(rounds) if entry.promoted), None)
    count = rounds[-1].number if rounds else 0
    sessions = [
        SessionView(number, "builder", "claude", 300, 3600, 10**6, 1.25, "reported", "own_accord", f"ending {number}")
        for number in range(1, count + 1)
    ]
    run = RunView(
        goal="Make the importer faster.",
        state="running",
        reason="",
        at=1_800_000_000,
        pid=4321,
        waiting_until=None,
        has_scores=mode == "metric",
        has_votes=mode == "panel",
        better="lower",
        target=None,
        champion=best and ChampionView(best.number, best.commit, best.score),
        rounds=count,
        rounds_without_promotion=count - best.number if best else 0,
        sessions=count,
        spend=Spend(sum(entry.tokens for entry in rounds), 1.25 * count, hours=count / 12),
        caps=Caps(rounds=max(20, count), tokens=max(20, count) * 3 * 10**6, usd=max(20, count) * 2.5),
        last_sessions=sessions[-8:],
        last_rounds=rounds[-5:],
    )
    return replace(run, **changes)


def hostile_run():
    """With hostile text in every place that takes text."""
    rounds = [
        replace(
            entry,
            summary=HOSTILE,
            reason=HOSTILE,
            votes=[VoteView(True, False, HOSTILE)],
            remarks=[("Caveat", HOSTILE)],
            detail=HOSTILE,
        )
        for entry in make_rounds(3)
    ]
    run = make_run(rounds, goal=HOSTILE, reason=HOSTILE, warnings=[HOSTILE], faults=[HOSTILE])
    return replace(run, last_sessions=[replace(run.last_sessions[0], role=HOSTILE, ending=HOSTILE)]), rounds
