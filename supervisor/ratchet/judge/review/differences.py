"""What differs between the two sides of a panel, told so that neither reads as the change."""

import re
from collections.abc import Iterator, Mapping, Sequence

from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.review.blind_copies import neutral_path
from relay.supervisor.store.git import Git
from relay.supervisor.text import clip, one_line, plain, some

_MOST_FILES = 40
_FILE_LIMIT = 8_000
_LIMIT = 30_000
_MARKS = {"-": "A| ", "+": "B| ", " ": " | "}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_TELLTALE = re.compile(
    r"\b(?:(?:round|attempt|iteration) #?\d+|(?:improved|enhanced|revised|better|new|previous|old) version)\b", re.I
)
_DIFF = ("-c", "core.bigFileThreshold=1m", "diff-tree", "--patch", "--no-renames", "--no-ext-diff", "--no-textconv")


def lines(git: Git, commits: Mapping[str, str], paths: Sequence[str]) -> str:
    """Each line is marked with its side's letter. A plus and a minus would say which is the later."""
    shown = ""
    for path in paths[:_MOST_FILES]:
        patch = git.raw(*_DIFF, commits["A"], commits["B"], "--", f":(literal){path}").decode(errors="replace")
        if re.search(r"^(index|new|deleted) .*1[26]0000$", patch, re.MULTILINE):
            continue  # A link's target can give away where it was made.
        if body := "\n".join(_marked(patch)):
            block = f"=== {one_line(neutral_path(path), 300)}\n{clip(plain(body), _FILE_LIMIT)}\n"
            shown += block if len(shown) + len(block) <= _LIMIT else ""
    return shown.rstrip("\n")


def _marked(patch: str) -> Iterator[str]:
    is_in_hunk = False
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            is_in_hunk = True
            yield f"@@ from line {hunk[1]} of A and line {hunk[2]} of B"
        elif line.startswith("diff "):
            is_in_hunk = False
        elif is_in_hunk and line[:1] in _MARKS:
            yield _MARKS[line[0]] + clip(line[1:], 400)


def telltales(changed: Mapping[str, Sequence[str]]) -> list[str]:
    """A warning if the added lines could tell a judge which side is new. Each line in `changed` has its sign."""
    found = []
    for path, signed in changed.items():
        added, removed = (
            {mark.lower() for line in signed if line.startswith(sign) for mark in _TELLTALE.findall(line)}
            for sign in "+-"
        )
        found += [f'"{mark}" in {one_line(path, 120)}' for mark in sorted(added - removed)]
    return [f"the judges may have known which side is new, from {some(found, 3)}"] if found else []


def checks(measured: Mapping[str, Measurement]) -> list[str]:
    """Results alone: output has times in it, and reruns are made on one side more than the other."""
    first, second = measured["A"], measured["B"]
    told = [
        f"`{one_line(one.name, 120)}`: A {_result(one)}. B {_result(other)}."
        for one, other in zip(first.checks, second.checks, strict=True)
    ]
    if first.sealed:
        counts = [sum(run.result == "pass" for run in side.sealed) for side in (first, second)]
        told.append(f"Of {len(first.sealed)} checks that you cannot see, A passes {counts[0]} and B {counts[1]}.")
    return told


def _result(run: CheckResult) -> str:
    failing = sorted(name for name, result in run.tests.items() if result == "fail")
    passing = sum(result == "pass" for result in run.tests.values())
    if failing:
        return f"passes {passing} of {passing + len(failing)} tests, and fails {some(failing)}"
    return "passes" if run.result == "pass" else "fails"
