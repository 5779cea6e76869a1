"""Relay's own calls to git. They never prompt, never hear Ctrl+C, and wait for a lock that somebody else holds.

Of the programs that the user's settings name, only filters run in the user's tree: without them git would take an
encrypted file or one in LFS for changed, or store it as it is. Merge drivers run in clones alone, and hooks nowhere.
"""

import os
import re
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from relay.supervisor.backoff import Backoff
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import one_line

# Inherited from a git hook or an alias, these would aim every call at some other repository.
LOCATION_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "NAMESPACE", "PREFIX"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
    )
)
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_PAGER": "cat", "GCM_INTERACTIVE": "never"}
AS_RELAY = {f"GIT_{who}_{what}": "Relay" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.fsync=loose-object,reference", "core.quotePath=false"),
    *("gc.auto=0", "maintenance.auto=false", "commit.gpgSign=false", "color.ui=false", "submodule.recurse=false"),
    "core.fsyncMethod=fsync",  # On macOS the default does not flush the drive.
    *("log.showSignature=false", "merge.verifySignatures=false"),  # Both run gpg.program.
)
_RUN_NO_HOOK = frozenset(
    (
        *("cat-file", "check-attr", "commit-tree", "config", "diff-index", "diff-tree", "for-each-ref", "grep", "log"),
        *("ls-files", "ls-tree", "merge-base", "pack-objects", "rev-list", "rev-parse", "unpack-objects"),
        *("hash-object", "mktree"),
    )
)
"""These write neither the index nor a ref, so git need not be asked first which hooks there are."""
_RUN_DIFF_PROGRAMS = ("diff", "log", "show")
_TEXT_MERGE = "git merge-file --quiet %A %O %B || exit 1"
"""What git does with a file whose driver is not set up. A binary file is a conflict."""
_HELD_LOCK = re.compile(r"\.lock': File exists|could not lock config file .*: File exists")
_LOCK_BACKOFF = Backoff(first=0.1, longest=1, patience=20)
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class GitError(RelayError):
    def __init__(self, message: str) -> None:
        super().__init__(message, Exit.FAILURE)


class GitLocked(GitError):
    """Another process holds a lock, or died with it."""


class Git(NamedTuple):
    """A working tree and its git directory. Naming both keeps git from wandering up to a parent repository."""

    root: Path
    directory: Path

    @classmethod
    def discover(cls, start: Path) -> "Git":
        done = _spawn(["git", "rev-parse", "--show-toplevel", "--absolute-git-dir"], start, b"", None, {})
        if done.returncode:
            complaint = os.fsdecode(done.stderr)
            if "not a git repository" in complaint:
                raise RelayError(
                    f"{start} is not in a git repository.", remedy="Go to your project, or run `git init` here."
                )
            if "must be run in a work tree" in complaint:
                raise RelayError(
                    f"{start} is a git directory with no working tree.", remedy="Go to a checkout of the project."
                )
            raise RelayError(f"git cannot work in {start}: {one_line(complaint, 400)}")
        root, directory = os.fsdecode(done.stdout).splitlines()
        return cls(Path(root), Path(directory))

    @property
    def common_directory(self) -> Path:
        """Where objects and refs live. It differs from `directory` in a linked worktree."""
        pointer = self.directory / "commondir"
        return (self.directory / pointer.read_text().strip()).resolve() if pointer.exists() else self.directory

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).rstrip("\n")

    def raw(
        self,
        *args: str,
        stdin: bytes | IO[bytes] = b"",
        stdout: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
        may_exit: Container[int] = (0,),
    ) -> bytes:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command, *rest = args
        own_diff = ("--no-ext-diff", "--no-textconv") if command in _RUN_DIFF_PROGRAMS else ()
        argv = ["git", f"--git-dir={self.directory}", f"--work-tree={self.root}", *settings, command, *own_diff, *rest]
        if command == "commit-tree" and isinstance(stdin, bytes):
            stdin = os.fsencode(hide(os.fsdecode(stdin)))
        variables = {**(env or {}), **_as_variables(self._programs_switched_off(command))}

        def call() -> bytes:
            done = _spawn(argv, self.root, stdin, stdout, variables)
            if done.returncode in may_exit:
                return done.stdout
            complaint = os.fsdecode(done.stderr or done.stdout or b"")
            problem = f"`git {command}` failed in {self.root}: {one_line(complaint, 600)}"
            raise GitLocked(problem) if _HELD_LOCK.search(complaint) else GitError(problem)

        return _LOCK_BACKOFF.retry(call, GitLocked)

    def _programs_switched_off(self, command: str) -> dict[str, str]:
        """Hooks and merge drivers have names of the user's choosing, and git has no one switch for them all."""
        if command in _RUN_NO_HOOK:
            return {}
        pattern = r"^(hook\..+\.(command|event)|merge\..+\.driver)$"
        keys = os.fsdecode(self.raw("config", "-z", "--name-only", "--get-regexp", pattern, may_exit=(0, 1))).split(
            "\0"
        )
        settings = {f"{key.rpartition('.')[0]}.enabled": "false" for key in keys if key.startswith("hook.")}
        if command == "merge-tree":
            settings |= {key: _TEXT_MERGE for key in keys if key.startswith("merge.")} | {"merge.renormalize": "false"}
            settings["merge.conflictStyle"] = "diff3"
        return settings

    def attempt(self, *args: str) -> str | None:
        """The output, or None when git says no."""
        try:
            return self(*args)
        except GitError:
            return None

    def users_setting(self, key: str, kind: str) -> str | None:
        """Of a setting that Relay overrides in its own calls, and whose value therefore comes last."""
        values = (self.attempt("config", f"--type={kind}", "--get-all", key) or "").split("\n")[:-1]
        return values[-1] if values else None

    def paths(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return [path for path in os.fsdecode(self.raw(*args)).split("\0") if path]

    def resolve(self, *names: str) -> list[str | None]:
        """The object id of each name, or None where it is missing, in one call."""
        answers = self("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode("\n".join(names) + "\n"))
        return [None if " " in answer else answer for answer in answers.split("\n")]

    def changed_paths(self, old: str, new: str) -> list[str]:
        return self.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)

    def merge_trees(self, ours: str, theirs: str, env: Mapping[str, str] | None = None) -> tuple[str, list[str]]:
        """The merged tree and the paths in conflict, with no working tree touched. It needs git 2.38."""
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        answer = self.raw("merge-tree", *options, ours, theirs, env=env, may_exit=(0, 1))
        tree, *conflicts = os.fsdecode(answer).split("\0")
        if not tree:
            raise GitError(f"`git merge-tree` could not merge {theirs[:12]} onto {ours[:12]} in {self.root}.")
        return tree, [path for path in conflicts if path]

    def recommit(self, commit: str, tree: str, *parents: str, message: bytes = b"") -> str:
        """A commit with the same author and, by default, message, on other parents. It is the same each time."""
        fields = self.raw("log", "-1", "--no-show-signature", "--format=format:%an%x00%ae%x00%aI%x00%B", commit)
        name, email, date, own_message = fields.split(b"\0", 3)
        who = {"NAME": os.fsdecode(name), "EMAIL": os.fsdecode(email), "DATE": date.decode()}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        options = (word for parent in parents for word in ("-p", parent))
        return self("commit-tree", tree, *options, stdin=message or own_message, env=env)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", older, newer) is not None

    def uncommitted(self, *apart_from: str) -> list[str]:
        """Changed and untracked paths, leaving out these files and folders."""
        excluded = (f":(exclude,literal,icase){path}" for path in apart_from)
        entries = self.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--", *excluded)
        return [entry[3:] for entry in entries]

    def unfinished_operation(self) -> str | None:
        return next((name for marker, name in _UNFINISHED.items() if (self.directory / marker).exists()), None)


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """After any that the user gives in this way. Unlike `-c`, it takes a name that holds an equals sign."""
    given = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))} if settings else {}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _spawn(
    argv: list[str], cwd: Path, stdin: bytes | IO[bytes], stdout: IO[bytes] | None, extra: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
    env |= {**NO_PROMPTS, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **extra}
    streams: dict[str, Any] = {"input" if isinstance(stdin, bytes) else "stdin": stdin}
    streams |= {"stdout": stdout or subprocess.PIPE, "stderr": subprocess.PIPE}
    try:
        return subprocess.run(argv, cwd=cwd, env=env, start_new_session=True, **streams)
    except FileNotFoundError:
        if not cwd.is_dir():
            raise GitError(f"{cwd} no longer exists.") from None
        raise RelayError("git is not on PATH.", Exit.DOCTOR, remedy="Install git 2.30 or later.") from None
