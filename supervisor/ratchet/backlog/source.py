"""Which list is the run's: the file in the user's tree, unless they have switched to other work."""

from relay.supervisor.ratchet.backlog.folder import list_in_git
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.store.git import Git


def head_of(git: Git) -> str:
    """What HEAD says, without starting git. It changes when the user switches."""
    return (git.directory / "HEAD").read_text(errors="replace").strip()


def list_elsewhere(git: Git, history: History, name: str) -> tuple[str, bytes] | None:
    """Where the run's list is and what it holds, if the user's tree is on a branch with another."""
    if not (start := history.start) or head_of(git) == f"ref: refs/heads/{start.branch}":
        return None
    branch, champion = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD") or "", history.champion.commit
    if branch == start.branch or branch.startswith((f"relay/{start.run}", f"relay-{start.run}")):
        return None
    home = f"refs/heads/{start.branch}"
    here, at_home, in_champion = git.resolve(*(f"{commit}:{name}" for commit in ("HEAD", home, champion)))
    if not in_champion or here in (at_home or in_champion, in_champion):
        return None
    if last_edit := here and git("rev-list", "-1", "HEAD", "--", f":(literal){name}"):
        is_taken_in = git.is_ancestor(last_edit, champion) and not git.is_ancestor(last_edit, start.commit)
        if is_taken_in or (git.is_ancestor(champion, "HEAD") and champion != start.commit):
            return None
    if start.branch and at_home and not git.is_ancestor(home, champion):
        return start.branch, list_in_git(git, at_home)
    return "the champion", list_in_git(git, in_champion)
