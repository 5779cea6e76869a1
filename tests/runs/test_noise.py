"""Whole runs under a noisy metric. Its noise is a fixed cycle, so every run of a test sees the same scores."""

import re

import pytest

CYCLE = """\
version=$(cat score.txt bench.sh | cksum)
echo "$version $RELAY_SEED" >> {log}
set -- 0 30 -20 10 -30
shift $(( $(grep -c "^$version" {log}) % 5 ))
echo "took $(( $(cat score.txt) * 10 + $1 )) ms"
"""
NUDGE = "usage 1; sed -i.old 's/0 30 -20 10 -30/10 -20 0 -20 -20/' bench.sh; rm bench.sh.old; submit"


@pytest.fixture
def judge(scripted):
    scripted.commit({"bench.sh": CYCLE.format(log=scripted.agent / "seeds")})
    return {"command": "sh bench.sh", "pattern": r"took (\d+)", "max_repeats": 4}


def test_a_noisy_run_tells_the_builder_and_the_user_what_it_knows(scripted, judge):
    said = scripted.plan(NUDGE, "score 50", judge=judge).run().stdout
    close, won = scripted.ledger("verdict")
    assert scripted.promoted == [False, True] and close["comparison"]["too_close"]
    assert won["comparison"]["challenger"] == [530, 480, 510] and won["score"] == 510

    assert "The score is noisy" in scripted.prompt(1)
    assert "Round 1 was too close to tell" in scripted.prompt(2) and "Build on it" in scripted.prompt(2)
    interval = re.search(r"\(95% interval.*?\)", won["reason"])[0]
    shown = scripted.relay("show", 2).stdout
    assert interval in shown and "530, 480, 510 ms" in shown
    assert interval in scripted.read("gauntlet/progress.html") and interval in scripted.read("gauntlet/HANDOVER.md")

    closing = re.search(r"On fresh runs the champion scores (\d+) ms and round 0 scores (\d+) ms.*4 pairs", said)
    assert abs(int(closing[1]) - 500) <= 30 and abs(int(closing[2]) - 1000) <= 30
    seeds = (scripted.agent / "seeds").read_text()
    assert closing[0] in scripted.run().stdout and (scripted.agent / "seeds").read_text() == seeds


def test_nobody_is_told_to_build_on_a_close_round_that_breaks_a_constraint(scripted, judge):
    scripted.commit({"size.txt": "10\n"})
    judge["constraints"] = [{"name": "size", "command": "cat size.txt"}]
    scripted.plan(f"echo 20 > size.txt; {NUDGE}", judge=judge).run()

    assert "size is 20 against 10" in scripted.reasons[0]
    assert "too close" not in scripted.read("gauntlet/HANDOVER.md")


def test_the_doctor_gives_the_spread_and_warns_of_too_few_repeats(scripted, judge):
    said = " ".join(scripted.plan(judge=judge).relay("doctor", "metric").stdout.split())
    assert "spread of about 3.1%" in said and "smallest gain that 4 pairs can tell apart" in said
    for repeats in (1, 3):
        scripted.plan(judge={**judge, "repeats": repeats})
        assert "too few repeats" in " ".join(scripted.relay("doctor", "metric", code=None).stdout.split())


def test_a_secret_in_the_output_changes_no_score_and_is_not_stored(scripted):
    judge = {"command": 'echo "$DB_PASSWORD: $(cat score.txt)"', "pattern": r"postgres: (.*)"}
    scripted.plan("score 90", "score postgres", judge=judge).run(env={"DB_PASSWORD": "postgres"})
    assert scripted.promoted == [True, False] and "postgres" not in scripted.read("gauntlet/ledger.jsonl")


def test_a_pause_during_the_closing_comparison_still_delivers(scripted, judge):
    """Round 0 is measured in five first runs and three pairs, so its ninth run is the closing comparison's."""
    mark, count = scripted.agent / "closing.mark", scripted.agent / "count"
    hang = (
        f"echo >> {count}; [ $(wc -l < {count}) -lt 9 ] || {{ echo 1 > {mark}.tmp; mv {mark}.tmp {mark}; sleep 600; }}"
    )
    scripted.plan("score 50", judge={**judge, "command": f"if grep -qx 100 score.txt; then {hang}; fi; sh bench.sh"})
    code, said = scripted.interrupt_at("closing")
    assert code == 0 and "fresh runs" not in said and scripted.read("score.txt") == "50\n"
