"""What several slots gain when checks are slow, and when tasks share a file. Each function can be run alone."""

from functools import cache

from tests import backlog
from tests.bench.parallel import FILES, GAIN, project, span

SESSION, CHECK = "sleep 10", "sleep 5"


def measure():
    return [*backlog_8(), *backlog_32(), *metric_8(), *changelog()]


def backlog_8():
    return _speed_up("backlog", _backlog, 8, 32, 5.5)


def backlog_32():
    return _speed_up("backlog", _backlog, 32, 128, 16)


def metric_8():
    return _speed_up("exact metric", _metric, 8, 32, 5.5)


def changelog():
    step = f"{SESSION}; echo $RELAY_TASK >> CHANGELOG; {backlog.BUILD}"
    with project(4, []) as scripted:
        scripted.commit({"CHANGELOG": "Changes\n"})
        backlog.plan(scripted, _todo(12), rest=step, parallel=4, checks=[CHECK], caps={"rounds": 36}).run()
        lines = scripted.read("CHANGELOG").split()[1:]
        return [
            ("sessions for 12 tasks that share a changelog, in 4 slots", len(scripted.sessions), 14),
            ("of those tasks, not in the changelog", 12 - len(set(lines)), 0),
        ]


def _speed_up(name, run, slots, rounds, least):
    (alone, _), (together, kept) = run(1, 2), run(slots, rounds)
    figure = f"{name}: time per round, {slots} slots / 1 ({alone / together:.1f} times the rounds per hour)"
    return [(figure, together / alone, 1 / least), (f"{name}: rounds of {rounds} that were not kept", rounds - kept, 0)]


@cache
def _backlog(slots, tasks):
    with project(slots, []) as scripted:
        config = {"parallel": slots, "checks": [CHECK], "caps": {"rounds": tasks}}
        backlog.plan(scripted, _todo(tasks), rest=f"{SESSION}; {backlog.BUILD}", **config).run()
        return span(scripted, scripted.ledger("verdict")[-1]) / tasks, len(list(scripted.root.glob("task*.txt")))


def _metric(slots, rounds):
    with project(slots, [f"{SESSION}; {GAIN}"] * rounds, judge=FILES, checks=[CHECK]) as scripted:
        scripted.run()
        return span(scripted, scripted.ledger("verdict")[-1]) / rounds, len(list(scripted.root.glob("gain-*")))


def _todo(count):
    return "".join(backlog.item(f"task{number:03}", verify=f"ls task{number:03}*") for number in range(count))
