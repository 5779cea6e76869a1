"""`relay round resume`: bring earlier work into the builder's clone, on top of the champion."""

from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.build.assignment import Assignment
from relay.supervisor.ratchet.build.board import Board
from relay.supervisor.store.git import Git, GitError


def resume(job: Assignment, number: int | None) -> str:
    git = Git(Path(job.clone), Path(job.clone, ".git"))
    if number is None:
        commit, missing = job.resumable, "There is no losing or unsubmitted work"
    else:
        commit = next((one.commit for one in Board(Path(job.board)).rounds() if one.number == number), None)
        missing = f"There is no round {number}"
    if not commit:
        raise RelayError(f"{missing} to resume. Start from the champion.")
    try:
        git("merge", "--quiet", "--squash", "--ff", "--no-verify-signatures", commit)
    except GitError as error:
        if conflicts := git.paths("diff", "-z", "--name-only", "--diff-filter=U"):
            return f"The work is back, with conflicts to resolve and `git add` in: {', '.join(conflicts[:20])}"
        raise RelayError(f"{error} Undo your own edits to those files, or resume before you edit.") from None
    changes = git("diff", "--cached", "--stat=100", "--stat-count=30", job.champion)
    return f"The work is back in your clone:\n{changes}" if changes else "The champion already holds that work."
