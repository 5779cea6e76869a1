"""Spare hard links to the files that git cannot bring back: the user's ignored files, and the team's own record.

`git clean` and `git stash --all` only unlink a file, so a second link in the git directory keeps it. No content is read
or copied, which keeps large folders cheap and secrets out of every record.
"""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.store.clone.leaks import files_with_keys
from relay.supervisor.store.git import AS_RELAY, Git
from relay.supervisor.store.lock import locked
from relay.supervisor.store.model import Model
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import some
from relay.teams.disk import read_state

LARGE_BYTES = 20 * 1024**2
_COPIED_BYTES = 200 * 1024**2
_SETTINGS = (".gitignore", "relay.json")
"""Kept although they are only untracked. Without its .gitignore, a secret would go into the next commit."""
_TOOL_FOLDERS = ("node_modules", "__pycache__")
_TOOL_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", ".git")
_DATABASE_LOGS = ("wal", "shm", "journal")
_IGNORE_RULE = b"# Relay removes this file when the run ends.\n*\n"
_USERS_OWN = ("prompts", "topology.json")
"""What people edit in a team's folder."""


class _SessionStart(Model):
    paths: list[str]
    """The files and folders that are kept, from the root of the repository."""
    stash: str


@dataclass
class _Losses:
    put_back: list[Path] = field(default_factory=list)
    displaced: list[Path] = field(default_factory=list)
    """Something else is in their place, or the folder that held them is in use without them."""


def repository_of(project: Path) -> Git | None:
    """None also where a repository further up ignores the project."""
    # The CLIs' own sandboxes leave .git folders behind that are no repositories.
    if not any((one / ".git").is_file() or (one / ".git/HEAD").exists() for one in (project, *project.parents)):
        return None
    git = Git.discover(project)
    return None if git.root != project.resolve() and git.attempt("check-ignore", str(project)) else git


class Backup:
    """One team's. Outside a git repository it does nothing."""

    def __init__(self, team: str, project: Path, state: Path) -> None:
        self._team = team
        self._project = project
        self._state = state.resolve()
        self._started = datetime.now().strftime("%Y-%m-%d-%H%M%S")

    @contextmanager
    def during_run(self, say: Callable[[str], None]) -> Iterator[None]:
        """Meanwhile git ignores the record, so that a plain `git clean` or `git stash -u` passes it by."""
        try:
            self.keep_record()
            yield
        finally:
            if self._git:
                self._end_session(say)
                ignore = self._state / ".gitignore"
                if ignore.is_file() and ignore.read_bytes() == _IGNORE_RULE:
                    files.remove(ignore)
                files.delete(self._folder)

    @contextmanager
    def during_session(self, say: Callable[[str], None]) -> Iterator[None]:
        try:
            if self._git:
                self._end_session(say)  # One that a crash cut short.
                self._begin_session(self._git, say)
            yield
        finally:
            if self._git:
                self._end_session(say)

    def keep_record(self) -> None:
        if self._git and self._git.root in self._state.parents:
            self.put_back_record()
            if not (ignore := self._state / ".gitignore").exists():
                files.replace(ignore, _IGNORE_RULE, durable=False)
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock():
                _Linker().mirror(self._state, self._folder / "record")
                files.replace(self._folder / "stash", _latest_stash(self._git), durable=False)

    def put_back_record(self) -> bool:
        """Whether git had removed a log, or taken it back to an earlier length. It is cheap when nothing is lost."""
        if not self._git or not self._lost_logs():
            return False
        with self._lock():
            for log in self._lost_logs():
                files.remove(self._state / log.name)
            _Linker().fill(self._folder / "record", self._state)
            with suppress(FileNotFoundError):
                _unstash_record(self._git, (self._folder / "stash").read_text(), self._state)
        return True

    def put_back(self) -> None:
        """The record, and whatever the session in progress has removed so far."""
        self.put_back_record()
        if self._git and (start := read_state(self._folder / "session.json", _SessionStart)):
            self._restore(self._git, start)

    @cached_property
    def _git(self) -> Git | None:
        with suppress(RelayError):
            return repository_of(self._project)
        return None

    @cached_property
    def _folder(self) -> Path:
        assert self._git
        key = hashlib.sha256(os.fsencode(os.path.relpath(self._state, self._git.root))).hexdigest()[:8]
        return self._git.directory / "relay-spare" / f"{self._team}-{key}"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        with locked(self._folder / "lock", timeout=60, refusal=f"Another process keeps {self._folder} locked."):
            yield

    def _lost_logs(self) -> list[Path]:
        return [log for log in (self._folder / "record").glob("*.jsonl") if _is_cut(self._state / log.name, log)]

    def _begin_session(self, git: Git, say: Callable[[str], None]) -> None:
        self.keep_record()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths = [path for path in _unprotected(git) if not _is_record(git, path, self._state)]
        linker = _Linker()
        for path in paths:
            linker.mirror(git.root / path, self._folder / "files" / path)
        if linker.failed:
            names = _names(git, linker.failed)
            say(f"Warning: Relay can neither link nor copy {names}, so it could not undo a `git clean` of that.")
        start = _SessionStart(paths=paths, stash=_latest_stash(git))
        files.replace(self._folder / "session.json", start.model_dump_json())

    def _end_session(self, say: Callable[[str], None]) -> None:
        assert self._git
        git, mark = self._git, self._folder / "session.json"
        self.put_back_record()
        if not (start := read_state(mark, _SessionStart)):
            return
        losses = self._restore(git, start)
        if losses.put_back:
            say(f"Put back, because git has no copy and it was removed in the session: {_names(git, losses.put_back)}.")
        # Only the first version of a path is the user's. Later ones are what the sessions have built.
        aside = self._folder.with_name(f"set-aside-{self._started}")
        if fresh := [path for path in losses.displaced if not os.path.lexists(aside / path.relative_to(git.root))]:
            aside.mkdir(mode=0o700, exist_ok=True)
            for path in (path.relative_to(git.root) for path in fresh):
                _Linker().fill(self._folder / "files" / path, aside / path)
            say(f"Replaced or removed in the session: {_names(git, fresh)}. What you had is in {aside}.")
        files.remove(mark)

    def _restore(self, git: Git, start: _SessionStart) -> _Losses:
        losses = _Losses()
        # SQLite removes its log when it closes a database, and an old one could corrupt that database.
        paths = [path for path in start.paths if not _is_log_of_present_database(git.root / path)]
        for path in paths:
            _restore(self._folder / "files" / path, git.root / path, losses)
        if losses.put_back:
            _unstash_files(git, start.stash, losses.put_back)
        return losses


class _Linker:
    """Where the file system has no hard links, it copies files that are not large, up to a total."""

    def __init__(self) -> None:
        self.failed: list[Path] = []
        self._room = _COPIED_BYTES

    def mirror(self, source: Path, target: Path) -> None:
        """Afterwards `target` holds what `source` does. Links that are right already cost no system call."""
        if not _is_folder(source):
            if not _is_same(source, target):
                files.delete(target)
                self.fill(source, target)
            return
        try:
            if not _is_folder(target):
                files.remove(target)
                target.mkdir(mode=source.stat().st_mode | 0o700, parents=True)
            theirs, ours = _entries(source), _entries(target)
        except OSError:
            self.failed.append(source)
            return
        for name in ours.keys() - theirs.keys():
            files.delete(target / name)
        for name, entry in theirs.items():
            if entry.is_dir(follow_symlinks=False) or (name in ours and ours[name].inode() != entry.inode()):
                self.mirror(source / name, target / name)
            elif name not in ours:
                self._link(entry.path, os.path.join(target, name))

    def fill(self, source: Path, target: Path) -> None:
        """Add what `target` lacks, and replace nothing."""
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if _is_folder(source):
                self.mirror(source, target)
            else:
                self._link(str(source), str(target))
        elif _is_folder(source) and _is_folder(target):
            for name in os.listdir(source):
                self.fill(source / name, target / name)

    def _link(self, source: str, target: str) -> None:
        try:
            os.link(source, target, follow_symlinks=False)
        except OSError:
            with suppress(OSError):
                if (size := os.lstat(source).st_size) <= min(LARGE_BYTES, self._room):
                    self._room -= size
                    shutil.copy2(source, target, follow_symlinks=False)
                    return
            self.failed.append(Path(source))


def _unprotected(git: Git) -> Iterator[str]:
    """What is ignored, in submodules too, and the untracked files that no saved commit would hold."""
    options = ("--porcelain", "-z", "--no-renames", "--ignored=matching", "-uall", "--ignore-submodules=all")
    entries = git.paths("status", *options)
    yield from files_with_keys(git.root, (entry[3:] for entry in entries if entry[:2] == "??"), LARGE_BYTES)
    for entry in entries:
        mark, path = entry[:2], git.root / entry[3:]
        is_large = mark == "??" and (entry.endswith("/") or (path.is_file() and path.stat().st_size > LARGE_BYTES))
        if mark == "!!" or is_large or (mark == "??" and path.name in _SETTINGS):
            yield entry[3:].rstrip("/")
    if (git.root / ".gitmodules").exists():
        for entry in git.paths("ls-files", "-z", "--stage"):
            name = entry.partition("\t")[2]
            if entry.startswith("160000") and (git.root / name / ".git").exists():
                yield from (f"{name}/{inner}" for inner in _unprotected(Git.discover(git.root / name)))


def _restore(spare: Path, place: Path, losses: _Losses) -> None:
    if not os.path.lexists(spare) or _is_same(spare, place):
        return
    if not os.path.lexists(place):
        try:
            (linker := _Linker()).fill(spare, place)
            (losses.displaced if linker.failed else losses.put_back).append(place)
        except OSError:  # A file stands where its folder was.
            losses.displaced.append(place)
    elif _is_folder(spare) and _is_folder(place):
        # Old files among those that a package manager has just installed would break the installation.
        if spare.name not in _TOOL_FOLDERS and not any((spare / mark).exists() for mark in _TOOL_MARKS):
            _restore_folder(spare, place, losses)
    elif not _has_same_content(spare, place):
        losses.displaced.append(place)


def _restore_folder(spare: Path, place: Path, losses: _Losses) -> None:
    ours, theirs = _entries(spare), _entries(place)
    untouched = {name for name in ours.keys() & theirs.keys() if ours[name].inode() == theirs[name].inode()}
    for name in sorted(ours.keys() - untouched):
        if untouched and name not in theirs and not ours[name].is_dir(follow_symlinks=False):
            losses.displaced.append(place / name)  # The folder was not swept. A program may be managing its files.
        else:
            _restore(spare / name, place / name, losses)


def _is_cut(log: Path, spare: Path) -> bool:
    if not log.exists():
        return True
    return log.stat().st_size < spare.stat().st_size and spare.read_bytes().startswith(log.read_bytes())


def _is_record(git: Git, path: str, state: Path) -> bool:
    is_inside = git.root in state.parents and (git.root / path).is_relative_to(state)
    return is_inside or ".relay" in path.split("/")


def _is_log_of_present_database(path: Path) -> bool:
    database, _, suffix = path.name.rpartition("-")
    return suffix in _DATABASE_LOGS and bool(database) and path.with_name(database).exists()


def _is_same(one: Path, other: Path) -> bool:
    """A link to the same file, or an up-to-date copy of it on another file system."""
    with suppress(OSError):
        first, second = one.lstat(), other.lstat()
        is_copy = (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)
        return not _is_folder(one) and (os.path.samestat(first, second) or (is_copy and first.st_dev != second.st_dev))
    return False


def _has_same_content(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.readlink() == other.readlink() if one.is_symlink() else filecmp.cmp(one, other, shallow=False)
    return False


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _entries(folder: Path) -> dict[str, os.DirEntry[str]]:
    with os.scandir(folder) as found:
        return {entry.name: entry for entry in found}


def _names(git: Git, paths: list[Path]) -> str:
    return some([os.path.relpath(path, git.root) for path in paths], 10)


def _latest_stash(git: Git) -> str:
    return git.resolve("refs/stash")[0] or ""


def _unstash_files(git: Git, earlier: str, paths: Sequence[Path]) -> None:
    """`earlier` is the latest stash from before the files were removed. That one is never touched."""
    _unstash(git, earlier, [_literal(git, path) for path in paths], [])


def _unstash_record(git: Git, earlier: str, state: Path) -> None:
    record = [_literal(git, state)]
    _unstash(git, earlier, record, [*record, *(_literal(git, state / name, "exclude,") for name in _USERS_OWN)])


def _unstash(git: Git, earlier: str, untracked: Sequence[str], tracked: Sequence[str]) -> None:
    """Take what Relay has put back out of the latest stash, as git refuses to pop one over files that exist.

    Everything else in it stays. That also leaves no ref to a commit of the user's ignored secrets.
    """
    if (stash := _latest_stash(git)) in ("", earlier):
        return
    base, staged, *others = git("rev-parse", f"{stash}^@").split()
    empty = git("mktree")
    parents = [base, _reset(git, staged, base, tracked, [base])]
    parents += [_reset(git, commit, empty, untracked, []) for commit in others]
    if (rewritten := _reset(git, stash, base, tracked, parents)) != stash:
        subject = git("log", "-1", "--no-show-signature", "--format=%s", stash)
        git("stash", "store", "--quiet", "--message", subject, rewritten, env=AS_RELAY)
        git("stash", "drop", "--quiet", "stash@{1}")


def _reset(git: Git, commit: str, source: str, paths: Sequence[str], parents: Sequence[str]) -> str:
    """The commit with these parents, and with these paths as `source` has them."""
    old_tree, *old_parents = git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").split()
    with temporary_folder("relay-stash-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git("read-tree", commit, env=env)
        if paths:
            listed = "\0".join(paths).encode(errors="surrogateescape")
            git("reset", "--quiet", source, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed, env=env)
        tree = git("write-tree", env=env)
    if (tree, list(parents)) == (old_tree, old_parents):
        return commit
    message = git.raw("log", "-1", "--no-show-signature", "--format=%B", commit)
    return git("commit-tree", tree, *(word for one in parents for word in ("-p", one)), stdin=message, env=AS_RELAY)


def _literal(git: Git, path: Path, magic: str = "") -> str:
    return f":({magic}literal){path.relative_to(git.root)}"
