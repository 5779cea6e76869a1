from itertools import count

import pytest

from relay.supervisor.github import REPOSITORY, GitHubError, can_write, get_all, write
from tests.github import OUT_OF_QUOTA, RATE_LIMIT, REPO, Refusal


def test_every_page_is_read_after_a_rate_limit_and_an_outage(github, tmp_path):
    github.rest["GET", f"{REPO}/labels"] = labels = [{"name": f"one\u2028line\n{n}"} for n in range(205)]
    github.refusals += [RATE_LIMIT, Refusal(502, "Bad Gateway")]
    assert get_all(tmp_path, f"{REPOSITORY}/labels") == labels and github.pauses == [60, 20]


def test_a_used_up_quota_is_not_asked_again(github, tmp_path):
    github.refusals += [OUT_OF_QUOTA]
    with pytest.raises(GitHubError, match="gh api rate_limit"):
        get_all(tmp_path, f"{REPOSITORY}/labels")
    assert len(github.requests) == 1


def test_many_writes_are_a_second_apart(github, tmp_path, monkeypatch):
    github.rest["PATCH", f"{REPO}/pulls/1"] = {}
    monkeypatch.setattr("relay.supervisor.github._writes", count(10))
    for _ in range(2):
        write(tmp_path, "api", "--method", "PATCH", f"{REPOSITORY}/pulls/1")
    assert github.pauses == [1] and len(github.requests) == 2


def test_write_access_is_never_guessed(github, tmp_path):
    github.permit("owner", "admin")
    github.permit("member", "read")
    assert [can_write(tmp_path, login) for login in ("owner", "member", "bot[bot]")] == [True, False, False]
    github.refusals += [RATE_LIMIT] * 3
    with pytest.raises(GitHubError, match=r"rate limit.*Try again later"):
        can_write(tmp_path, "owner")
