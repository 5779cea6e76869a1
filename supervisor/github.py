"""Calling GitHub through the user's own `gh`, which knows their login, host and repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import quote

from relay.supervisor.backoff import Backoff
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store.git import LOCATION_VARIABLES
from relay.supervisor.text import one_line

REPOSITORY = "repos/{owner}/{repo}"
"""gh fills these in."""

_TIMEOUT = 300
_BACKOFF = Backoff(first=10, longest=40, tries=3)
_COLOURING = ("GH_FORCE_TTY", "CLICOLOR_FORCE")
_WRITES_AT_ONCE = 10
"""GitHub allows 80 new things a minute, and asks for a second between many writes."""
_writes = count(1)


class GitHubError(RelayError):
    def __init__(self, said: str) -> None:
        self.said = said
        self.status = int(found[1]) if (found := re.search(r"\bHTTP (\d{3})\b", said)) else None
        self.is_rate_limit = self.status == 429 or "rate limit" in said.lower()
        self.is_out_of_quota = "api rate limit" in said.lower()
        """The primary limit, which lasts up to an hour. The others are secondary."""
        remedy = "Try again later." if self.is_rate_limit else "Check `gh auth status` and `gh repo view`."
        remedy += " `gh api rate_limit` shows when the limit is reset." * self.is_out_of_quota
        super().__init__(f"gh failed: {one_line(said, 600).rstrip('.')}.", Exit.FAILURE, remedy=remedy)

    @property
    def is_hidden(self) -> bool:
        """It does not exist, or this login may not see it."""
        return self.status in (403, 404, 410) and not self.is_rate_limit


class _Unavailable(GitHubError):
    """An outage or a secondary rate limit, which may soon pass."""


def _gh(root: Path, *args: str, stdin: str = "") -> str:
    if not shutil.which("gh"):
        raise RelayError("gh is not on PATH.", remedy="Install GitHub's command-line tool and run `gh auth login`.")
    env = {name: value for name, value in os.environ.items() if name not in (*LOCATION_VARIABLES, *_COLOURING)}
    try:
        done = subprocess.run(
            ["gh", *args], cwd=root, env=env, input=stdin.encode(), capture_output=True, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise GitHubError(f"it gave no answer in {_TIMEOUT} seconds") from None
    if done.returncode:
        error = GitHubError(done.stderr.decode(errors="replace"))
        may_pass = (error.is_rate_limit and not error.is_out_of_quota) or (error.status or 0) >= 500
        raise _Unavailable(error.said) if may_pass else error
    return done.stdout.decode(errors="replace")


def write(root: Path, *args: str, stdin: str = "") -> str:
    """What it prints. It is run once, since a write that failed may have taken effect."""
    if next(_writes) > _WRITES_AT_ONCE:
        sleep(1)
    return _gh(root, *args, stdin=stdin)


def read(root: Path, *args: str) -> str:
    """For a command that changes nothing. It outwaits a short outage or a secondary rate limit."""
    return _BACKOFF.retry(lambda: _gh(root, *args), _Unavailable, _wait)


def _wait(seconds: float, error: _Unavailable) -> None:
    """After a secondary limit GitHub asks for a minute, and then for ever longer. gh does not pass on Retry-After."""
    if error.is_rate_limit:
        seconds *= 60 / _BACKOFF.first
    sys.stderr.write(f"GitHub is busy, so Relay asks again in {seconds:.0f} seconds.\n")
    sleep(seconds)


def get(root: Path, path: str) -> Any:
    return json.loads(read(root, "api", path))


def get_all(root: Path, path: str) -> list[Any]:
    """The items of every page of a list."""
    return _every_page(root, ".[]", f"{path}{'&' if '?' in path else '?'}per_page=100")


def query_all(root: Path, query: str, nodes: str, number: int) -> list[Any]:
    """The `nodes` of every page of a GraphQL query, which takes $owner, $name, $number and $endCursor."""
    fields = ("-F", "owner={owner}", "-F", "name={repo}", "-F", f"number={number}", "-f", f"query={query}")
    return _every_page(root, f".data.{nodes}[]", "graphql", *fields)


def _every_page(root: Path, items: str, *request: str) -> list[Any]:
    return [json.loads(line) for line in read(root, "api", *request, "--paginate", "--jq", items).split("\n") if line]


def can_write(root: Path, login: str) -> bool:
    """False too where GitHub will not say. Being a member or a collaborator does not show write access."""
    try:
        answer = get(root, f"{REPOSITORY}/collaborators/{quote(login, safe='')}/permission")
    except GitHubError as error:
        if error.is_hidden:
            return False
        raise
    return answer.get("permission") in ("admin", "write")
