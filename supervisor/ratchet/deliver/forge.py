"""The remote: pushing to it with the user's git, and its pull requests through `gh`."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, Field, TypeAdapter

from relay.supervisor import github
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.inherited import config_entry
from relay.supervisor.store.commit_hooks import hooks_folder
from relay.supervisor.store.git import LOCATION_VARIABLES, Git
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line

_ADDRESS = re.compile(r"(?:(?:https?|ssh|git)://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:]+):(?!//)/?)(.+/.+)")
_NOT_FOR_A_CLONE = re.compile(r"(extensions|include|includeif|branch)\..*|core\.(bare|worktree|repositoryformat.*)")
_REMOTE_URL = re.compile(r"remote\..+\.(push)?url")
_MARK = re.compile(r"\s*<!-- relay (generated|edited) (\w+) -->\s*\Z")
_NOT_SERVED = re.compile("known GitHub host|gh auth login|GH_HOST")


@dataclass(frozen=True)
class Remote:
    name: str
    host: str = ""
    """Blank for a folder, as the path is."""
    path: str = ""
    """Such as "acme/shop"."""

    @classmethod
    def at(cls, name: str, *urls: str) -> "Remote":
        found = next(filter(None, map(_ADDRESS.fullmatch, urls)), None)
        if not found:
            return cls(name)
        return cls(name, (found[1] or found[2]).lower(), found[3].rstrip("/").removesuffix(".git"))

    @classmethod
    def of(cls, git: Git, base: str | None) -> "Remote":
        """The one that `git push` would use on the starting branch."""
        remotes = git("remote").split()
        keys = (f"branch.{base}.pushRemote", "remote.pushDefault", f"branch.{base}.remote")
        wanted = [*(git.attempt("config", key) for key in keys), "origin", *(remotes if len(remotes) == 1 else ())]
        if name := next((name for name in wanted if name in remotes), None):
            return cls.at(name, git("remote", "get-url", "--push", name), git("remote", "get-url", name))
        choose = "Choose one with `git config remote.pushDefault NAME`."
        raise RelayError(
            "There is no remote to push to.", remedy=choose if remotes else "Add one with `git remote add`."
        )


def unpushed(git: Git, tip: str, own: Sequence[str]) -> list[str]:
    """The user's commits that this one would take along, and that no remote is known to have. `own` are Relay's."""
    shape = ("log", "-z", "--no-show-signature", "--format=%H %T %s")
    names = "".join(f"{commit}\n" for commit in own).encode()
    # By tree and subject, since signing them afterwards gives them other ids.
    listed = git(*shape, "--no-walk", "--ignore-missing", "--stdin", "--", stdin=names) if own else ""
    ours = {entry.partition(" ")[2] for entry in listed.split("\0")}
    entries = git.paths(*shape, "--no-merges", tip, "--not", "--remotes", "--")
    return [f"{one[:12]} {one.split(' ', 2)[2]}" for one in entries if one.partition(" ")[2] not in ours]


def push(git: Git, remote: Remote, commit: str, branch: str, *, replaces: Collection[str] = ()) -> None:
    """Only forwards, unless the branch is at a commit in `replaces`. A branch that is there already runs no hook.

    It is pushed from a clone with the user's settings, so that their pre-push hook stays out of their tree.
    """
    target = f"refs/heads/{branch}"
    with temporary_folder() as folder:
        clone = Clone(git, folder / "push")
        clone.clean(commit)
        files.append(clone.git.directory / "config", _missing_settings(clone), durable=False)
        env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        look = ["git", "ls-remote", clone.git("remote", "get-url", "--push", remote.name), target]
        there = subprocess.run(look, cwd=clone.path, env=env, capture_output=True, text=True).stdout.split()
        lease = [f"--force-with-lease={target}:{one}" for one in there[:1] if one in replaces]
        command = ["git", "push", *lease, remote.name, f"{commit}:{target}"]
        if commit not in there and subprocess.run(command, cwd=clone.path, env=env).returncode:
            remedy = (
                "Mend what git says above, then run this again. "
                f"If your pre-push hook works only in your own tree, first run `{shlex.join(command)}` there."
            )
            raise RelayError(f"The push of {branch} failed.", Exit.FAILURE, remedy=remedy)
    git("update-ref", f"refs/remotes/{remote.name}/{branch}", commit)


def _missing_settings(clone: Clone) -> bytes:
    """Those of the user's repository that the clone does not see, such as remotes and credential helpers."""
    origin, seen = clone.origin, set(clone.git.paths("config", "--list", "-z"))
    settings = []
    for entry in origin.paths("config", "--list", "-z"):
        key, has_value, value = entry.partition("\n")
        if _REMOTE_URL.fullmatch(key) and value and os.path.exists(origin.root / value):
            value = str(origin.root / value)
        if entry not in seen and not _NOT_FOR_A_CLONE.fullmatch(key):
            settings.append((key, value if has_value else "true"))
    storage = origin.common_directory / (origin.attempt("config", "lfs.storage") or "lfs")
    settings += [("core.hooksPath", str(hooks_folder(origin))), ("lfs.storage", str(storage))]
    return os.fsencode("".join(config_entry(key, value) for key, value in settings))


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
        return one_line(github.write(self.root, "pr", "create", *options, "--body-file", "-", stdin=description.marked))

    def change(self, request: PullRequest, **fields: str) -> None:
        if fields:
            path = f"{github.REPOSITORY}/pulls/{request.number}"
            given = ["--field=body=@-" if key == "body" else f"--raw-field={key}={fields[key]}" for key in fields]
            github.write(self.root, "api", "--method", "PATCH", path, *given, stdin=fields.get("body", ""))


def how_to_open(remote: Remote, branch: str, base: str | None) -> str:
    """For a host that gh does not serve."""
    site, into = f"https://{remote.host}/{remote.path}", f" into {base}" if base else ""
    if "gitlab" in remote.host:
        ends = {"merge_request[source_branch]": branch} | ({"merge_request[target_branch]": base} if base else {})
        return f"Open the merge request at {site}/-/merge_requests/new?{urlencode(ends)}"
    if remote.host == "bitbucket.org":
        return f"Open the pull request{into} at {site}/pull-requests/new?source={quote(branch)}"
    return f"Open a request to merge it{into} " + (f"at {site}" if remote.host else "on your host")
