"""What a commit did to the tests and scripts that were there before. A proof that it has rewritten proves nothing."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from relay.supervisor.gates.base import is_list
from relay.supervisor.gates.protect import changes_settings
from relay.supervisor.gates.scripts import programs_on_trial, runs_tests, scripts_of
from relay.supervisor.store.git import Git

_TEST = re.compile(r"(?:^|[/_.-])(?i:tests?|specs?|e2e|testdata)(?:$|[/_.-])|[a-z](?:Tests?|Spec)\.")
_CHECKER = re.compile(r"check|verif|proof|(?<![a-z])prove(?![a-z])|accept|assert|expect|golden|smoke", re.I)
_READ_BEFORE_MAKEFILE = ("GNUmakefile", "makefile")
_EVASION = re.compile(rb"skip|xfail|\.only\b|\bx(?:it|describe)\b|ignore|disabled|exit", re.I)
_DEFINITION = re.compile(rb"^(?:def|class|function) (\w+)", re.M)
_MOST_COMPARED = 40
_NEGATED = re.compile(r"(?:^|[;(\n]|&&)\s*!\s+([^;&\n]+)")
_ABOUT_TESTS = re.compile(r"\b(?:tests?|specs?)\b", re.I)


@dataclass(frozen=True)
class EditedTests:
    is_empty: bool
    """It changes nothing but the list."""
    doubts: tuple[str, ...]


def read_changes(git: Git, base: str, commit: str, commands: Collection[str], task_list: str = "") -> EditedTests:
    """`commands` are those that prove the work, such as Verify commands. The `task_list` is left out."""
    words = git.paths("diff-tree", "-r", "-z", "--name-status", "--no-renames", base, commit)
    changed = {
        path: status for status, path in zip(words[::2], words[1::2], strict=True) if not is_list(path, task_list)
    }
    scripts, doubts = scripts_of(commands), []
    named = _words([*commands, _text_of(git, base, scripts)])
    for number, (path, status) in enumerate(sorted(changed.items(), key=lambda pair: not is_test(pair[0]))):
        is_script = _is_script(path, scripts, named)
        if changes_settings(git, base, commit, path):
            doubts.append(f"{path} changes the test runner's settings")
        elif _is_among(path, _READ_BEFORE_MAKEFILE) and "Makefile" in scripts:
            doubts.append(f"{path} decides what make runs")
        elif status == "A" or not (is_script or is_test(path)):
            continue
        elif status == "D":
            doubts.append(f"{path} was deleted or renamed")
        elif is_script or number >= _MOST_COMPARED or not _only_gains_tests(git, base, commit, path):
            doubts.append(f"{path} was changed")
    return EditedTests(not changed, tuple(doubts))


def proof_files(git: Git, base: str, commit: str, commands: Collection[str]) -> list[str]:
    """The added, changed and deleted files that judge the work, as opposed to those that are the work."""
    scripts = scripts_of(commands)
    # In `sh app.sh > out && sh check.sh out`, only the second one judges.
    checkers = {name for name in scripts if is_test(name) or _CHECKER.search(name)}
    scripts = checkers or scripts - programs_on_trial(commands)
    named = _words([*commands, *(_text_of(git, side, scripts) for side in (base, commit))])
    return [
        path
        for path in git.changed_paths(base, commit)
        if is_test(path)
        or _is_script(path, scripts, named)
        or (_is_among(path, _READ_BEFORE_MAKEFILE) and "Makefile" in scripts)
        or changes_settings(git, base, commit, path)
    ]


def written_proof(git: Git, base: str, commit: str, command: str) -> list[str]:
    """The scripts and tests that the command runs or reads, and that the commit adds or changes."""
    scripts = scripts_of([command])
    named = _words([command, _text_of(git, commit, scripts)]) - {"."}
    tests = {name for name in named if is_test(name) and posixpath.splitext(name)[1]}
    takes_any = runs_tests(command) and not tests

    def is_run(test: str) -> bool:
        return takes_any or any(_is_among(str(place), named) for place in (test, *PurePosixPath(test).parents))

    changed = git.changed_paths(base, commit)
    return [path for path in changed if _is_script(path, scripts, named) or (is_test(path) and is_run(path))]


def _is_script(path: str, scripts: Collection[str], named: Collection[str]) -> bool:
    return _is_among(path, scripts) or (_is_among(path, named) and bool(_CHECKER.search(path)))


def _text_of(git: Git, commit: str, scripts: Collection[str]) -> str:
    """A script may leave its checking to another file."""
    patterns = [f":(glob)**/{name}" for name in scripts if not name.startswith(("/", ".."))]
    return (git.attempt("grep", "-hI", "--no-color", "-e", "", commit, "--", *patterns) or "") if patterns else ""


def is_test(path: str) -> bool:
    return bool(_TEST.search(path)) and not path.endswith(".md")


def _words(commands: Collection[str]) -> set[str]:
    return {posixpath.normpath(word) for command in commands for word in re.findall(r"[\w./-]+", command)}


def _is_among(path: str, names: Collection[str]) -> bool:
    """Commands may start in a subfolder, so a name may lack the path's first parts."""
    parts = path.split("/")
    return any("/".join(parts[start:]) in names for start in range(len(parts)))


def _only_gains_tests(git: Git, base: str, commit: str, path: str) -> bool:
    old, new = (git.attempt("cat-file", "blob", f"{side}:{path}") for side in (base, commit))
    if old is None or new is None or not new.startswith(old + "\n") or path.endswith(".sh"):
        return False
    before, added = old.encode(errors="replace"), new[len(old) :].encode(errors="replace")
    return not _EVASION.search(added) and set(_DEFINITION.findall(before)).isdisjoint(_DEFINITION.findall(added))


def demands_a_failure(title: str, verify: str) -> bool:
    """As `! pytest tests/test_cart.py` does. That is meant to stop holding, so it binds no later round.

    The checks must stay green, so such a test is marked as an expected failure, and a later task takes the mark off.
    """
    negated = _NEGATED.findall(verify) if _ABOUT_TESTS.search(title) else []
    return any(map(runs_tests, negated)) or any(map(is_test, scripts_of(negated)))
