"""`relay pr --feedback`: unresolved review comments as requests for rework. Only writers' comments count."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from relay.supervisor import github
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.deliver import publishing
from relay.supervisor.ratchet.deliver.forge import Forge, PullRequest, Remote
from relay.supervisor.ratchet.deliver.splitting import PUSHED, grouped, noted
from relay.supervisor.ratchet.record.wins import Win, outcomes, paths_of
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.git import Git
from relay.supervisor.store.inbox import NOTE_LIMIT, ReworkRequest
from relay.supervisor.text import clip, one_line, plain, some

# A review tells any reader whether its author may push. GitHub's endpoint for permissions answers only to writers.
_THREADS = """query ReviewThreads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes {
        isResolved path originalLine diffSide
        comments(last: 100) {
          nodes {
            id url body state diffHunk author { login } originalCommit { oid }
            pullRequestReview { authorCanPushToRepository author { __typename login } }
          }
        }
      }
    }
  } }
}"""
_REVIEWS = """query Reviews($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviews(first: 100, after: $endCursor, states: [APPROVED, CHANGES_REQUESTED, DISMISSED]) {
      pageInfo { hasNextPage endCursor }
      nodes { id url body state authorCanPushToRepository author { __typename login } }
    }
  } }
}"""
_ROUND = re.compile(r"^Relay-Round: (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class _Comment:
    id: str
    url: str
    text: str
    login: str
    is_a_writers: bool

    @classmethod
    def of(cls, node: dict[str, Any], review: dict[str, Any] | None) -> "_Comment":
        """A bot does not count even with write access, since it may repeat anybody's words."""
        login = _login(node)
        is_persons = review and review["author"] == {"__typename": "User", "login": login}
        may_push = bool(review and is_persons and review["authorCanPushToRepository"])
        return cls(node["id"], node["url"], node["body"], login, may_push)


@dataclass(frozen=True)
class _Thread:
    comments: Sequence[_Comment]
    path: str = ""
    """Blank for a review of the whole."""
    line: str = ""
    """The text of the line that it is about."""
    round: int | None = None
    """That wrote the line."""


def collect(state: RunState, remote: Remote, say: Callable[[str], None]) -> list[ReworkRequest]:
    """Those that are new. A request is named after its thread's last comment, so a reply asks once more."""
    git, history = state.paths.git, state.history
    if not (forge := Forge.serving(git, remote)):
        raise RelayError(f"gh does not serve {remote.name}.", remedy="Pass each comment on with `relay rework`.")
    requests, outsiders = [], set()
    for request, wins in _open_requests(state, forge):
        for thread in (*_threads(git, request), *_reviews(git, request)):
            outsiders |= {one.login or "a deleted account" for one in thread.comments if not one.is_a_writers}
            comments = [one for one in thread.comments if one.is_a_writers and one.text.strip()]
            if not comments or thread.round in history.gone:
                continue
            name = "review-" + re.sub(r"[^\w-]", "", comments[-1].id)
            if name not in history.recorded_requests and name not in history.reworks:
                number, text = _round_for(git, thread, wins), _text(thread, comments)
                requests.append(ReworkRequest(id=name, round=number, text=text, source=comments[-1].url))
    if outsiders:
        say(f"Left out the comments of {some(sorted(outsiders))}, as only people with write access count.")
    return requests


def _open_requests(state: RunState, forge: Forge) -> list[tuple[PullRequest, list[Win]]]:
    """Each with the wins in it that the champion still holds."""
    held = outcomes(state.paths).held
    branches = {publishing.whole(state).branch: held}
    for number in noted(state, PUSHED):
        wins = next((group for group in grouped(held) if any(win.verdict.round == number for win in group)), [])
        branches[publishing.part_branch(state, number)] = wins
    found = ((forge.find(branch), wins) for branch, wins in branches.items() if wins)
    if not (opened := [(request, wins) for request, wins in found if request and request.state == "OPEN"]):
        raise RelayError("This run has no open pull request.", remedy="`relay pr` opens one.")
    return opened


def _threads(git: Git, request: PullRequest) -> Iterator[_Thread]:
    """The unresolved ones, without comments that their author has not sent yet."""
    for thread in github.query_all(git.root, _THREADS, "repository.pullRequest.reviewThreads.nodes", request.number):
        sent = [one for one in thread["comments"]["nodes"] if one["state"] != "PENDING"]
        if thread["isResolved"] or not sent:
            continue
        comments = [_Comment.of(one, one["pullRequestReview"]) for one in sent]
        path, number, commit = thread["path"], thread["originalLine"], (sent[0]["originalCommit"] or {}).get("oid", "")
        line = sent[0]["diffHunk"].rpartition("\n")[2][1:] if number else ""
        is_new_line = commit and number and thread["diffSide"] == "RIGHT"
        yield _Thread(comments, path, line, _blame(git, commit, path, number) if is_new_line else None)


def _reviews(git: Git, request: PullRequest) -> Iterator[_Thread]:
    """Those that ask for changes, unless their author has approved since, or had a later one dismissed."""
    standing: dict[str, list[_Comment]] = {}
    for one in github.query_all(git.root, _REVIEWS, "repository.pullRequest.reviews.nodes", request.number):
        earlier = standing.pop(_login(one), [])
        if one["state"] == "CHANGES_REQUESTED":
            standing[_login(one)] = [*earlier, _Comment.of(one, one)]
    return (_Thread([comment]) for comments in standing.values() for comment in comments)


def _login(node: dict[str, Any]) -> str:
    return str(node["author"]["login"]) if node["author"] else ""


def _blame(git: Git, commit: str, path: str, line: int) -> int | None:
    """By the commit's trailer, since a part's commits are copies of the rounds'."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line},{line}")
    blamed = git.attempt("blame", *options, commit, "--", path)
    if not blamed or not (found := _ROUND.search(git("log", "-1", "--format=%B", blamed.split()[0], "--"))):
        return None
    return int(found[1])


def _round_for(git: Git, thread: _Thread, wins: Sequence[Win]) -> int:
    """The one that wrote the line, or else the last to change the file, or else the last."""
    changed = paths_of(git, (win.verdict.commit for win in wins))
    likeliest = max(
        reversed(wins), key=lambda win: (win.verdict.round == thread.round, thread.path in changed[win.verdict.commit])
    )
    return likeliest.verdict.round


def _text(thread: _Thread, comments: Sequence[_Comment]) -> str:
    place = f"In {one_line(thread.path)}" if thread.path else "In a review of the pull request"
    place += f", about the line `{one_line(thread.line)}`" if thread.line.strip() else ""
    said = "\n\n".join(f"{one.login} wrote: {plain(one.text).strip()}" for one in comments)
    return clip(f"{place}:\n\n{said}", NOTE_LIMIT)
