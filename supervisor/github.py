"""Calling GitHub through the user's own `gh`, which knows their login, host and repository."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote

from relay.supervisor.backoff import Backoff
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store.git import LOCATION_VARIABLES
from relay.supervisor.text import one_line

REPOSITORY = "repos/{owner}/{repo}"
"""gh fills these in."""

_TIMEOUT = 300
_BACKOFF = Backoff(first=10, longest=40, tries=4)
_COLOURING = ("GH_FORCE_TTY", "CLICOLOR_FORCE")


class GitHubError(RelayError):
    def __init__(self, said: str) -> None:
        self.said = said
        self.status = int(found[1]) if (found := re.search(r"\bHTTP (\d{3})\b", said)) else None
        self.is_rate_limit = self.status == 429 or "rate limit" in said.lower()
        remedy = "Try again later." if self.is_rate_limit else "Check `gh auth status` and `gh repo view`."
        super().__init__(f"gh failed: {one_line(said, 600).rstrip('.')}.", Exit.FAILURE, remedy=remedy)

    @property
    def is_hidden(self) -> bool:
        """It does not exist, or this login may not see it."""
        return self.status in (403, 404, 410) and not self.is_rate_limit


class _Unavailable(GitHubError):
    """An outage or a rate limit, which may pass."""


def gh(root: Path, *args: str, stdin: str = "") -> str:
    """What it prints. It is run once, since a failed write may have taken effect."""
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
        raise _Unavailable(error.said) if error.is_rate_limit or (error.status or 0) >= 500 else error
    return done.stdout.decode(errors="replace")


def read(root: Path, *args: str) -> str:
    """For a command that changes nothing. It outwaits an outage or a rate limit of up to a minute."""
    return _BACKOFF.retry(lambda: gh(root, *args), on=_Unavailable)


def get(root: Path, path: str) -> Any:
    return json.loads(read(root, "api", path))


def get_all(root: Path, path: str) -> list[Any]:
    """The items of every page of a list."""
    paged = f"{path}{'&' if '?' in path else '?'}per_page=100"
    return [json.loads(line) for line in read(root, "api", paged, "--paginate", "--jq", ".[]").split("\n") if line]


def can_write(root: Path, login: str) -> bool:
    """False too where GitHub will not say. Being a member or a collaborator does not show write access."""
    try:
        answer = get(root, f"{REPOSITORY}/collaborators/{quote(login, safe='')}/permission")
    except GitHubError as error:
        if error.is_hidden:
            return False
        raise
    return answer.get("permission") in ("admin", "write")
