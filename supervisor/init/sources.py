"""Which of a project's files a command leads to, and which files those use. It reads text, and runs nothing."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, Literal

from relay.supervisor.errors import RelayError
from relay.supervisor.gates.protect import scripts_named
from relay.supervisor.harness.fields import items, obj, string
from relay.supervisor.store.git import Git
from relay.supervisor.store.user_files import read_json, read_text

_CODE = re.compile(
    r"\.(pyx?|[cm]?[jt]sx?|rs|go|c|cc|cpp|cxx|h|hpp|cu|java|kt|scala|cs|swift"
    r"|rb|php|pl|lua|jl|[rR]|exs?|hs|ml|zig|(ba|z)?sh)$"
)
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|deno|bun|(ba|z)?sh|ruby|perl|php|lua|julia|\w*run")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_WORD = re.compile(r"[\w@+./-]+")
_QUOTED = re.compile(r"""["'`]([\w@+./-]+)[^"'`\s]*["'`]""")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w., \t*]+)", re.MULTILINE)
_SCRIPT_ENDINGS = ("", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js", "/index.ts")


@dataclass(frozen=True)
class NamedPath:
    path: str
    role: Literal["recipe", "suite", "script", "argument"]
    """A Makefile, what a test or benchmark runner collects, what is run, or anything else on a command line."""


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


class Sources:
    """Paths are relative to the root of the repository."""

    def __init__(self, git: Git, files: Iterable[str]) -> None:
        self._git = git
        self.files = frozenset(files)
        self._used: dict[tuple[str, str], list[str]] = {}

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(str(folder) for path in self.files for folder in PurePosixPath(path).parents) - {"."}

    def under(self, folder: str) -> list[str]:
        return [path for path in self.files if path.startswith(f"{folder}/")]

    def text(self, path: str) -> str:
        with suppress(RelayError):
            return read_text(self._git.root / path) if path in self.files else ""
        return ""

    def named_by(self, command: str, start: str) -> list[NamedPath]:
        """Through make, npm scripts and shell scripts. The command begins in the folder `start`."""
        found: dict[NamedPath, None] = {}
        waiting, seen = [(command, start)], set()
        while waiting:
            if (entry := waiting.pop(0)) in seen:
                continue
            seen.add(entry)
            text, folder = entry
            for step in re.split(r"[;&|\n]+", re.sub(r"(?m)(^|\s)#.*", "", text.replace("\\\n", " "))):
                words = [word.lstrip("@") for word in _WORD.findall(re.sub(r">+\s*\S+", "", step))]
                if words[:1] == ["cd"] and len(words) > 1:
                    folder = self._find(words[1], [folder], self.folders) or folder
                    continue
                named = [*self._named_in(words, folder), *self._run_by_cargo(words, folder)]
                waiting += [
                    (self.text(one.path), folder) for one in named if one.role == "script" and one.path.endswith("sh")
                ]
                waiting += self._npm_scripts(step, folder)
                if makefile := self._makefile(words, folder):
                    named.append(NamedPath(makefile, "recipe"))
                    waiting.append((_recipes(self.text(makefile), words), posixpath.dirname(makefile)))
                found |= dict.fromkeys(named)
        return list(found)

    def used_by(self, path: str, start: str) -> list[str]:
        """The modules that a file imports, and the files and folders whose names it quotes."""
        if (path, start) not in self._used:
            self._used[path, start] = self._read_uses(path, start)
        return self._used[path, start]

    def _read_uses(self, path: str, start: str) -> list[str]:
        text, here = self.text(path) if is_code(path) else "", posixpath.dirname(path)
        found = [self._module(name, here, start) for name in _imported(text)] if path.endswith(".py") else []
        for name in _QUOTED.findall(text):
            endings = _SCRIPT_ENDINGS if name.startswith(".") and not path.endswith(".py") else ("",)
            files = (self._find(f"{name}{ending}".lstrip("/"), [here, start], self.files) for ending in endings)
            found.append(next(filter(None, files), None) or self._find(name.lstrip("/"), [here, start], self.folders))
        return [one for one in dict.fromkeys(found) if one and one != path]

    def users_of(self, path: str, start: str) -> list[str]:
        name = PurePosixPath(path.removesuffix("/__init__.py")).stem
        search = ("grep", "--untracked", "-lzIF", "-e", name)
        mentions = (self._git.attempt(*search) or "").split("\0")
        return [other for other in mentions if path in self.used_by(other, start)]

    def _find(self, name: str, folders: Iterable[str], among: Collection[str]) -> str | None:
        paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
        return next((path for path in paths if path in among), None)

    def _module(self, name: str, here: str, start: str, main: str = "__init__") -> str | None:
        dots = len(name) - len(name.lstrip("."))
        stem = "../" * (dots - 1) + name[dots:].replace(".", "/")
        folders = [here] if dots else [here, start, posixpath.join(start, "src")]
        return self._find(f"{stem}/{main}.py", folders, self.files) or self._find(f"{stem}.py", folders, self.files)

    def _named_in(self, words: list[str], folder: str) -> Iterator[NamedPath]:
        program, collects = "", False
        for before, word in pairwise(["", *words]):
            path = self._find(word, [folder], self.files) or self._find(word, [folder], self.folders)
            if before == "-m" and (module := self._module(word, folder, folder, "__main__")):
                yield NamedPath(module, "script")
            elif path and collects and not before.startswith(("--cov", "-k")):
                yield NamedPath(path, "suite")
            elif path in self.files and (_INTERPRETER.fullmatch(program) or not before):
                yield NamedPath(path, "script")
            elif path:
                yield NamedPath(path, "argument")
            elif _INTERPRETER.fullmatch(program) and (script := self._find(f"{word}.js", [folder], self.files)):
                yield NamedPath(script, "script")
            if not word.startswith("-"):
                program = posixpath.basename(word)
                collects = collects or program == "pytest"

    def _run_by_cargo(self, words: list[str], folder: str) -> Iterator[NamedPath]:
        if "cargo" not in words:
            return
        crates = [posixpath.dirname(path) for path in sorted(self.files) if posixpath.basename(path) == "Cargo.toml"]
        for crate in (one for one in crates if PurePosixPath(one).is_relative_to(folder)):
            if "bench" in words or "criterion" in words:
                declared: dict[str, Any] = {}
                with suppress(ValueError, RecursionError):
                    declared = tomllib.loads(self.text(posixpath.join(crate, "Cargo.toml")))
                names = ["benches", *(string(obj(one).get("path")) for one in items(declared.get("bench")))]
                paths = (self._find(name, [crate], self.files | self.folders) for name in names if name)
                yield from (NamedPath(path, "suite") for path in paths if path)
            for flag, name in pairwise(words):
                place = {"--example": "examples", "--bin": "src/bin"}.get(flag)
                if place and (path := self._find(f"{place}/{name}.rs", [crate], self.files)):
                    yield NamedPath(path, "script")

    def _npm_scripts(self, step: str, folder: str) -> list[tuple[str, str]]:
        scripts: dict[str, Any] = {}
        if manifest := self._find("package.json", [folder], self.files):
            with suppress(RelayError):
                scripts = obj(obj(read_json(self._git.root / manifest)).get("scripts"))
        return [(string(scripts[name]), folder) for name in scripts_named(step, scripts)]

    def _makefile(self, words: list[str], folder: str) -> str | None:
        if not {"make", "MAKE"}.intersection(words):
            return None
        options = dict(pairwise(words))
        place = posixpath.join(folder, options.get("-C", ""))
        names = [options["-f"]] if "-f" in options else _MAKEFILES
        return next(filter(None, (self._find(name, [place], self.files) for name in names)), None)


def _imported(python: str) -> Iterator[str]:
    """In `from a import b`, either may be the module."""
    for source, names in _IMPORT.findall(python):
        yield from [source] if source else ()
        for name in re.findall(r"(?:^|[,(])\s*([\w.]+)", names):
            yield f"{source}.{name}" if source.strip(".") else f"{source}{name}"


def _recipes(makefile: str, words: list[str]) -> str:
    """The commands and the prerequisites of the targets among the words, or else of the first target."""
    text = makefile.replace("\\\n", " ")
    values = dict(re.findall(r"(?m)^(\w+)[ \t]*[:?]*=[ \t]*(.*)", text))
    for _ in range(3):  # A value may name another variable.
        text = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0])[:2000], text)
    rules: dict[str, tuple[list[str], str]] = {}
    for targets, needs, recipe in re.findall(r"(?m)^([^\s:=#][^:=\n]*):(?!:?=)(.*)((?:\n(?:\t.*|#.*)?$)*)", text):
        first = needs.split()[0] if needs.split() else ""
        rules |= dict.fromkeys(targets.split(), (needs.split(), recipe.replace("$<", first)))
    reached = [word for word in words if word in rules] or [name for name in rules if not name.startswith(".")][:1]
    for name in reached:
        reached += [need for need in rules[name][0] if need in rules and need not in reached]
    return "\n".join(f"needs {' '.join(rules[name][0])}{rules[name][1]}" for name in reached)
