"""The Builder's private clone. The user's working tree changes only by a fast-forward that git finds safe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import AS_RELAY, Git, GitError
from relay.supervisor.text import one_line

_REFS = "refs/relay/chain"
_LATEST = f"{_REFS}/latest"
_DELIVERED = f"{_REFS}/delivered"
_BASE = "refs/relay/base"
_MOST_COMMITS = 100
_FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head")


class BuilderClone:
    def __init__(self, user: Git, place: Path) -> None:
        self.user = user
        self.root = place
        self.clone = Clone(user, place)
        self.git = self.clone.git
        self.setup_mark = self.git.directory / "relay-setup"
        self._branch_mark = self.git.directory / "relay-branch"
        self._trial_mark = self.git.directory / "relay-trial"

    def prepare(self) -> None:
        """Make the clone, undo what an interrupted command left in it, and catch up with the user's commits."""
        if not self._branch_mark.exists():
            self._create()
        self.clone.unlock()
        if self._trial_mark.exists():
            self._restore(self._trial_mark.read_text())
        theirs, ours = self.user.resolve("HEAD")[0], self.clone.condition()
        if theirs and not ours.is_dirty and self._loses_nothing(theirs, ours.head):
            if theirs != ours.head:
                self._start_from(theirs)
            if self._branch_mark.read_text() != self._user_branch():
                files.replace(self._branch_mark, self._user_branch())

    def abandon(self, keep: str) -> None:
        """Set aside whatever was made after `keep`, the last proven commit. It stays reachable by ref."""
        if not self._branch_mark.exists() and not self.user.resolve(_LATEST)[0]:
            return
        self.prepare()
        self.commit("Work that was set aside unproven\n")
        if keep and not self.is_delivered(keep):
            self.clone.reset(keep)
        else:
            self._start_from(self.user.resolve("HEAD")[0] or self._empty_commit())
        self.user("update-ref", _LATEST, self.git("rev-parse", "HEAD"))

    def commit(self, message: str) -> str:
        """Commit everything here, and pin it in the user's repository."""
        self.clone.stage_everything("HEAD")
        if self.git.attempt("diff", "--cached", "--quiet") is None:
            self.git("commit", "-q", "-F", "-", stdin=message.encode())
        commit = self.git("rev-parse", "HEAD")
        self.user(*_FETCH, str(self.root), f"+HEAD:{_REFS}/commits/{commit}", f"+HEAD:{_LATEST}")
        return commit

    def commits_since(self, proven: Sequence[str]) -> list[str]:
        """The commits made here after these ones, and after the user's own."""
        others = (f"^{commit}" for commit in (*proven, _BASE))
        return self.git("rev-list", "--ignore-missing", f"--max-count={_MOST_COMMITS}", "HEAD", *others).split()

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Whatever a command writes here is gone afterwards, so it is never taken for the Builder's work."""
        files.replace(self._trial_mark, commit := self.git("rev-parse", "HEAD"))
        try:
            yield
        finally:
            self._restore(commit)

    def is_delivered(self, commit: str) -> bool:
        """A delivery that the user has since undone still counts."""
        return any(tip and self.user.is_ancestor(commit, tip) for tip in self.user.resolve("HEAD", _DELIVERED))

    def deliver(self, commit: str) -> str | None:
        """Returns the reason when the user's branch has to stay as it is."""
        head = self.user.resolve("HEAD")[0]
        if operation := self.user.unfinished_operation():
            return f"a {operation} is in progress"
        if not self._user_branch() or self._user_branch() != self._branch_mark.read_text():
            return "the branch that the work started from is not checked out"
        if head and not self.user.is_ancestor(head, commit):
            return "your branch has commits of its own"
        if head is None and (
            self.user("ls-files") or any((self.user.root / p).exists() for p in self._tracked(commit))
        ):
            return "files of yours that were never committed are in the way"
        try:
            self.user("merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
        except GitError as error:
            return one_line(str(error), 300)
        self.user("update-ref", _DELIVERED, commit)
        return None

    def _create(self) -> None:
        latest, head = self.user.resolve(_LATEST, "HEAD")
        if latest and not self.is_delivered(latest):
            self.clone.reset(latest)
        else:
            self._start_from(head or self._empty_commit())
        files.replace(self._branch_mark, self._user_branch())

    def _start_from(self, commit: str) -> None:
        self.clone.reset(commit)
        self.git("update-ref", _BASE, commit)

    def _loses_nothing(self, theirs: str, ours: str) -> bool:
        """Whether the user's commit can replace ours. They may have reworded or undone a delivery."""
        if self.git.resolve(_BASE) == [ours] or self.git.is_ancestor(ours, theirs):
            return True
        return self._branch_mark.read_text() == self._user_branch() and self.is_delivered(ours)

    def _empty_commit(self) -> str:
        """A beginning for a repository that has none."""
        return self.user("commit-tree", self.user("mktree"), "-m", "Begin", env=AS_RELAY)

    def _restore(self, commit: str) -> None:
        self.clone.clean(commit)
        files.remove(self._trial_mark)

    def _tracked(self, commit: str) -> list[str]:
        return self.user.paths("ls-tree", "-r", "-z", "--name-only", commit)

    def _user_branch(self) -> str:
        return self.user.attempt("symbolic-ref", "-q", "HEAD") or ""


def has_uncommitted_work(git: Git, state: Path) -> bool:
    """The chain's own files, under `state`, do not count."""
    return bool(git.uncommitted(*([str(state.relative_to(git.root))] if git.root in state.parents else [])))
