"""Which files a shell command starts, whatever it starts them through. It reads words, and is no shell parser."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

_RECIPES = {"make": "Makefile", "just": "justfile", "tox": "tox.ini", "nox": "noxfile.py", "npm": "package.json"}
_RECIPES |= dict.fromkeys(("yarn", "pnpm", "bun"), "package.json") | {"rake": "Rakefile", "task": "Taskfile.yml"}
_BETWEEN_PIPELINES = re.compile(r"&&|\|\||[;\n]")
_WORD = re.compile(r"[\w./=$-]+|\[")
_OUTPUT_FILE = re.compile(r"(?:>\s*|\btee\s+)([\w./$-]+)")
_SKIPPED = re.compile(r"-.*|.*=.*|[\d.]+[smh]?|if|then|else|elif|while|until|do|done|fi")
_INTERPRETER = re.compile(r"(?:ba|z|da|k)?sh|source|python[\d.]*|node|deno|tsx|ts-node|ruby|perl|php|lua|Rscript")
_TEST_RUNNER = re.compile(r".+test|test.+|jest|mocha|rspec|phpunit|bats|prove|make|just|tox|nox|rake")
_PASSES_OUTPUT_ON = {"tee", "tail", "head", "cat"}
_READS_ONLY = _PASSES_OUTPUT_ON | {
    *("test", "[", "grep", "egrep", "rg", "cmp", "diff", "wc", "ls", "stat", "find", "jq", "sed", "sort", "git"),
    *("cd", "echo", "printf", "touch", "rm", "cp", "mv", "mkdir", "curl", "for", "exit", "set", "export"),
    *("mypy", "pyright", "ruff", "flake8", "pylint", "black", "eslint", "prettier", "tsc", "shellcheck", "gofmt"),
    *("cc", "gcc", "g", "clang", "javac", "rustc"),
}


def scripts_of(commands: Collection[str]) -> set[str]:
    """Files whose own exit code is the verdict. One whose output another program judges is the thing being tested."""
    return {posixpath.normpath(name) for command in commands for words in _deciding(command) for name in _run(words)}


def programs_on_trial(commands: Collection[str]) -> set[str]:
    """Those of the scripts whose output goes to a file that the rest of their command reads."""
    found: set[str] = set()
    for command in commands:
        pipelines = _BETWEEN_PIPELINES.split(command)
        for number, pipeline in enumerate(pipelines, 1):
            read_later = _WORD.findall(" ".join(pipelines[number:]))
            if any(name in read_later for name in _OUTPUT_FILE.findall(pipeline) if not name.startswith("/dev/")):
                found |= scripts_of([pipeline])
    return found


def runs_tests(command: str) -> bool:
    """Whether it starts a test runner, which may find its tests by itself."""
    for words in _deciding(command):
        names = [posixpath.basename(word) for word in words if not _SKIPPED.fullmatch(word)]
        if names and names[0] not in _READS_ONLY and ("test" in names or any(map(_TEST_RUNNER.fullmatch, names))):
            return True
    return False


def _deciding(command: str) -> Iterator[Sequence[str]]:
    """The words of each simple command that decides its pipeline."""
    for pipeline in _BETWEEN_PIPELINES.split(command):
        stages = [words for stage in pipeline.split("|") if (words := _WORD.findall(stage))]
        while stages[1:] and stages[-1][0] in _PASSES_OUTPUT_ON:
            stages.pop()
        if stages[1:] and stages[0][0] == "cat" and _is_bare_interpreter(stages[-1]):
            yield [*stages[-1], *stages[0][1:]]
        else:
            yield from stages[-1:]


def _is_bare_interpreter(words: Sequence[str]) -> bool:
    return bool(_INTERPRETER.fullmatch(words[0])) and all(word.startswith("-") for word in words[1:])


def _run(words: Sequence[str]) -> Iterator[str]:
    """Each word up to the first that names a file. Those before it may be wrappers, such as `timeout` or `uv run`."""
    has_interpreter = False
    for before, word in zip(["", *words], words, strict=False):
        name = posixpath.basename(word)
        if before == "-m" and has_interpreter:
            module = word.replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
            return
        if _INTERPRETER.fullmatch(name):
            has_interpreter = True
        elif word in _RECIPES:
            yield _RECIPES[word]
        elif _SKIPPED.fullmatch(word) or (word == "cat" and has_interpreter) or word.startswith("/usr/bin/"):
            continue
        elif word in _READS_ONLY:
            return
        else:
            yield re.sub(r"^\$\w+/", "", word)
            if "." in word or "/" in word or _TEST_RUNNER.fullmatch(word):
                return
