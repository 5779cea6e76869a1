"""`relay round`: what a builder runs inside its worktree."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from relay.supervisor.errors import RelayError
from relay.supervisor.store.clone import Clone
from relay.supervisor.ratchet.build.snapshot import snapshot
from relay.supervisor.ratchet.record.paths import ASSIGNMENT
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.store import files
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.lock import locked
from relay.supervisor.text import clip, one_line, plain, redact, secrets_in, timestamp

SUMMARY_LIMIT = 300
HANDOVER_LIMIT = 3000


@dataclass(frozen=True)
class Assignment:
    """What the supervisor tells `relay round`. It exists only while a builder's session runs."""

    root: str
    git_directory: str
    clone_path: str
    run: str
    session: int
    round: int
    champion: str
    champion_tree: str
    ledger_offset: int
    resumable: str | None

    def write(self) -> None:
        files.replace(Path(self.clone_path, ".git", ASSIGNMENT), json.dumps(asdict(self)), durable=False)

    @classmethod
    def find(cls) -> "Assignment":
        places = [Path.cwd(), *Path.cwd().parents]
        if clone := os.environ.get("RELAY_WORKTREE"):
            places.append(Path(clone))
        for place in places:
            if (path := place / ".git" / ASSIGNMENT).is_file():
                return cls(**json.loads(path.read_bytes()))
        raise RelayError(
            "`relay round` is for the builder, inside a session that `relay run` started. None is live here."
        )

    @property
    def paths(self) -> RunPaths:
        return RunPaths(Git(Path(self.root), Path(self.git_directory)))

    @property
    def clone(self) -> Clone:
        return Clone(self.paths.git, Path(self.clone_path))


def submit(job: Assignment, summary: str, handover: str, *, promote: bool, no_change: bool) -> str:
    """Returns what to tell the builder. Running it again after an interruption completes it."""
    secrets = secrets_in(os.environ)
    summary = one_line(redact(summary, secrets), SUMMARY_LIMIT)
    notes = plain(redact(handover, secrets)).strip()
    if not summary:
        raise RelayError("--summary is blank. Say in one line what this round changes.")
    paths = job.paths
    line = {"at": timestamp(), "session": job.session, "summary": summary, "handover": clip(notes, HANDOVER_LIMIT)}
    with locked(paths.engine.private / "submit.lock", timeout=60, refusal="Another submit is running. Wait for it."):
        if no_change and _earlier(job):
            raise RelayError(
                f"Round {job.round} is already submitted and stands. Submit a change to replace it, or end your turn."
            )
        if no_change:
            paths.ledger.append({"kind": "no_change", **line})
            answer = "Recorded: this session changes nothing."
        else:
            answer = _submit_change(job, {**line, "promote": promote})
        files.remove(paths.submit_marker)
    cut = f" The notes were cut to {HANDOVER_LIMIT} characters." if len(notes) > HANDOVER_LIMIT else ""
    return f"{answer}{cut} End your turn now."


def _earlier(job: Assignment) -> list[dict[str, Any]]:
    """This session's submissions so far."""
    return [line for line in map(json.loads, job.paths.ledger.lines(job.ledger_offset)) if line["kind"] == "round"]


def _submit_change(job: Assignment, line: dict[str, Any]) -> str:
    paths, clone = job.paths, job.clone
    if unmerged := clone.git.paths("diff", "-z", "--name-only", "--diff-filter=U"):
        raise RelayError(f"{', '.join(unmerged[:10])}: in conflict. Resolve that, `git add` each, and submit again.")
    tree = snapshot(clone, job.champion)
    hidden = ", ".join(clone.edits_to_setup_files()[:10])
    left_out = f" Left out, because setup made them: {hidden}. To keep one, `git add -f` it and submit again." * bool(
        hidden
    )
    if tree == job.champion_tree:
        raise RelayError(
            "Nothing changed: the tree is the same as the champion's (ignored files, submodules' contents, relay.json "
            "and gauntlet/ do not count). Make a change, or give --no-change with the reason as --summary." + left_out
        )
    files.replace(paths.submit_marker, json.dumps({"round": job.round, "session": job.session}))
    if paths.ledger.is_half_written:
        paths.ledger.settle()
    earlier = _earlier(job)
    last = earlier[-1] if earlier else {"commit": job.champion, "tree": job.champion_tree}
    commit = last["commit"]
    if tree != last["tree"]:
        message = f"{line['summary']}\n\nRelay-Round: {job.round}\n"
        commit = clone.publish(tree, commit, message, ref(job.run, f"rounds/{job.round}"))
    line = {"kind": "round", "round": job.round, "commit": commit, "tree": tree, **line}
    if any(last.get(key) != value for key, value in line.items() if key != "at"):
        paths.ledger.append(line)
    clone.git("update-ref", "HEAD", commit)
    return f"Round {job.round} is submitted as {commit[:12]}. Relay will judge it.{left_out}"


def resume(job: Assignment, number: int | None) -> str:
    """Bring earlier work into the worktree, on top of the champion."""
    git = job.clone.git
    commit = job.resumable if number is None else job.paths.git.resolve(ref(job.run, f"rounds/{number}"))[0]
    if not commit:
        missing = "There is no losing or unsubmitted work" if number is None else f"There is no round {number}"
        raise RelayError(f"{missing} to resume. Start from the champion.")
    try:
        git("merge", "--quiet", "--squash", "--ff", "--no-verify-signatures", commit)
    except GitError as error:
        if conflicts := git.paths("diff", "-z", "--name-only", "--diff-filter=U"):
            return f"The work is back, with conflicts to resolve and `git add` in: {', '.join(conflicts[:20])}"
        raise RelayError(f"{error} Undo your own edits to those files, or resume before you edit.") from None
    changes = git("diff", "--cached", "--stat=100", "--stat-count=30", job.champion)
    return f"The work is back in the worktree:\n{changes}" if changes else "The champion already holds that work."
