"""A builder's session: make its worktree ready, run it, and find out from the disk what it did."""

import json
import time
from contextlib import suppress
from dataclasses import asdict
from math import inf

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Stop
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record import boundary
from relay.supervisor.ratchet.build import handover
from relay.supervisor.ratchet.record import notes
from relay.supervisor.ratchet.build.prompt import builder_prompt
from relay.supervisor.ratchet import stops
from relay.supervisor.store.clone import Clone
from relay.supervisor.ratchet.build.snapshot import snapshot
from relay.supervisor.ratchet.record.paths import ASSIGNMENT
from relay.supervisor.ratchet.record.paths import Layout
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.ledger import NoChange
from relay.supervisor.ratchet.record.ledger import Submission
from relay.supervisor.ratchet.record.state import Record
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.sessions import RoundFields
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.ratchet.build.submit import Assignment
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import GateRules, Rules
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.session.spec import Outcome
from relay.supervisor.session.spec import Task
from relay.supervisor.store import files
from relay.supervisor.store.git import GitError

_SUBMIT = 'relay round submit --summary "what changed" --handover "notes for the next session"'


def rules(layout: Layout, config: Config) -> Rules:
    remedy = f'Run `{_SUBMIT}`, or `relay round submit --no-change --summary "the reason"`.'
    markers = [
        (layout.submit_marker, f"A submission is half-written. Run `{_SUBMIT}` again to complete it."),
        (layout.promotion_marker, "A promotion is half-written. Run `relay check`; Relay mends it after your turn."),
    ]
    return Rules(
        deny_read=[layout.sealed, layout.home.private, layout.judging],
        deny_write=[layout.root, layout.git.common_directory, layout.judging],
        protect=[*config.protect, "relay.json", "gauntlet/"],
        gate=GateRules(layout.ledger.path, layout.ledger.size, remedy, markers),
    )


def task(record: Record, brief: str | None = None) -> Task:
    """The next builder's session. Nothing is written."""
    layout, history, last = record.layout, record.history, record.sessions.last_builder
    asked = bar.Bar(brief, "") if brief else bar.Bar.read(layout)
    waiting = notes.waiting(layout, last[1].notes if last else ())
    env = {
        "RELAY_SESSION": str(record.account.totals.sessions + 1),
        "RELAY_ROUND": str(history.rounds + 1),
        "RELAY_ROOT": str(layout.root),
        "RELAY_WORKTREE": str(layout.worktree),
    }
    marks = boundary.marks(record.file_config, asked)
    return Task(
        role=BUILDER,
        prompt=builder_prompt(record, asked, list(waiting.values()), time.time()),
        cwd=layout.worktree,
        harness=record.config.harness,
        env=env,
        rules=rules(layout, record.config),
        writable=[layout.worktree / ".git", layout.gauntlet, layout.home.private, layout.git.common_directory],
        context={"round_start": history.rounds, "notes": list(waiting), "marks": asdict(marks)},
    )


class Builder:
    def __init__(self, record: Record, engine: Engine, *, once: bool) -> None:
        self.record = record
        self.engine = engine
        self.once = once
        self.checkout = Clone(record.layout.git, record.layout.worktree)
        self._clean_at: str | None = None
        """The commit that the worktree is known to hold, with nothing else."""

    def run(self) -> Outcome:
        record, layout, history = self.record, self.record.layout, self.record.history
        champion = history.champion
        if self._clean_at != champion.commit or not self.checkout.is_as_made():
            self.checkout.clean(champion.commit)
        self._clean_at = None
        if failed := Setup(self.checkout, record.config, self.engine.runner).for_building(champion.commit):
            self.engine.runner.watcher.say(f"Warning: setup {failed.ending} in the builder's worktree.")
        earlier = handover.resumable(history, record.sessions)
        Assignment(
            root=str(layout.root),
            git_directory=str(layout.git.directory),
            worktree=str(layout.worktree),
            run=history.run,
            session=record.account.totals.sessions + 1,
            round=history.rounds + 1,
            champion=champion.commit,
            champion_tree=champion.tree,
            ledger_offset=record.ledger.offset,
            resumable=earlier[1] if earlier else None,
        ).write()
        try:
            return self.engine.run(task(record))
        except BaseException:
            self._withdraw_assignment()
            raise

    def conclude(self, outcome: Outcome) -> tuple[SessionLine, Stop | None]:
        """Check the boundary and write the session's line. Returns it, with the stop for any fault."""
        record, history = self.record, self.record.history
        number, context = outcome.ticket.session, outcome.ticket.context
        self._withdraw_assignment()
        facts = boundary.gather(record, boundary.Marks(**context["marks"]), mend=True)
        findings = boundary.assess(facts)
        word = history.last_word if history.last_word and history.last_word.session == number else None
        submitted = history.pending if history.pending and history.pending.session == number else None
        unsubmitted = self._save_unsubmitted(number, submitted, findings.warnings)
        outcome.left_traces = unsubmitted is not None
        never_ran = outcome.exit_code and not (outcome.killed or outcome.progress.turns or unsubmitted)
        findings.warnings.extend(self._round_warnings(submitted))
        if facts.config and not findings.faults:
            self._take_edits(facts.config)
        fields = RoundFields(
            round_start=context["round_start"],
            round_end=history.rounds,
            round=context["round_start"] + 1,
            unsubmitted=unsubmitted,
            # A session that was refused or cut short has not had its round, so its notes go to the next.
            notes=context["notes"] if word or not (outcome.is_excused or never_ran) else [],
            **(asdict(facts.marks_now) if facts.marks_now else {}),
        )
        stop = findings.stop or stops.round_cap(record)
        line = self.engine.record(
            outcome,
            worked=submitted is not None,
            reason=_ending(submitted or word, outcome),
            faults=findings.faults,
            warnings=findings.warnings,
            fields=fields.model_dump(exclude_defaults=True),
            stop=stop or (stops.ONCE if self.once and not self.engine.obstacle() else None),
            next_roles=stops.roles_of_a_round(record.config),
        )
        notes.discard(record.layout, fields.notes)
        report = {"session": number, "faults": line.faults, "warnings": line.warnings, "verdict": line.verdict}
        report |= {"reason": line.reason, "round_start": fields.round_start, "round_end": fields.round_end}
        files.replace(record.layout.home.session(number) / "boundary.json", json.dumps(report, indent=2), durable=False)
        return line, findings.stop

    def _withdraw_assignment(self) -> None:
        with suppress(OSError):
            files.remove(self.checkout.git.directory / ASSIGNMENT)

    def _round_warnings(self, submitted: Submission | None) -> list[str]:
        history, warnings = self.record.history, []
        if submitted and len(history.pending_commits) > 1:
            warnings.append("two rounds were submitted in one session; the last is judged")
        if submitted and not (history.last_notes and history.last_notes.session == submitted.session):
            warnings.append("the handover is stale: the session left no notes")
        return warnings

    def _save_unsubmitted(self, session: int, submitted: Submission | None, warnings: list[str]) -> str | None:
        history, checkout = self.record.history, self.checkout
        if not history.champions:
            return None
        base, saved = submitted or history.champion, ref(history.run, f"unsubmitted/{session}")
        try:
            checkout.unlock()
            condition = checkout.condition()
            if not condition.is_dirty and condition.head == base.commit:
                self._clean_at = base.commit
                return None
            if (tree := snapshot(checkout, history.champion.commit)) == base.tree:
                return None
            commit = checkout.publish(tree, base.commit, f"Unsubmitted work of session {session}\n", saved)
        except GitError as error:
            warnings.append(f"the worktree could not be read, so any unsubmitted work is not saved: {error}")
            return None
        warnings.append(f"unsubmitted work is saved as {saved}")
        return commit

    def _take_edits(self, config: Config) -> None:
        """A session can edit relay.json, so a running supervisor lets a cap go down and never up."""
        record = self.record
        before, in_force = record.file_config.caps.model_dump(), record.account.caps.model_dump()
        edited = {cap: value for cap, value in config.caps.model_dump().items() if value and value != before[cap]}
        lowered = {cap: value for cap, value in edited.items() if value < (in_force[cap] or inf)}
        record.account.caps = record.account.caps.model_copy(update=lowered)
        record.file_config = config
        record.mirror_typed_files()


def _ending(word: Submission | NoChange | None, outcome: Outcome) -> str:
    if isinstance(word, Submission):
        return f"submitted round {word.round}" + (f", then killed: {outcome.killed}" if outcome.killed else "")
    if word:
        return f"no change: {word.summary}"
    is_plain = outcome.exit_code == 0 and not (outcome.killed or outcome.is_excused or outcome.progress.hit_max_turns)
    return "submitted nothing" if is_plain else ""
