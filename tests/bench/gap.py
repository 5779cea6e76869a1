"""From one session's exit to the next one's start: against a bash loop, and after 5,000 rounds."""

import json
import shlex
import subprocess
import sys
from statistics import median

from tests.bench.rig import Stamps, repository, seconds

SHORT, LONG = 50, 5000
BATCHES, BATCH = 5, 8


def measure():
    """The last 40 rounds before each mark are timed, in batches that alternate so that all meet the same machine."""
    with repository(200) as young, repository(200) as old:
        first = SHORT - BATCHES * BATCH
        for project in (young, old):
            _run_until(project, first)
        _lengthen(old, first, LONG - BATCHES * BATCH)
        batches = [
            (_run_until(young, SHORT - left * BATCH), _run_until(old, LONG - left * BATCH), _bash_loop(young))
            for left in reversed(range(BATCHES))
        ]
        start = median(seconds([sys.executable, "-c", "import click"]) for _ in range(20))
    gap, late_gap, bash = (median(taken[0] for taken in column) for column in zip(*batches, strict=True))
    (_, prompt, _), (_, late_prompt, _), _ = batches[-1]
    submit = median(young[2] for young, _, _ in batches)
    return [
        (f"gap between sessions / a bash loop's ({gap * 1000:.1f} ms, {bash * 1000:.1f} ms)", gap / bash, None),
        (f"gap at round {LONG:,} / at round {SHORT}", late_gap / gap, 2),
        (f"prompt at round {LONG:,} / at round {SHORT}", late_prompt / prompt, 1.2),
        (
            f'relay round submit / python -c "import click" ({submit * 1000:.0f} ms, {start * 1000:.0f} ms)',
            submit / start,
            None,
        ),
    ]


def _run_until(project, rounds):
    stamps = Stamps(project)
    stamps.configure(project)
    project.relay("run", "--max-rounds", rounds)
    return stamps.take()


def _bash_loop(project):
    stamps = Stamps(project)
    loop = f"for _ in $(seq {BATCH}); do {shlex.join(stamps.argv)} < gauntlet/relay/sessions/0009/prompt.md; done"
    subprocess.run(["bash", "-c", loop], cwd=project.root, check=True)
    return stamps.take()


def _lengthen(project, played, rounds):
    """Repeat the last real round, with a real commit, a ref and a session folder for each copy."""
    submission, verdict, session = project.ledger("round")[-1], project.ledger("verdict")[-1], project.sessions[-1]
    refs, numbers = f"refs/relay/{project.ledger('start')[0]['run']}", range(played + 1, rounds + 1)
    script = ""
    for number in numbers:
        parent = submission["commit"] if number == played + 1 else f":{number - 1}"
        script += f"commit {refs}/rounds/{number}\nmark :{number}\ncommitter Test <test@example.invalid> 0 +0000\n"
        script += f"data 0\nfrom {parent}\nM 644 inline src/0/0.txt\ndata 9\n{number:09}\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=script.encode(), cwd=project.root, check=True)
    commits = project.git("log", "--reverse", "--format=%H %T", f"{submission['commit']}..{refs}/rounds/{rounds}")
    ledger, log = [], []
    for number, (commit, tree) in zip(numbers, map(str.split, commits.splitlines()), strict=True):
        ledger.append(submission | {"round": number, "session": number, "commit": commit, "tree": tree})
        ledger.append(verdict | {"round": number, "commit": commit})
        log.append(session | {"session": number, "round": number, "round_start": number - 1, "round_end": number})
        (project.root / f"gauntlet/relay/sessions/{number:04}").mkdir()
    for folder, name, lines in (("gauntlet", "ledger.jsonl", ledger), ("gauntlet/relay", "relay.jsonl", log)):
        text = project.read(f"{folder}/{name}") + "".join(json.dumps(line) + "\n" for line in lines)
        project.write({f"{folder}/{name}": text, f".git/relay/mirror/{name}": text})
    project.write({"gauntlet/champion.json": json.dumps({"round": rounds, "commit": commit, "tree": tree})})
    project.git("update-ref", f"{refs}/champion", commit)
