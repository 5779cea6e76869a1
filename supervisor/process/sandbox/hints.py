"""Signs in a failed command's output that the sandbox is the cause, each with the key of relay.json that mends it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from relay.supervisor.process.policy import Sandbox
from relay.supervisor.process.sandbox import caches, variables, view
from relay.supervisor.text import some

_READ_ONLY = re.compile(r"read-only file ?system|EROFS|Not?Writable\w*Error", re.IGNORECASE)
_MISSING = re.compile(r"no such file|ENOENT|not found|does(n't| not) exist|cannot (open|find)", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/.:])/[\w.@+~-]+(?:/[\w.@+~-]+)+")
_LINES_READ = 300


def refused_hosts(hosts: Sequence[str]) -> str:
    return f"the sandbox refused connections to {', '.join(hosts)}; to allow a host, add it to sandbox.network"


def causes(sandbox: Sandbox, cwd: Path, env: Mapping[str, str], command: str, output: str) -> Iterator[str]:
    """`env` is the environment before the sandbox changed it."""
    lines = [line[:1000] for line in output.splitlines()[-_LINES_READ:]]
    if refused := [line for line in lines if _READ_ONLY.search(line)]:
        where = some(_paths_in(refused)) or "outside the clone"
        yield f"the sandbox refused a write ({where}); to allow it, add the folder to sandbox.write"
    covered = [*sandbox.hidden, *sandbox.logins, *sandbox.foreign, caches.home_of(env) / ".cache", Path("/tmp")]
    visible = [view.own_folder(sandbox, cwd), *sandbox.readable, *sandbox.writable]
    missed = _paths_in([line for line in lines if _MISSING.search(line)])
    if hidden := [
        path for path in missed if _under(path, covered) and not _under(path, visible) and os.path.exists(path)
    ]:
        yield f"the sandbox hides {some(hidden)}; to show a path, add it to sandbox.read"
    words = set(re.findall(r"\w+", "\n".join([command, *lines])))
    if named := [name for name in variables.withheld(env, sandbox.variables) if name in words]:
        yield f"the sandbox withholds {some(named)}; to pass a variable on, add its name to sandbox.env"


def _paths_in(lines: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(path.rstrip(".") for line in lines for path in _PATH.findall(line)))


def _under(path: str, folders: Sequence[Path]) -> bool:
    return any(map(Path(path).is_relative_to, folders))
