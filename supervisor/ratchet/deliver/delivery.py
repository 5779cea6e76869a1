"""Handing the champion to the user, on a branch of its own. Nothing of the user's is lost."""

import os
import shlex
import tempfile
from dataclasses import dataclass
from itertools import count

from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Champion
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths, is_own_path
from relay.supervisor.store.git import AS_RELAY, Git, GitError


@dataclass(frozen=True)
class Delivery:
    champion: Champion
    branch: str | None = None
    """Set when the champion is checked out on it."""
    obstacle: str = ""
    command: str = ""


def uncommitted(git: Git) -> list[str]:
    """The user's changed and untracked paths. Relay's own files do not count."""
    return git.uncommitted(*OWN_PATHS, ".relay")


def deliver(paths: RunPaths, history: History) -> Delivery | None:
    """The last champion that still matches its record. None when there is none, or no round has won."""
    git, champions = paths.git, list(reversed(history.champions))
    trees = git.resolve(*(f"{one.commit}^{{tree}}" for one in champions)) if champions else []
    champion = next((one for one, tree in zip(champions, trees, strict=True) if tree == one.tree), None)
    if not champion or not history.start or champion.commit == history.start.commit:
        return None
    current = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")
    branch = _branch_for(git, history.run, champion.commit, current)
    if current == branch and git("rev-parse", "HEAD") == champion.commit:
        return Delivery(champion, branch)
    if git.is_ancestor(champion.commit, "HEAD"):
        return Delivery(champion, obstacle="your branch already holds it")
    obstacle = _obstacle(git, current)
    if not obstacle:
        try:
            _switch(git, branch, champion.commit)
            return Delivery(champion, branch)
        except GitError as error:
            obstacle = str(error)
    command = f"git switch -C {branch} {champion.commit[:12]}"
    if own := [path for path in git.changed_paths("HEAD", champion.commit) if is_own_path(path)]:
        command += f" && git restore -SW --source={git('rev-parse', '--short=12', 'HEAD')} {shlex.join(own)}"
    return Delivery(champion, obstacle=obstacle, command=command)


def _branch_for(git: Git, run: str, commit: str, current: str | None) -> str:
    """The run's branch, unless moving it would leave a commit behind or pull it from under another worktree."""
    # git cannot have both a branch `relay` and branches under `relay/`.
    stem = f"relay-{run}" if git.resolve("refs/heads/relay")[0] else f"relay/{run}"
    in_use = git("worktree", "list", "--porcelain").splitlines()
    for number in count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        tip = git.resolve(f"refs/heads/{name}")[0]
        is_free = name == current or f"branch refs/heads/{name}" not in in_use
        if not tip or (is_free and git.is_ancestor(tip, commit)):
            return name
    raise AssertionError


def _obstacle(git: Git, current: str | None) -> str:
    if operation := git.unfinished_operation():
        return f"a {operation} is under way"
    if (git.directory / "BISECT_LOG").exists():
        return "a bisect is under way"
    if uncommitted(git):
        return "your tree has uncommitted work"
    if not current and not git(
        "for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/tags", "refs/remotes"
    ):
        return "your HEAD is a commit on no branch"
    return ""


def _switch(git: Git, branch: str, commit: str) -> None:
    switch = ("checkout", "--quiet", "--no-overwrite-ignore")
    if not any(map(is_own_path, git.changed_paths("HEAD", commit))):
        git(*switch, "-B", branch, commit)
        return
    # Relay's own files differ between the two. Going by way of a commit that has them as HEAD does leaves them
    # untouched; they then show as staged changes on the champion's branch.
    git(*switch, "--detach", _with_own_files_of_head(git, commit))
    git("update-ref", f"refs/heads/{branch}", commit)
    git("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def _with_own_files_of_head(git: Git, commit: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = AS_RELAY | {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        git("read-tree", commit, env=env)
        git("reset", "--quiet", "HEAD", "--", *(f":(icase){path}" for path in OWN_PATHS), env=env)
        return git("commit-tree", git("write-tree", env=env), "-p", commit, "-m", "Deliver the champion", env=env)
