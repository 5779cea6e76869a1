"""The Builder's private clone, and the commits that Relay makes of its work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor import upgrade
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone, contents, message
from relay.supervisor.store.git import AS_RELAY, Git, GitError
from relay.supervisor.store.model import Model
from relay.supervisor.store.signing import signed
from relay.teams.chain.evidence.delivery import LATEST, REFS, current_branch, is_delivered
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.disk import read_state

_MOST_COMMITS = 100
_TRAILER = "Relay-Chain: `relay chain trace` on this commit says why"


class _ClonePosition(Model):
    """Kept beside the clone, so that it outlives whatever a session does inside."""

    branch: str
    """The user's, when the work started from it."""
    base: str
    """The user's commit that the work started from."""
    tip: str
    """The last commit that Relay made or checked out here."""


@dataclass(frozen=True)
class BuilderCommit:
    commit: str
    notes: Sequence[str] = ()
    """What was left out, and why."""
    warnings: Sequence[str] = ()
    is_new: bool = False
    """The clone held something that Relay had not seen."""


class LeftOut(Model):
    """What the latest commit of the Builder's work lacks. It is made after the session, so the next one is told."""

    notes: Sequence[str] = ()

    @classmethod
    def read(cls, paths: ChainPaths) -> "LeftOut":
        return read_state(paths.left_out, cls) or cls()

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.left_out, self.model_dump_json())


class SetAside(Model):
    """The latest work that was taken out of the Builder's clone, because its behaviours ended unsatisfied."""

    after: int = -1
    """The seq of the ledger's last message at that moment."""
    behaviours: Sequence[str] = ()
    commit: str | None = None

    @classmethod
    def read(cls, paths: ChainPaths) -> "SetAside":
        return read_state(paths.set_aside, cls) or cls()

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.set_aside, self.model_dump_json())


def hiding_place(clone: Path) -> Path:
    return clone.with_name(f"{clone.name}.hidden")


class BuilderClone:
    """`leave_out` are the paths that no commit of the Builder's work changes."""

    def __init__(self, clone: Clone, leave_out: Sequence[str] = ()) -> None:
        self.user = clone.origin
        self.root = clone.path
        self.clone = clone
        self._leave_out = leave_out
        self._position_file = clone.path.with_name(f"{clone.path.name}.json")
        upgrade.move_builders_marks(clone, self._position_file, LATEST)

    @property
    def branch(self) -> str:
        position = self._position()
        return position.branch if position else current_branch(self.user)

    def prepare(self) -> None:
        """Make the clone if it is missing, and catch up with the user's commits where that loses nothing."""
        self._bring_back()
        position = self._position()
        if not position or not self.root.is_dir():
            position = self._create(position)
        theirs = self.user.resolve("HEAD")[0]
        if theirs and not self.has_new_work() and self._loses_nothing(theirs, position):
            if theirs != position.tip:
                self.clone.reset(theirs)
            self._save(_ClonePosition(branch=current_branch(self.user), base=theirs, tip=theirs))

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Meanwhile no path, link or installed package leads into the clone. Its work must be committed first."""
        files.delete(hiding_place(self.root))
        self.root.rename(hiding_place(self.root))
        try:
            yield
        finally:
            self._bring_back()

    def _bring_back(self) -> None:
        if hiding_place(self.root).is_dir():
            files.delete(self.root)  # A command may have made a folder of that name.
            hiding_place(self.root).rename(self.root)

    def has_new_work(self) -> bool:
        self.clone.unlock()
        try:
            condition = self.clone.condition()
        except GitError:
            return True
        return condition.is_dirty or condition.head != self._known().tip

    def abandon(self, keep: str) -> None:
        """Set aside whatever was made after `keep`, the last proven commit. It stays reachable by ref."""
        if not self._position() and not self.user.resolve(LATEST)[0]:
            return
        self.prepare()
        self.commit("Work that was set aside unproven")
        if keep and not is_delivered(self.user, keep):
            position = self._known().model_copy(update={"tip": keep})
        else:
            position = self._at_the_users_commit()
        self.user("update-ref", LATEST, position.tip)
        self.clone.reset(position.tip)
        self._save(position)

    def commit(self, subject: str) -> BuilderCommit:
        """Make one commit of all that is new here, by the rules for a round, and pin it in the user's repository."""
        position = self._known()
        if not self.has_new_work():
            return BuilderCommit(position.tip)
        found, commit = contents.salvage(self.clone, position.tip, self._leave_out), position.tip
        if found.changes:
            text = message.compose(self.clone.git, position.tip, subject, _TRAILER)
            commit = signed(self.user, self.clone.publish(found.tree, position.tip, text, LATEST))
            updates = f"update {LATEST} {commit}\nupdate {REFS}/commits/{commit} {commit}\n"
            self.user("update-ref", "--stdin", stdin=updates.encode())
        self._save(position.model_copy(update={"tip": commit}))
        self.clone.clean(commit)
        return BuilderCommit(commit, found.notes, found.warnings, is_new=True)

    def base_of(self, commit: str) -> str:
        """The latest of the user's commits that this one builds on."""
        base, shared = self._known().base, self.user.attempt("merge-base", "HEAD", commit)
        if shared and (self.user.is_ancestor(base, shared) or not self.user.is_ancestor(base, commit)):
            return shared
        return base

    def commits_since(self, proven: Sequence[str]) -> list[str]:
        """The commits made here after these ones, and after the user's own."""
        position = self._known()
        others = (f"^{commit}" for commit in (*proven, position.base))
        return self.user("rev-list", "--ignore-missing", f"--max-count={_MOST_COMMITS}", position.tip, *others).split()

    def _create(self, earlier: _ClonePosition | None) -> _ClonePosition:
        position, latest = self._at_the_users_commit(), self.user.resolve(LATEST)[0]
        if latest and not is_delivered(self.user, latest):
            base = self.user.attempt("merge-base", position.base, latest) or position.base
            position = (earlier or position.model_copy(update={"base": base})).model_copy(update={"tip": latest})
        self.clone.reset(position.tip)
        self._save(position)
        return position

    def _at_the_users_commit(self) -> _ClonePosition:
        """A repository with no commit gets an empty one to begin from."""
        head = self.user.resolve("HEAD")[0]
        head = head or self.user("commit-tree", self.user("mktree"), "-m", "Begin", env=AS_RELAY)
        return _ClonePosition(branch=current_branch(self.user), base=head, tip=head)

    def _loses_nothing(self, theirs: str, ours: _ClonePosition) -> bool:
        """Whether the user's commit can replace ours. They may have reworded or undone a delivery."""
        if ours.base == ours.tip or self.user.is_ancestor(ours.tip, theirs):
            return True
        return ours.branch == current_branch(self.user) and is_delivered(self.user, ours.tip)

    def _known(self) -> _ClonePosition:
        return self._position() or self._create(None)

    def _position(self) -> _ClonePosition | None:
        position = read_state(self._position_file, _ClonePosition)
        return position if position and all(self.user.resolve(position.base, position.tip)) else None

    def _save(self, position: _ClonePosition) -> None:
        files.replace(self._position_file, position.model_dump_json())


def has_uncommitted_work(git: Git, state: Path) -> bool:
    """The chain's own files, under `state`, do not count."""
    own = [str(state.relative_to(git.root))] if git.root in state.parents else []
    return bool(git.uncommitted(*own))
