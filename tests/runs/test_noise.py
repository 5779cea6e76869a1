"""Whole runs under a noisy metric. Its noise is a fixed cycle, so every run of a test sees the same scores."""

import re

import pytest

CYCLE = """\
echo "$RELAY_SEED" >> {log}
echo >> runs
set -- 0 30 -20 10 -30
shift $(( $(wc -l < runs) % 5 ))
echo "took $(( $(cat score.txt) * 10 + $1 )) ms"
"""


@pytest.fixture
def judge(scripted):
    scripted.commit({"bench.sh": CYCLE.format(log=scripted.agent / "seeds")})
    return {"command": "sh bench.sh", "pattern": r"took (\d+)", "max_repeats": 4}


def test_a_noisy_run_tells_the_builder_and_the_user_what_it_knows(scripted, judge):
    nudge = "usage 1; sed -i.old 's/0 30 -20 10 -30/10 -20 0 -20 -20/' bench.sh; rm bench.sh.old; submit"
    said = scripted.plan(nudge, "score 50", judge=judge).run().stdout
    close, won = scripted.ledger("verdict")
    assert scripted.promoted == [False, True] and close["comparison"]["too_close"]
    assert won["comparison"]["challenger"] == [530, 480, 510] and won["score"] == 510

    assert "The score is noisy" in scripted.prompt(1)
    assert "Round 1 was too close to tell" in scripted.prompt(2) and "Build on it" in scripted.prompt(2)
    interval = re.search(r"\(95% interval.*?\)", won["reason"])[0]
    shown = scripted.relay("show", 2).stdout
    assert interval in shown and "530, 480, 510 ms" in shown
    assert interval in scripted.read("gauntlet/progress.html") and interval in scripted.read("gauntlet/HANDOVER.md")

    closing = "On fresh runs the champion scores 495 ms and round 0 scores 995 ms"
    seeds = (scripted.agent / "seeds").read_text()
    assert closing in said and closing in scripted.run().stdout and (scripted.agent / "seeds").read_text() == seeds


def test_the_doctor_gives_the_spread_and_warns_of_too_few_repeats(scripted, judge):
    said = " ".join(scripted.plan(judge=judge).relay("doctor", "metric").stdout.split())
    assert "spread of about 3.1%" in said and "smallest gain that 4 pairs can tell apart" in said
    for repeats in (3,):
        scripted.plan(judge={**judge, "repeats": repeats})
        assert "too few repeats" in " ".join(scripted.relay("doctor", "metric", code=None).stdout.split())


def test_a_secret_in_the_output_changes_no_score_and_is_not_stored(scripted):
    judge = {"command": 'echo "$DB_PASSWORD: $(cat score.txt)"', "pattern": r"postgres: (.*)"}
    scripted.plan("score 90", "score postgres", judge=judge).run(env={"DB_PASSWORD": "postgres"})
    assert scripted.promoted == [True, False] and "postgres" not in scripted.read("gauntlet/ledger.jsonl")
