"""The variables in a clone's carried .env files. Relay hides their secrets as it hides the environment's."""

import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from relay.supervisor.store.clone.git_directory import GitDirectory

ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env|\.envrc|\.dev\.vars")
_MOST_BYTES = 1 << 20


def carried_variables(folder: Path) -> list[dict[str, str]]:
    """One mapping for each such file of the clone that `folder` is in."""
    for root in (folder, *folder.parents):
        if carried := GitDirectory(root / ".git").carried.read():
            return variables_in(root / path for path in carried)
    return []


def variables_in(paths: Iterable[Path]) -> list[dict[str, str]]:
    """One mapping for each .env file among these."""
    return [_variables(path) for path in paths if ENV_FILE.fullmatch(path.name) and path.is_file()]


def _variables(path: Path) -> dict[str, str]:
    if sys.flags.no_site and "dotenv" not in sys.modules:  # A session's submit starts without site-packages.
        import site

        site.main()
    from dotenv.parser import parse_stream  # Unlike its other functions, this one logs no complaint about a line.

    with path.open("rb") as file:
        text = io.StringIO(file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace"))
    return {line.key: line.value for line in parse_stream(text) if line.key and line.value}
