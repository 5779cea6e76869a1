"""Writing a list from the repository's open issues, and trusting the commands in them."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from relay.supervisor import github
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.formats.github import FORMAT, blockers, command_in
from relay.supervisor.ratchet.backlog.reading import MAX_BYTES
from relay.supervisor.ratchet.backlog.task_list import Task
from relay.supervisor.store import files
from relay.supervisor.store.user_files import parse_json, read_text
from relay.supervisor.text import plain, some

_MOST_LOOKUPS = 20
"""For one issue. Its other blockers count as open."""

Issue = dict[str, Any]


def import_issues(root: Path, labels: Sequence[str], path: Path) -> None:
    """Oldest first. An earlier import is replaced, and a command that was trusted in it stays so if it is the same."""
    trusted = {(str(one["number"]), one.get("verify")) for one in _issues_in(path)} if path.exists() else set()
    query = urlencode({"state": "open", "labels": ",".join(labels), "sort": "created", "direction": "asc"})
    found = github.get_all(root, f"{github.REPOSITORY}/issues?{query}")
    by_number = {one["number"]: one for one in found if "pull_request" not in one}
    if not by_number:
        problem = f"No open issue has {'the label' if len(labels) == 1 else 'all the labels'} {some(labels)}."
        raise RelayError(problem, remedy="`gh label list` shows the labels.")
    can_write, state_of = cache(partial(github.can_write, root)), cache(partial(_state, root))
    issues, listed = [], {f"#{number}" for number in by_number}
    for number, one in sorted(by_number.items()):
        author = (one.get("user") or {}).get("login", "")
        issue = {"number": number, "title": one["title"], "body": one["body"] or "", "url": one["html_url"]}
        issue |= {"author": {"login": author}, "blockedBy": _linked_blockers(root, one)}
        issue["blockedBy"] += _mentioned_blockers(issue, listed, state_of)
        command = command_in(issue["body"])
        if command and ((str(number), command) in trusted or (author and can_write(author))):
            issue["verify"] = command
        issues.append(issue)
    _write(path, issues)


def trust(path: Path, task: Task) -> None:
    if plain(task.untrusted_verify) != task.untrusted_verify:
        raise RelayError(f"The command of {task.id} holds hidden characters.", remedy="Leave it to the reviewer.")
    issues = _issues_in(path)
    for issue in issues:
        if str(issue["number"]) == task.id and command_in(issue["body"]) == task.untrusted_verify:
            issue["verify"] = task.untrusted_verify
    _write(path, issues)


def _linked_blockers(root: Path, issue: Issue) -> list[Issue]:
    if not (issue.get("issue_dependencies_summary") or {}).get("total_blocked_by"):
        return []
    linked = github.get_all(root, f"{github.REPOSITORY}/issues/{issue['number']}/dependencies/blocked_by")
    return [{"number": one["number"], "url": one["html_url"], "state": one["state"].upper()} for one in linked]


def _mentioned_blockers(issue: Issue, listed: set[str], state_of: Callable[[str, str], str]) -> list[Issue]:
    """Those in its text that are outside the list, with their states."""
    linked = blockers(issue | {"body": ""})
    outside = [name.split("#") for name in blockers(issue) if name not in listed and name not in linked]
    return [
        {"number": int(number), "repository": place, "state": state_of(place, number)}
        for place, number in outside[:_MOST_LOOKUPS]
    ]


def _state(root: Path, place: str, number: str) -> str:
    try:
        answer = github.get(root, f"{f'repos/{place}' if place else github.REPOSITORY}/issues/{number}")
    except github.GitHubError as error:
        if error.is_hidden:
            return "UNKNOWN"
        raise
    return str(answer["state"]).upper()


def _issues_in(path: Path) -> list[Issue]:
    text = read_text(path, MAX_BYTES)
    issues = parse_json(text, path) if text.lstrip().startswith("[") else None
    if not isinstance(issues, list) or not all(isinstance(one, dict) and "number" in one for one in issues):
        raise RelayError(f"{path} holds something other than {FORMAT}.", remedy="Name another file with --output.")
    return issues


def _write(path: Path, issues: Sequence[Issue]) -> None:
    files.replace(path, (json.dumps(issues, indent=2, ensure_ascii=False) + "\n").encode(errors="replace"))
