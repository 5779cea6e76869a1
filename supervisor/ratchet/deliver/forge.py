"""The pull requests of a remote, through `gh`, and what to tell a user whose host it does not serve."""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, Field, TypeAdapter

from relay.supervisor import github
from relay.supervisor.ratchet.deliver.pushing import Remote
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line

_MARK = re.compile(r"\s*<!-- relay (generated|edited) (\w+) -->\s*\Z")
_NOT_SERVED = re.compile("known GitHub host|gh auth login|GH_HOST")


@dataclass(frozen=True)
class Description:
    title: str
    body: str
    is_users: bool = False

    @classmethod
    def of(cls, page: str, *, is_users: bool = False) -> "Description":
        heading, _, body = page.strip().partition("\n")
        return cls(one_line(heading.lstrip("# "), 250), body.strip(), is_users)

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(f"{self.title} {self.body}".split()).encode()).hexdigest()[:16]

    @property
    def marked(self) -> str:
        """The body with a comment, by which a later call can tell whether anybody has edited it on GitHub."""
        return f"{self.body}\n\n<!-- relay {'edited' if self.is_users else 'generated'} {self.digest} -->\n"


class PullRequest(BaseModel):
    number: int
    url: str
    state: str
    title: str
    body: str
    base: str = Field(alias="baseRefName")
    commit: str = Field(alias="headRefOid")
    head_owner: dict[str, str] | None = Field(alias="headRepositoryOwner")

    def gives_way_to(self, new: Description) -> bool:
        """Relay's own text does. The user's gives way only to their newer one, and only if Relay had sent it."""
        if not (mark := _MARK.search(self.body)):
            return False
        is_as_sent = Description(self.title, self.body[: mark.start()]).digest == mark[2]
        return is_as_sent and (new.is_users or mark[1] == "generated")


_PULL_REQUESTS = TypeAdapter(list[PullRequest])


@dataclass(frozen=True)
class Forge:
    root: Path
    owner: str
    """Of the repository that gets the pull requests."""
    head_owner: str
    """Of the one that gets the branches."""

    @classmethod
    def serving(cls, git: Git, remote: Remote) -> "Forge | None":
        """None for a host that gh does not know. On github.com, a gh that is missing or logged out is an error."""
        is_github = remote.host.endswith("github.com")
        if not (is_github or shutil.which("gh")):
            return None
        try:
            found = json.loads(github.read(git.root, "repo", "view", "--json", "owner,url"))
        except github.GitHubError as error:
            if is_github or not _NOT_SERVED.search(error.said):
                raise
            return None
        if not is_github and remote.host != urlsplit(found["url"]).hostname and git("remote").split()[1:]:
            return None  # gh has answered for another remote.
        owner = found["owner"]["login"].lower()
        return cls(git.root, owner, remote.path.partition("/")[0].lower() or owner)

    @property
    def is_fork(self) -> bool:
        return self.head_owner != self.owner

    def find(self, branch: str) -> PullRequest | None:
        """The open one, or else the newest. Somebody else's fork may have a branch of the same name."""
        fields = ",".join(field.alias or name for name, field in PullRequest.model_fields.items())
        listed = github.read(self.root, "pr", "list", "--head", branch, "--state", "all", "--json", fields)
        ours = [
            one
            for one in _PULL_REQUESTS.validate_json(listed)
            if (one.head_owner or {}).get("login", "").lower() == self.head_owner
        ]
        return max(ours, key=lambda one: (one.state == "OPEN", one.number), default=None)

    def open(self, branch: str, base: str | None, description: Description) -> str:
        """Its address."""
        head = f"{self.head_owner}:{branch}" if self.is_fork else branch
        options = ["--head", head, *(["--base", base] if base else []), "--title", description.title]
        return one_line(github.gh(self.root, "pr", "create", *options, "--body-file", "-", stdin=description.marked))

    def change(self, request: PullRequest, **fields: str) -> None:
        if fields:
            path = f"{github.REPOSITORY}/pulls/{request.number}"
            given = ["--field=body=@-" if key == "body" else f"--raw-field={key}={fields[key]}" for key in fields]
            github.gh(self.root, "api", "--method", "PATCH", path, *given, stdin=fields.get("body", ""))


def how_to_open(remote: Remote, branch: str, base: str | None) -> str:
    """For a host that gh does not serve."""
    site, into = f"https://{remote.host}/{remote.path}", f" into {base}" if base else ""
    if "gitlab" in remote.host:
        ends = {"merge_request[source_branch]": branch} | ({"merge_request[target_branch]": base} if base else {})
        return f"Open the merge request at {site}/-/merge_requests/new?{urlencode(ends)}"
    if remote.host == "bitbucket.org":
        return f"Open the pull request{into} at {site}/pull-requests/new?source={quote(branch)}"
    return f"Open a request to merge it{into} " + (f"at {site}" if remote.host else "on your host")
