"""`make soak`: a long run with seeded hangs, limits, empty sessions, strays and kills of the supervisor."""

import argparse
import os
import random
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import psutil

from tests.scripted import Scripted
from tests.support import RELAY, clean_environment, is_running

# The agent finishes what it counts even when it is told to stop, so its own count is exact.
COUNT = "trap '' INT TERM; usage 1000; echo 1000 >> $DIR/tokens;"
SUBMIT = "echo {} > score.txt; submit && echo $RELAY_ROUND >> $DIR/rounds;"
WIN, LOSE = SUBMIT.format("$((99 - RELAY_ROUND))"), SUBMIT.format("$((1000 + N))")
SPREAD = "> gain-$RELAY_ROUND; echo $RELAY_ROUND >> CHANGES"
OWN_PATHS = ("relay.json", "gauntlet")
HEAR = "trap - INT TERM;"
STEPS = {
    "win": (60, COUNT + WIN),
    "lose": (15, COUNT + LOSE),
    "break a check": (5, f"touch broken; {COUNT} {WIN}"),
    "stray": (5, f"setsid sleep 600 & echo $! >> $DIR/strays; {COUNT} {WIN}"),
    "empty": (5, COUNT + "echo unfinished > draft.txt"),
    "limit": (3, "error rate_limit; exit 1"),
    "outage": (3, "error transient; exit 1"),
    "hang": (1, COUNT + HEAR + "hang"),
    "hang after a round": (1, COUNT + WIN + HEAR + "hang"),
}
KILLING_SHARE = 0.4
"""Kills fall in the first part of the run. The rest is one process, whose memory and descriptors are watched."""


def numbers(path):
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def soak(folder, rounds, seed, slots):
    chance, scripted = random.Random(seed), Scripted(folder)
    names = chance.choices(list(STEPS), [weight for weight, _ in STEPS.values()], k=3 * rounds)
    caps = {"rounds": rounds, "rounds_without_promotion": None}
    timing = {"idle_seconds": 2, "grace_seconds": 20, "backoff_seconds": 0.02}
    judge, steps = {"command": "cat score.txt", "margin": 0}, [STEPS[name][1] for name in names]
    check = f"test ! -e broken && git rev-parse HEAD >> {scripted.agent}/passed"
    if slots > 1:
        # A win adds a file of its own and a line at the end of a shared one. The check lasts, so rounds queue up.
        scripted.commit({"CHANGES": "0\n"})
        check = f"sleep 0.5; {check}"
        judge["command"] = "ls | wc -l | sed s/^/-/"
        steps = [step.replace("> score.txt", SPREAD if "99 -" in step else "> score.txt") for step in steps]
    config = {"caps": caps, "session": timing, "judge": judge, "checks": [check], "parallel": slots}
    scripted.plan(*steps, **config, harness={"env": {"STEP_BY": "SESSION"}})
    exits, samples, in_mid_queue, patience = Counter(), [], 0, 1
    while not exits[0]:
        is_doomed = len(numbers(scripted.agent / "rounds")) < rounds * KILLING_SHARE
        judged = count(scripted, "verdict")
        code, watched = supervise(scripted, chance.uniform(0.2, 8) * patience if is_doomed else None)
        patience = 1 if count(scripted, "verdict") > judged else patience * 2  # A slow machine must get on too.
        assert code in (0, 5, -9), f"exit {code}"
        exits[code] += 1
        in_mid_queue += code == -9 and count(scripted, "round") - count(scripted, "verdict") > 1
        samples = max(samples, watched, key=len)
    verify(scripted, rounds, samples, slots)
    assert in_mid_queue or slots == 1, "no kill fell while rounds were queued"
    endings = Counter(line["killed"] or line["failure"] or "by itself" for line in scripted.sessions)
    print(f"{rounds} rounds in {slots} slot(s), {exits[-9]} kills of the supervisor, {in_mid_queue} in mid-queue.")
    print(f"Sessions ended: {dict(endings)}")


def count(scripted, kind):
    """By the text, since a kill may have torn the last line."""
    ledger = scripted.root / "gauntlet/ledger.jsonl"
    return ledger.read_text().count(f'"kind":"{kind}"') if ledger.exists() else 0


def supervise(scripted, lifetime):
    process = subprocess.Popen([RELAY, "run"], cwd=scripted.root, stdout=subprocess.DEVNULL)
    began, watched, samples = time.monotonic(), psutil.Process(process.pid), defaultdict(list)
    while process.poll() is None:
        if lifetime and time.monotonic() - began > lifetime:
            process.kill()
        try:
            both = [watched, *(child for child in watched.children() if child.name().startswith("python"))]
            samples[len(both)].append((sum(one.memory_info().rss for one in both), sum(one.num_fds() for one in both)))
        except psutil.Error:
            pass
        time.sleep(0.1)
    # A slot gets its keeper when it is first needed, so only samples of as many processes can be compared.
    return process.returncode, max(samples.values(), key=len, default=[])


def verify(scripted, rounds, samples, slots):
    expected, sessions = list(range(1, rounds + 1)), scripted.sessions
    in_order = list if slots == 1 else sorted
    assert in_order(numbers(scripted.agent / "rounds")) == expected
    for kind in ("round", "verdict"):
        assert in_order(line["round"] for line in scripted.ledger(kind)) == expected
    counted = sum(line["tokens"]["total"] for line in sessions if line["spend_basis"] != "estimated")
    assert counted == sum(numbers(scripted.agent / "tokens"))
    best = int(scripted.read("score.txt")) if slots == 1 else -len(list(scripted.root.glob("[!.]*"))) + len(OWN_PATHS)
    assert best == min(line["score"] for line in scripted.ledger("verdict") if line["score"] is not None)
    assert not scripted.git("rev-list", "--merges", "HEAD")
    wins = [line for line in scripted.ledger("verdict") if line["promoted"]]
    assert {line["commit"] for line in wins} <= set((scripted.agent / "passed").read_text().split())
    assert slots == 1 or numbers(scripted.root / "CHANGES") == [0, *(line["round"] for line in wins)]
    assert "intact" in scripted.relay("check").stdout
    started = {*numbers(scripted.agent / "strays"), *(line["pid"] for line in sessions)}
    for process in psutil.process_iter(["environ"]):
        is_ours = process.pid in started and (process.info["environ"] or {}).get("RELAY_ROOT") == str(scripted.root)
        assert not (is_ours and is_running(process.pid)), f"{process} survived"

    fifth = len(samples) // 5
    assert fifth >= rounds // 20, "no supervisor lived long enough to be watched"
    early, late = (
        [median(column) for column in zip(*part, strict=True)]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    print(f"Memory {early[0] / 1e6:.1f} MB, then {late[0] / 1e6:.1f} MB. Descriptors {early[1]:g}, then {late[1]:g}.")
    assert late[0] <= 1.05 * early[0] and late[1] <= early[1] + 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--slots", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        env = clean_environment(Path(scratch, "home"))
        os.environ.clear()
        os.environ.update(env)
        soak(Path(scratch), options.rounds, options.seed, options.slots)
