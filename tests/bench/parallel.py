"""What several slots gain, and what they cost. A limit is a ceiling, so a speed-up is given as a share of the time."""

import random
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil

from tests.scripted import Scripted
from tests.support import RELAY, wait_for

FILES = {"command": "ls | grep -c gain || true", "better": "higher", "margin": 0}
GAIN = "usage 1000; touch gain-$N; submit"
GAINS = 32
TARGET = 16


def measure():
    alone, _ = _seconds_per_round(1, 4)
    together, kept = _seconds_per_round(8, GAINS)
    slow, quick = _seconds_to_target(1), _seconds_to_target(4)
    few, many = _cpu_per_round(4), _cpu_per_round(32)
    return [
        (f"time per round, 8 slots / 1 ({alone / together:.2f} times the rounds per hour)", together / alone, 1 / 6.5),
        (f"independent gains of {GAINS} that are not in the champion", GAINS - kept, 0),
        (f"time to a target, 4 slots / 1 ({slow / quick:.2f} times as fast)", quick / slow, 1 / 3),
        ("MB (PSS) for each added slot, from 1 to 8", (_memory(8) - _memory(1)) / 7, None),
        (f"supervisor's CPU per round, 32 slots / 4 ({many * 1000:.0f} ms, {few * 1000:.0f} ms)", many / few, 1.5),
    ]


@contextmanager
def project(slots, steps, **config):
    with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
        scripted = Scripted(Path(folder))
        caps = {"rounds_without_promotion": None}
        scripted.plan(*steps, parallel=slots, caps=caps, harness={"env": {"STEP_BY": "ROUND"}}, **config)
        yield scripted


def span(scripted, last):
    """From the first session's start."""
    first = min(line["started_at"] for line in scripted.sessions)
    return (datetime.fromisoformat(last["at"]) - datetime.fromisoformat(first)).total_seconds()


def _seconds_per_round(slots, rounds):
    with project(slots, [f"sleep 10; {GAIN}"] * rounds, judge=FILES) as scripted:
        scripted.run()
        return span(scripted, scripted.ledger("verdict")[-1]) / rounds, len(list(scripted.root.glob("gain-*")))


def _seconds_to_target(slots):
    """Both get the same seeded ideas in the same order: 1 to 7 seconds each, and one in three is good."""
    chance, steps = random.Random(1), []
    for _ in range(TARGET + 4):
        for name in chance.sample(["gain", "dud", "dud"], 3):
            steps.append(f"sleep {chance.uniform(1, 7):.2f}; usage 1000; touch {name}-$N; submit")
    with project(slots, steps, judge={**FILES, "target": TARGET}) as scripted:
        scripted.run()
        return span(scripted, next(line for line in scripted.ledger("verdict") if line["score"] == TARGET))


def _memory(slots):
    """Every slot has had a round judged, and is in its next session."""
    with project(slots, [GAIN] * slots + ["hang in-$N"] * slots, judge=FILES) as scripted:
        relay = subprocess.Popen([RELAY, "run"], cwd=scripted.root, stdout=subprocess.DEVNULL)
        wait_for(lambda: len(list(scripted.agent.glob("in-*.mark"))) == len(scripted.ledger("verdict")) == slots)
        time.sleep(2)
        supervisor = psutil.Process(relay.pid)
        used = sum(one.memory_full_info().pss for one in (supervisor, *supervisor.children()))
        relay.terminate()
        relay.wait()
        return used / 1e6


def _cpu_per_round(slots):
    """The supervisor's and git's on its behalf. Sessions last longer with more slots, so the pace is the same."""
    rounds, step = 64, f"sleep {slots / 2}; {GAIN}"
    with project(slots, [step] * (rounds + 2 * slots), judge=FILES) as scripted:
        relay = subprocess.Popen([RELAY, "run"], cwd=scripted.root, stdout=subprocess.DEVNULL)
        supervisor, used = psutil.Process(relay.pid), []
        for mark in (slots, slots + rounds):
            while _verdicts(scripted) < mark:
                assert relay.poll() is None
                time.sleep(0.1)
            used.append((sum(supervisor.cpu_times()[:4]), _verdicts(scripted)))
        relay.terminate()
        relay.wait()
        return (used[1][0] - used[0][0]) / (used[1][1] - used[0][1])


def _verdicts(scripted):
    ledger = scripted.root / "gauntlet/ledger.jsonl"
    return ledger.read_text().count('"kind":"verdict"') if ledger.exists() else 0
