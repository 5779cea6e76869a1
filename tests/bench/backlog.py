"""From one task's session to the next, in a list of 2,000 tasks against a list of ten."""

from statistics import median

from tests.bench.rig import Stamps, repository

SHORT, LONG, PAIRS = 10, 2000, 5


def measure():
    """Each run does the first ten tasks of a new list. The lengths alternate, so both meet the same machine."""
    pairs = [(_run(SHORT), _run(LONG)) for _ in range(PAIRS)]
    gap, long_gap = (median(taken[0] for taken in column) for column in zip(*pairs, strict=True))
    prompt, long_prompt = (taken[1] for taken in pairs[-1])
    figures = f"{long_gap * 1000:.0f} ms, {gap * 1000:.0f} ms"
    return [
        (f"gap between tasks in a list of {LONG:,} / of {SHORT} ({figures})", long_gap / gap, 1.25),
        (f"prompt in a list of {LONG:,} / of {SHORT}", long_prompt / prompt, 1.1),
    ]


def _run(length):
    with repository(200) as project:
        item = "- [ ] Reach step {0}\n  Write its number down.\n  Verify: `test $(tr -cd 0-9 < src/0/0.txt) -ge {0}`\n"
        project.commit({"TODO.md": "".join(map(item.format, range(1, length + 1))), "src/0/0.txt": "0"})
        stamps = Stamps(project)
        project.configure(harness={"name": "command", "command": stamps.argv}, tasks="TODO.md", caps={"rounds": SHORT})
        project.relay("run")
        assert [line["promoted"] for line in project.ledger("verdict")] == [True] * SHORT
        return stamps.take()
