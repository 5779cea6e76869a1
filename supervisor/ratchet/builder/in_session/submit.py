"""`relay round submit`: commit the clone's files and leave them in its outbox. Nothing outside the clone is written."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.outbox import (
    HANDOVER_LIMIT,
    MOST_REMARKS,
    REMARK_LIMIT,
    SUMMARY_LIMIT,
    Outbox,
    OutboxEntry,
)
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.contents import snapshot
from relay.supervisor.store.clone.message import compose
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.git import Git
from relay.supervisor.text import clip, one_line, plain, redact, secrets_in, timestamp


def submit(
    assignment: Assignment,
    summary: str,
    handover: str,
    *,
    promote: bool,
    no_change: bool,
    needs_user: bool = False,
    unfinished: bool = False,
    caveats: Sequence[str] = (),
    follow_ups: Sequence[str] = (),
    lessons: Sequence[str] = (),
) -> str:
    """Returns what to tell the builder. Running it again after an interruption completes it."""
    secrets = _secrets(assignment)
    summary = one_line(redact(summary, secrets), SUMMARY_LIMIT)
    notes = plain(redact(handover, secrets)).strip()
    if not summary:
        raise RelayError("--summary is blank. Say in one line what this round changes.")
    if needs_user and not assignment.task:
        raise RelayError("--needs-user parks a task, and this run has no task list. Decide for yourself.")
    if unfinished and not assignment.task:
        raise RelayError(
            "--unfinished is for a task of a list, and this round has none.",
            remedy="Submit without it. If the round loses, the next builder can still bring your work back.",
        )
    kept, outbox = clip(notes, HANDOVER_LIMIT), Outbox(Path(assignment.clone))
    entry = OutboxEntry(timestamp(), assignment.session, summary, kept, promote, unfinished=unfinished)
    with outbox.locked():
        earlier = [OutboxEntry(**json.loads(line)) for line in outbox.lines()]
        submitted = next((one for one in reversed(earlier) if one.commit), None)
        # A second submit that leaves an option out must not silently take back what the first one said.
        last = earlier[-1] if earlier else entry
        entry = entry._replace(
            caveats=_remarks("--caveat", caveats or last.caveats, secrets),
            follow_ups=_remarks("--follow-up", follow_ups or last.follow_ups, secrets),
            lessons=_remarks("--lesson", lessons or last.lessons, secrets),
        )
        if (no_change or needs_user) and submitted:
            raise RelayError(
                f"Round {assignment.round} is already submitted and stands. "
                "Submit a change to replace it, or end your turn."
            )
        if needs_user:
            outbox.add(entry)
            answer = (
                f"The task {assignment.task} is parked with your question. Your files are saved for the next attempt."
            )
        elif no_change and assignment.task:
            answer = _submit_change(assignment, outbox, entry, submitted, is_already_met=True)
        elif no_change:
            outbox.add(entry)
            answer = "Recorded: this session changes nothing."
        else:
            answer = _submit_change(assignment, outbox, entry, submitted)
        files.remove(outbox.marker)
    outbox.ring()
    cut = f"The notes were cut to {HANDOVER_LIMIT} characters. " if len(notes) > HANDOVER_LIMIT else ""
    return f"{answer}\n{cut}End your turn now."


def _remarks(option: str, given: Sequence[str], secrets: Sequence[str]) -> list[str]:
    """Too much is refused rather than cut, since the builder is there to say it more briefly."""
    texts = list(dict.fromkeys(filter(None, (" ".join(plain(redact(text, secrets)).split()) for text in given))))
    if len(texts) > MOST_REMARKS or any(len(text) > REMARK_LIMIT for text in texts):
        raise RelayError(
            f"{option} takes at most {REMARK_LIMIT} characters, up to {MOST_REMARKS} times. Nothing is submitted.",
            remedy="Shorten it and submit again.",
        )
    return texts


def _secrets(assignment: Assignment) -> list[str]:
    return secrets_in(os.environ, *carried_variables(Path(assignment.clone)))


def _submit_change(
    assignment: Assignment,
    outbox: Outbox,
    entry: OutboxEntry,
    submitted: OutboxEntry | None,
    *,
    is_already_met: bool = False,
) -> str:
    clone = Clone(Git(Path(assignment.root), Path(assignment.git_directory)), Path(assignment.clone))
    taken = snapshot(clone, assignment.champion, assignment.leave_out)
    tree = assignment.champion_tree if is_already_met else taken.tree
    if tree == assignment.champion_tree and not assignment.task:
        raise RelayError(
            "Nothing changed: the tree is the same as the champion's (ignored files, submodules' contents, relay.json "
            "and gauntlet/ do not count). Make a change, or give --no-change with the reason as --summary."
            f"\n{taken.describe()}".rstrip()
        )
    files.replace(outbox.marker, "", durable=False)
    if submitted and submitted.commit and submitted.tree == tree:
        commit, pack = submitted.commit, submitted.pack
    else:
        trailers = f"Relay-Round: {assignment.round}" + (f"\nRelay-Task: {assignment.task}" if assignment.task else "")
        subject = (
            f"Tick off {assignment.task}, already met: {entry.summary}"
            if tree == assignment.champion_tree and not entry.unfinished
            else entry.summary
        )
        message = compose(clone.git, assignment.champion, subject, trailers)
        message = redact(message, _secrets(assignment))
        commit = clone.git("commit-tree", tree, "-p", assignment.champion, stdin=message.encode(errors="replace"))
        revisions = f"{commit}\n^{assignment.champion}\n".encode()
        pack = clone.git("pack-objects", "--quiet", "--revs", str(outbox.pack_prefix), stdin=revisions)
    entry = entry._replace(commit=commit, tree=tree, pack=pack, warnings=list(taken.warnings))
    if not submitted or submitted._replace(at=entry.at) != entry:
        outbox.add(entry)
    clone.git("update-ref", "HEAD", commit)
    if entry.unfinished:
        return f"Round {assignment.round} is kept for the next attempt, and ticks nothing.\n{taken.describe()}".rstrip()
    if tree == assignment.champion_tree:
        claim = "so it claims that the task is already met"
        return f"Round {assignment.round} changes nothing, {claim}. Relay will check that."
    return f"Round {assignment.round} is submitted as {commit[:12]}. Relay will judge it.\n{taken.describe()}"
