"""What a tool call would touch, whichever CLI made it."""

import json
import os
import re

from relay.hooks import programs
from relay.hooks.access import LIST, READ, REF, REMOVE, SEARCH, WORK, WRITE, PathAccess
from relay.hooks.processes import signature
from relay.hooks.shell import UNKNOWN, Shell, expand

_PATH_KEYS = (
    *("file_path", "filePath", "target_file", "notebook_path", "absolute_path", "path", "paths"),
    *("target_directory", "dir_path", "directory", "source", "destination"),
)
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_KINDS = (
    (REMOVE, ("delete", "remove")),
    (WRITE, ("write", "edit", "replace", "create", "move", "patch", "append")),
    (SEARCH, ("grep", "search", "many")),
    (LIST, ("glob",)),
)
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "export", "local", "readonly", "declare"}
_WRAPPERS = {
    *("sudo", "env", "command", "builtin", "exec", "nohup", "setsid", "time", "timeout", "nice", "stdbuf", "xargs"),
}
_MAX_PATH = 4096
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_INTERPRETERS = {"python", "node", "ruby", "perl", "php", "deno", "bun"}


class ToolCall(Shell):
    def __init__(self, payload: dict[str, object], default_cwd: str) -> None:
        cwd = payload.get("cwd")
        super().__init__(cwd if isinstance(cwd, str) and cwd else default_cwd)
        self.accesses: list[PathAccess] = []
        """With absolute paths."""
        self.commands: list[str] = []
        """The signature of each process that it would start."""
        name = str(payload.get("tool_name") or payload.get("toolName")).lower()
        self._tool(name.rpartition("__")[2], _arguments(payload.get("tool_input") or payload.get("toolInput")))

    def _tool(self, name: str, arguments: dict[str, object]) -> None:
        command = arguments.get("command") or arguments.get("cmd")
        # Copilot reports a patch under the name of its plain editor.
        if "patch" in name or "*** Begin Patch" in str(arguments.get("input")):
            for text in _strings(arguments, "command", "patchText", "patch", "input"):
                self._touch(programs.in_patch(text))
        elif command:
            for folder in _strings(arguments, *_FOLDER_KEYS)[:1]:
                self._change_folder(folder)
            if isinstance(command, list):
                self.run([str(word) for word in command], "")
            else:
                self.script(str(command))
        kind = next((kind for kind, verbs in _KINDS if any(verb in name for verb in verbs)), READ)
        paths = [] if command else [os.path.expanduser(path) for path in _strings(arguments, *_PATH_KEYS)]
        if kind == LIST or "many" in name:
            globs = [os.path.join(*paths[:1], glob) for glob in _strings(arguments, "pattern", "include")]
            paths = [match for glob in globs for match in expand(glob.partition("**")[0] or ".", self.cwd)] or paths
        self._touch([(kind, path) for path in paths or (["."] if "grep" in name else [])])

    def redirect(self, path: str, *, is_write: bool) -> None:
        self._touch([(WRITE if is_write else READ, path)])

    def run(self, words: list[str], stdin: str) -> None:
        words = self._unwrap(words)
        if not words:
            return
        program, arguments = os.path.basename(words[0]), words[1:]
        self.commands.append(signature(words))
        self._touch([(READ, words[0])] if "/" in words[0] else [])
        if program in ("cd", "pushd"):
            self._change_folder(
                next((word for word in arguments if word not in ("-P", "-L", "--")), self.value("HOME"))
            )
        elif program == "popd":
            self._change_folder("-")
        elif program == "for" and len(arguments) > 2:
            self.variables[arguments[0]] = arguments[2]
            self._touch([(READ, word) for word in arguments[2:]])
        elif program == "eval":
            self.script(" ".join(arguments))
        elif program == "apply_patch":
            self._touch(programs.in_patch("\n".join([stdin, *arguments])))
        else:
            self._touch(programs.accesses(program, arguments, self.cwd))
            self._look_inside(program, arguments, stdin)

    def _look_inside(self, program: str, arguments: list[str], stdin: str) -> None:
        inline = [arguments[at + 1] for at, flag in enumerate(arguments[:-1]) if flag[:1] == "-" and flag[-1] in "ce"]
        if program in _SHELLS:
            self.script(inline[-1] if inline else stdin)
        elif program.rstrip("0123456789.") in _INTERPRETERS and (inline or stdin):
            self._touch(programs.in_code("\n".join([*inline, stdin])))
        elif program == "git" and "update-ref" in arguments:
            self._touch([(REF, word) for word in stdin.split()])

    def _unwrap(self, words: list[str]) -> list[str]:
        """Without the keywords, assignments and programs that only lead up to the real one."""
        is_wrapped = False
        for at, word in enumerate(words):
            name, assigns, value = word.partition("=")
            if assigns and name.isidentifier():
                self.variables[name] = value if len(value) < _MAX_PATH else UNKNOWN
                self._touch([(WORK, value)] if name in ("GIT_DIR", "GIT_WORK_TREE") else [])
            elif word.rpartition("/")[2] in _WRAPPERS:
                is_wrapped = True
            elif word not in _KEYWORDS and not (is_wrapped and word[:1] in "-0123456789"):
                return words[at:]
        return []

    def _change_folder(self, folder: str) -> None:
        folder = self.value("OLDPWD") if folder == "-" else folder
        self._touch([(READ, folder)])
        self.variables["OLDPWD"] = self.cwd
        self.cwd = UNKNOWN if folder.startswith(UNKNOWN) else os.path.normpath(os.path.join(self.cwd, folder))

    def _touch(self, accesses: list[PathAccess]) -> None:
        for kind, path in accesses:
            absolute = os.path.join(self.cwd, path)
            if kind == REF:
                self.accesses.append((kind, path))
            elif path and not path.startswith(UNKNOWN) and absolute.startswith("/") and len(path) < _MAX_PATH:
                self.accesses.append((kind, absolute))


def _arguments(tool_input: object) -> dict[str, object]:
    if isinstance(tool_input, str):
        return {"input": tool_input, **_salvage(tool_input)}
    if not isinstance(tool_input, dict):
        return {}
    nested = tool_input.get("tool_input")  # Grok Build wraps the arguments of an MCP tool.
    return nested if isinstance(nested, dict) else tool_input


def _salvage(cut_off: str) -> dict[str, object]:
    """Grok Build sends a large input as the first part of its JSON."""
    pairs = re.findall(r'(?<!\\)"(\w+)"\s*:\s*"((?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+)', cut_off)
    return {key: json.loads(f'"{value}"', strict=False) for key, value in pairs}


def _strings(arguments: dict[str, object], *keys: str) -> list[str]:
    values = [arguments.get(key) for key in keys]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [item for item in flat if isinstance(item, str) and item]
