"""`relay round resume`: bring earlier work into the builder's clone, on top of the champion."""

from contextlib import suppress
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.store import files
from relay.supervisor.store.git import Git, GitError

_WANTED = "wanted-commit"


def read_wanted(outbox: Outbox) -> str:
    if not (path := outbox.folder / _WANTED).is_file():
        return ""
    with path.open(errors="replace") as file:
        return file.read(64)


def resume(assignment: Assignment, number: int | None) -> str:
    git = Git(Path(assignment.clone), Path(assignment.clone, ".git"))
    rounds = Board(Path(assignment.board)).rounds()
    if number is None:
        commit, missing = assignment.resumable, "There is no losing or unsubmitted work"
    else:
        commit = next((one.commit for one in rounds if one.number == number), None)
        missing = f"There is no round {number}"
    if commit and commit == assignment.resumable and assignment.is_resumed and git.uncommitted():
        return "That work is already in your clone."
    if not commit:
        raise RelayError(f"{missing} to resume. Start from the champion.")
    if not git.resolve(commit)[0]:  # On another machine, the supervisor sends it when asked.
        outbox = Outbox(Path(assignment.clone))
        files.replace(outbox.folder / _WANTED, commit, durable=False)
        outbox.ring()
    caveats = "".join(
        f"\nIt came with this caveat. If that still holds, give it again with --caveat: {caveat}"
        for one in rounds
        if commit in (one.commit, one.revision)
        for caveat in one.caveats
    )
    if conflicts := _merge(git, assignment, commit):
        return f"The work is back, with conflicts to resolve and `git add` in: {', '.join(conflicts[:20])}{caveats}"
    changes = git("diff", "--cached", "--stat=100", "--stat-count=30", assignment.champion)
    return (
        f"The work is back in your clone:\n{changes}{caveats}" if changes else "The champion already holds that work."
    )


def carry_on(assignment: Assignment) -> str | None:
    """Before a session: put the resumable work into its clone, unless it conflicts. Returns the tree that results."""
    git = Git(Path(assignment.clone), Path(assignment.clone, ".git"))
    with suppress(RelayError):
        if (
            assignment.resumable
            and not _merge(git, assignment, assignment.resumable)
            and (tree := git("write-tree")) != assignment.champion_tree
        ):
            return tree
    git("reset", "--quiet", "--hard", assignment.champion)
    return None


def _merge(git: Git, assignment: Assignment, commit: str) -> list[str]:
    """Returns the paths in conflict. A judged commit has its task ticked, so the list is put back."""
    unmerged = ("diff", "-z", "--name-only", "--diff-filter=U")
    try:
        git("merge", "--quiet", "--squash", "--ff", "--no-verify-signatures", commit)
    except GitError as error:
        if not git.paths(*unmerged):
            raise RelayError(f"{error} Undo your own edits to those files, or resume before you edit.") from None
    if assignment.task_list:
        git.attempt("checkout", "--quiet", assignment.champion, "--", f":(literal){assignment.task_list}")
    return git.paths(*unmerged)
