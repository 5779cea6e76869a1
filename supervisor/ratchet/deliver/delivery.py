"""Handing the champion to the user, on a branch of its own. Nothing of the user's is lost."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count

from relay.supervisor.config.load import load_config
from relay.supervisor.config.models import Config
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import EditedList, edited_list
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Champion
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths, is_own_path
from relay.supervisor.store.commit_hooks import hooks_not_run
from relay.supervisor.store.git import AS_RELAY, Git, GitError
from relay.supervisor.store.overwrites import files_in_the_way, merge_command, switch_command
from relay.supervisor.store.signing import missing_signatures
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import counted, some


@dataclass(frozen=True)
class Delivery:
    champion: Champion
    branch: str | None = None
    """The one that holds the champion."""
    obstacle: str = ""
    """Why the champion is not checked out."""
    check_out: str = ""
    merge: str = ""
    """This command and the one above are blank where they would destroy a file."""
    in_the_way: Sequence[str] = ()
    """The ignored and untracked files that they would destroy."""


def uncommitted(git: Git) -> list[str]:
    """The user's changed and untracked paths. Relay's own files do not count."""
    return git.uncommitted(*OWN_PATHS, ".relay", *_untracked_task_list(git))


def _untracked_task_list(git: Git) -> list[str]:
    """No round holds such a list, so it is in nobody's way."""
    try:
        name = load_config(git.root).tasks
    except RelayError:
        return []
    return [name] if name and not git("ls-files", "--", f":(literal,icase){name}") else []


def deliver(paths: RunPaths, history: History, *, may_switch: bool = True) -> Delivery | None:
    """The last champion that still matches its record. None when there is none, or no round has won.

    Without `may_switch`, the user's tree moves only if it is on the champion's branch already.
    """
    git, champions = paths.git, list(reversed(history.champions))
    trees = git.resolve(*(f"{one.commit}^{{tree}}" for one in champions)) if champions else []
    champion = next((one for one, tree in zip(champions, trees, strict=True) if tree == one.tree), None)
    if not champion or not history.start or champion.commit == history.start.commit:
        return None
    commit, current = champion.commit, git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")
    branch = branch_for(git, history.run, commit, current)
    home = history.start.branch if git.resolve(f"refs/heads/{history.start.branch}")[0] else None
    edited = edited_list(paths, history, commit, uncommitted(git)) if history.tasks.done or history.tasks.gone else None
    if current == branch and git("rev-parse", "HEAD") == commit:
        return _checked_out(git, champion, branch, home, edited)
    if git.is_ancestor(commit, "HEAD"):
        return Delivery(champion, obstacle="your branch already holds it")
    in_the_way = files_in_the_way(git, commit)
    obstacle = _obstacle(git, current, edited) if may_switch or current == branch else "you are on another branch"
    # Relay's own switch leaves its files alone. A command that the user pastes does not.
    if theirs := [path for path in in_the_way if not is_own_path(path)]:
        obstacle = f"it would replace {some(theirs)}"
    if not obstacle:
        try:
            with edited.kept_through_switch(commit) if edited else nullcontext():
                _switch(git, branch, commit)
            return _checked_out(git, champion, branch, home, edited)
        except GitError as error:
            obstacle = str(error)
    if current != branch:
        git("update-ref", f"refs/heads/{branch}", commit)
    if in_the_way:
        return Delivery(champion, None if current == branch else branch, obstacle, in_the_way=in_the_way)
    if current == branch:
        return Delivery(champion, None, obstacle, merge_command(commit[:12], ff_only=True))
    return Delivery(champion, branch, obstacle, _check_out_command(git, branch), merge_command(branch))


def warnings(git: Git, config: Config, base: str, tip: str) -> list[str]:
    """What the repository asks of its commits, and those after `base` lack: hooks that have passed, and signatures."""
    found = hooks_not_run(git, [check.command for check in config.checks]) if base != tip else []
    if count := missing_signatures(git, base, tip):
        found.append(
            f"you sign your commits, and your signer left {counted(count, 'commit')} unsigned. On the champion's "
            f"branch, `git rebase --force-rebase --rebase-merges {base[:12]} && relay amend --adopt HEAD` signs them"
        )
    return found


def branch_with(git: Git, run: str, commit: str) -> str | None:
    """The run's branch that holds the commit, perhaps with the user's own commits after it."""
    holding = git("for-each-ref", f"--contains={commit}", "--format=%(refname:lstrip=2)", *branch_patterns(run))
    return holding.split("\n")[-1] or None


def branch_patterns(run: str) -> list[str]:
    return [f"refs/heads/relay{joint}{run}{ending}" for joint in "/-" for ending in ("", "-[0-9]*")]


def new_branch_name(git: Git, run: str) -> str:
    return next(name for name in _branch_names(git, run) if not git.resolve(f"refs/heads/{name}")[0])


def _checked_out(git: Git, champion: Champion, branch: str, home: str | None, edited: EditedList | None) -> Delivery:
    if not home or home == branch:
        return Delivery(champion, branch)
    if in_the_way := files_in_the_way(git, f"refs/heads/{home}"):
        return Delivery(champion, branch, in_the_way=in_the_way)
    steps = [switch_command(home), merge_command(branch)]
    if edited and edited.name in uncommitted(git):
        steps.insert(0, shlex.join(["git", "commit", "-m", "Update the task list", "--", f":/{edited.name}"]))
    return Delivery(champion, branch, merge=" && ".join(steps))


def _check_out_command(git: Git, branch: str) -> str:
    command = switch_command(branch)
    if own := [path for path in git.changed_paths("HEAD", f"refs/heads/{branch}") if is_own_path(path)]:
        command += f" && git restore -SW --source={git('rev-parse', '--short=12', 'HEAD')} {shlex.join(own)}"
    return command


def branch_stem(git: Git, run: str) -> str:
    """git cannot have both a branch `relay` and branches under `relay/`."""
    return f"relay-{run}" if git.resolve("refs/heads/relay")[0] else f"relay/{run}"


def _branch_names(git: Git, run: str) -> Iterator[str]:
    stem = branch_stem(git, run)
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def branch_for(git: Git, run: str, commit: str, current: str | None) -> str:
    """The run's branch, unless moving it would leave a commit behind or pull it from under another working tree."""
    in_use = git("worktree", "list", "--porcelain").splitlines()
    for name in _branch_names(git, run):
        tip = git.resolve(f"refs/heads/{name}")[0]
        is_free = name == current or f"branch refs/heads/{name}" not in in_use
        if not tip or tip == commit or (is_free and git.is_ancestor(tip, commit)):
            return name
    raise AssertionError


def _obstacle(git: Git, current: str | None, edited: EditedList | None) -> str:
    if operation := git.unfinished_operation():
        return f"a {operation} is under way"
    if (git.directory / "BISECT_LOG").exists():
        return "a bisect is under way"
    if not edited and uncommitted(git):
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
    with temporary_folder() as folder:
        env = AS_RELAY | {"GIT_INDEX_FILE": str(folder / "index")}
        git("read-tree", commit, env=env)
        git("reset", "--quiet", "HEAD", "--", *(f":(icase){path}" for path in OWN_PATHS), env=env)
        return git("commit-tree", git("write-tree", env=env), "-p", commit, "-m", "Deliver the champion", env=env)
