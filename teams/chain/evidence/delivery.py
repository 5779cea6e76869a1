"""Bringing proven work to the user's branch. Their tree changes only by a fast-forward that loses nothing."""

from relay.supervisor.store import files
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.model import Model
from relay.supervisor.store.overwrites import files_in_the_way, merge_command
from relay.supervisor.text import one_line, some
from relay.teams.chain.mail.paths import ChainPaths

REFS = "refs/relay/chain"
LATEST = f"{REFS}/latest"
_DELIVERED = f"{REFS}/delivered"
_FILES_LISTED = 40
_VERBS = {"A": "added", "D": "deleted"}
_IN_THE_WAY = "it would replace files that are not committed"


class Undelivered(Model):
    """A proven commit that is not on the user's branch."""

    commit: str
    reason: str
    """It names no file, because the Interpreter reads it."""
    detail: str = ""

    @classmethod
    def find(cls, paths: ChainPaths, user: Git, commit: str) -> "Undelivered | None":
        """Why the last attempt failed, if this commit is still missing from the branch."""
        if not commit or not user.resolve(commit)[0] or is_delivered(user, commit):
            return None
        try:
            last = cls.model_validate_json(paths.delivery.read_bytes())
        except (FileNotFoundError, ValueError):
            last = None
        return last if last and last.commit == commit else cls(commit=commit, reason="its delivery is still to come")

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.delivery, self.model_dump_json(), durable=False)

    def describe(self, user: Git) -> str:
        """With the command that takes the work, unless that would destroy a file of the user's."""
        why = f"{self.reason} ({self.detail})" if self.detail else self.reason
        if found := files_in_the_way(user, self.commit):
            names = one_line(some(found, 10), 600)
            return f"{why}. Commit {self.commit[:12]} would replace your {names}. Move that away before you merge it."
        return f"{why}. To take it: {merge_command(self.commit[:12])}"


def is_delivered(user: Git, commit: str) -> bool:
    """A delivery that the user has since undone still counts."""
    return any(tip and user.is_ancestor(commit, tip) for tip in user.resolve("HEAD", _DELIVERED))


def current_branch(user: Git) -> str:
    return user.attempt("symbolic-ref", "-q", "HEAD") or ""


def deliver(user: Git, commit: str, branch: str) -> Undelivered | None:
    """`branch` is the one that the work started from."""
    head, detail = user.resolve("HEAD")[0], ""
    if operation := user.unfinished_operation():
        reason = f"a {operation} is in progress"
    elif not branch or current_branch(user) != branch:
        reason = "the branch that the work started from is not checked out"
    elif head and not user.is_ancestor(head, commit):
        reason = "the branch has commits of its own"
    elif files_in_the_way(user, commit) or (head is None and user("ls-files")):
        reason = _IN_THE_WAY
    else:
        try:
            user("merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
        except GitError as error:
            reason, detail = "git refused the merge", one_line(str(error), 300).rstrip(".")
        else:
            user("update-ref", _DELIVERED, commit)
            return None
    return Undelivered(commit=commit, reason=reason, detail=detail)


def list_files(user: Git, old: str | None, new: str) -> list[str]:
    old = old or user("hash-object", "-t", "tree", "--stdin")
    fields = user.paths("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new)
    pairs = zip(fields[::2], fields[1::2], strict=True)
    lines = [f"  {_VERBS.get(how, 'changed'):<8}{one_line(path)}" for how, path in pairs]
    if more := lines[_FILES_LISTED:]:
        return [*lines[:_FILES_LISTED], f"  and {len(more)} more"]
    return lines
