"""What of a builder's clone goes into its commit: only what it meant, and only what the user can get."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from relay.supervisor.store.clone import hazards
from relay.supervisor.store.clone.clone import Clone
from relay.supervisor.store.clone.index import ABSENT, SUBMODULE, Change, literal
from relay.supervisor.store.clone.leaks import leaks
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.text import counted, one_line, some

_FILES_LISTED = 40
_PATHS_PER_CALL = 500
_ENCRYPTING = re.compile(r"crypt|sops|strongbox|vault|secret", re.IGNORECASE)


class CloneSnapshot(NamedTuple):
    tree: str
    changes: Sequence[Change]
    notes: Sequence[str]
    """What was left out and why, for the builder."""
    warnings: Sequence[str]
    """What the user should hear as well."""

    def describe(self) -> str:
        lines = [f"It commits {counted(len(self.changes), 'file')}:"] if self.changes else []
        lines += [f"  {_verb(one):<8}{one_line(one.path)}" for one in self.changes[:_FILES_LISTED]]
        if more := self.changes[_FILES_LISTED:]:
            lines.append(f"  and {len(more)} more")
        return "\n".join([*lines, *self.notes, *(f"Warning: {warning}." for warning in self.warnings)])


def snapshot(clone: Clone, base: str, leave_out: Sequence[str] = (), *, strict: bool = True) -> CloneSnapshot:
    """Everything that is not ignored, with the paths in `leave_out` and the carried ones as `base` has them.

    Of the user's repository it needs only the objects. `strict` refuses conflicts and unreadable files.
    """
    git = clone.git
    staged = clone.index.stage_everything(base, strict=strict)
    unwanted = _under([*leave_out, *clone.directory.carried.read()])
    own = [one for one in staged.changes if unwanted(one.path)]
    line_ends = _changed_by_line_end_rules(git, base, staged.changes)
    out_of_reach = [one for one in staged.changes if one.new_mode == SUBMODULE and not _user_can_get(git, one)]
    meant = [one.path for one in staged.changes if not unwanted(one.path)]
    locked, leaking = set(_locked_by_filter(git, meant)), leaks(clone, base, meant)
    undone = {
        *own,
        *line_ends,
        *out_of_reach,
        *(one for one in staged.changes if one.path in locked or one.path in leaking),
    }
    if any(one.old_mode == ABSENT for one in out_of_reach):
        undone |= {one for one in staged.changes if one.path == ".gitmodules"}
    clone.index.undo(list(undone))
    changes = [one for one in staged.changes if one not in undone]
    reasons = {
        "a round never holds them": [one.path for one in own],
        "they are copies of the project": staged.other_clones,
        "only git's rules for line ends changed them": [one.path for one in line_ends],
    }
    notes = [f"Left out, because {reason}: {some(paths, 10)}." for reason, paths in reasons.items() if paths]
    if made := clone.edits_to_setup_files():
        notes.append(
            f"Left out, because setup made them: {some(made, 10)}. To keep one, `git add -f` it and submit again."
        )
    warnings = [
        f"the work in the submodule {one_line(path)} is left out, because a round can only point a submodule "
        "at a commit that the user can get"
        for path in dict.fromkeys([*(one.path for one in out_of_reach), *_edited_submodules(clone)])
    ]
    if locked:
        warnings.append(
            f"the changes to {some(sorted(locked), 10)} are left out, because the repository is locked "
            "and they would be committed unencrypted"
        )
    if leaking:
        warnings.append(
            f"the changes to {some(list(leaking), 10)} are left out, because they hold the value of "
            f"{some(sorted(set(leaking.values())))}"
        )
    warnings += hazards.in_working_tree(git, changes)
    return CloneSnapshot(clone.index.write_tree(), changes, notes, warnings)


def salvage(clone: Clone, base: str, leave_out: Sequence[str] = ()) -> CloneSnapshot:
    """For the supervisor, after a session: all that can be read, even if git no longer works in the clone."""
    clone.unlock()
    with suppress(GitError, OSError):
        return snapshot(clone, base, leave_out, strict=False)
    clone.rebuild(base)
    # The list of what was carried may have been lost with the rest.
    return snapshot(clone, base, [*leave_out, *(item.path for item in clone.carry or ())], strict=False)


def _under(paths: Sequence[str]) -> Callable[[str], bool]:
    prefixes = tuple(f"{path.rstrip('/').casefold()}/" for path in paths)
    return lambda path: f"{path.casefold()}/".startswith(prefixes)


def _verb(change: Change) -> str:
    if change.old_mode == ABSENT:
        return "added"
    return "deleted" if change.new_mode == ABSENT else "changed"


def _changed_by_line_end_rules(git: Git, base: str, changes: Sequence[Change]) -> list[Change]:
    """A file that was committed with CRLF before a rule said `text` loses its CRs in `git add`, though untouched."""
    if any(os.path.basename(one.path) == ".gitattributes" for one in changes):
        return []  # The round sets new rules, so it means their effect.
    edited = [one for one in changes if one.old_mode == one.new_mode and one.new_mode.startswith("100")]
    suspects = [one for one in edited if _has_crlf(git, one.path)]
    found = []
    for start in range(0, len(suspects), _PATHS_PER_CALL):
        batch = suspects[start : start + _PATHS_PER_CALL]
        paths = literal(one.path for one in batch)
        counts = git.paths("diff-index", "-z", "--cached", "--numstat", "--ignore-cr-at-eol", base, "--", *paths)
        differing = {line.split("\t", 2)[2] for line in counts if not line.startswith("0\t0\t")}
        endings = git.paths("ls-files", "-z", "--eol", "--", *paths)
        converted = {line.partition("\t")[2] for line in endings if line.startswith("i/lf")} - differing
        found += [one for one in batch if one.path in converted]
    return found


def _has_crlf(git: Git, path: str) -> bool:
    with suppress(OSError), (git.root / path).open("rb") as file:
        while block := file.read(1 << 20):
            if b"\0" in block:
                return False
            if b"\r" in block:
                return True
    return False


def _user_can_get(git: Git, change: Change) -> bool:
    """Whether the user's own copy of the submodule has the commit, or else the server that it was cloned from."""
    inner = Git(git.root / change.path, git.root / change.path / ".git")
    alternates = inner.directory / "objects" / "info" / "alternates"
    if alternates.is_file():
        theirs = {"GIT_OBJECT_DIRECTORY": os.fsdecode(alternates.read_bytes()).rstrip("\n")}
        with suppress(GitError):
            return inner("cat-file", "-t", change.new_id, env=theirs) == "commit"
        return False
    url = inner.attempt("config", "remote.origin.url") or ""
    is_served = re.match(r"(?!file:)[^/]+:", url) is not None
    return is_served and bool(inner.attempt("for-each-ref", f"--contains={change.new_id}", "refs/remotes/origin"))


def _edited_submodules(clone: Clone) -> list[str]:
    if not (clone.path / ".gitmodules").exists():
        return []
    found = []
    for path in clone.index.submodules():
        inner = Git(clone.path / path, clone.path / path / ".git")
        if inner.directory.exists():
            is_edited = inner.attempt("status", "--porcelain", "--ignore-submodules=none") != ""
        else:
            is_edited = inner.root.is_dir() and any(inner.root.iterdir())
        if is_edited:
            found.append(path)
    return found


def filter_encrypts(name: str) -> bool:
    """Of a filter that is not set up, only the name is known: git-crypt, transcrypt's `crypt`, and their like."""
    return _ENCRYPTING.search(name) is not None


def paths_by_filter(git: Git, paths: Sequence[str]) -> dict[str, list[str]]:
    fields = git("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(paths))).split("\0")
    found: dict[str, list[str]] = {}
    for path, name in zip(fields[::3], fields[2::3], strict=False):
        if name not in ("unspecified", "unset", "set"):
            found.setdefault(name, []).append(path)
    return found


def _locked_by_filter(git: Git, paths: Sequence[str]) -> list[str]:
    """Those that should be encrypted by a filter which is not set up, as after `git-crypt lock`."""
    if not _may_be_filtered(git, paths):
        return []
    return [
        path
        for name, filtered in paths_by_filter(git, paths).items()
        if filter_encrypts(name)
        and not any(git.attempt("config", f"filter.{name}.{key}") for key in ("clean", "process"))
        for path in filtered
    ]


def _may_be_filtered(git: Git, paths: Sequence[str]) -> bool:
    """It spares most rounds a call to git."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    for file in (git.directory / "info" / "attributes", *(git.root / one / ".gitattributes" for one in folders)):
        with suppress(OSError):
            if b"filter=" in file.read_bytes():
                return True
    return False
