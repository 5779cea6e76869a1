import pytest

from relay.supervisor.github import REPOSITORY, GitHubError, can_write, get_all
from tests.github import RATE_LIMIT, REPO, Refusal


def test_every_page_is_read_after_a_rate_limit_and_an_outage(github, tmp_path):
    github.rest["GET", f"{REPO}/labels"] = labels = [{"name": f"one\u2028line\n{n}"} for n in range(205)]
    github.refusals += [RATE_LIMIT, Refusal(502, "Bad Gateway")]
    assert get_all(tmp_path, f"{REPOSITORY}/labels") == labels


def test_write_access_is_never_guessed(github, tmp_path):
    github.permit("owner", "admin")
    github.permit("member", "read")
    assert [can_write(tmp_path, login) for login in ("owner", "member", "bot[bot]")] == [True, False, False]
    github.refusals += [RATE_LIMIT] * 4
    with pytest.raises(GitHubError, match=r"rate limit.*Try again later"):
        can_write(tmp_path, "owner")
