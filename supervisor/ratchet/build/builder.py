"""A builder's session: make its worktree ready, run it, and find out from the disk what it did."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, replace
from math import inf

from relay.supervisor.config.models import Caps, Config
from relay.supervisor.config.load import load_config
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
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.lines import NoChange
from relay.supervisor.ratchet.record.lines import Submission
from relay.supervisor.ratchet.record.mirror import mirror_user_files
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.sessions import RoundFields
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.ratchet.build.submit import Assignment
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import GateRules, Rules
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.session.spec import Outcome
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.git import GitError

_SUBMIT = 'relay round submit --summary "what changed" --handover "notes for the next session"'


def rules(paths: RunPaths, config: Config) -> Rules:
    remedy = f'Run `{_SUBMIT}`, or `relay round submit --no-change --summary "the reason"`.'
    markers = [
        (paths.submit_marker, f"A submission is half-written. Run `{_SUBMIT}` again to complete it."),
        (paths.promotion_marker, "A promotion is half-written. Run `relay check`; Relay mends it after your turn."),
    ]
    return Rules(
        deny_read=[paths.sealed, paths.engine.private, paths.judging],
        deny_write=[paths.root, paths.git.common_directory, paths.judging],
        protect=[*config.protect, "relay.json", "gauntlet/"],
        gate=GateRules(paths.ledger.path, paths.ledger.size, remedy, markers),
    )


def spec(state: RunState, brief: str | None = None) -> SessionSpec:
    """The next builder's session. Nothing is written."""
    paths, history, last = state.paths, state.history, state.sessions.last_builder
    asked = bar.Bar(brief, "") if brief else bar.Bar.read(paths)
    waiting = notes.waiting(paths, last[1].notes if last else ())
    env = {
        "RELAY_SESSION": str(state.account.totals.sessions + 1),
        "RELAY_ROUND": str(history.rounds + 1),
        "RELAY_ROOT": str(paths.root),
        "RELAY_WORKTREE": str(paths.builder_clone),
    }
    return SessionSpec(
        role=BUILDER,
        prompt=builder_prompt(state, asked, list(waiting.values()), time.time()),
        cwd=paths.builder_clone,
        harness=state.config.harness,
        env=env,
        rules=rules(paths, state.config),
        writable=[paths.builder_clone / ".git", paths.gauntlet, paths.engine.private, paths.git.common_directory],
        context={"round_start": history.rounds, "notes": list(waiting)},
    )


class Builder:
    def __init__(self, state: RunState, engine: Engine, *, once: bool) -> None:
        self.state = state
        self.engine = engine
        self.once = once
        self._file_caps = load_config(state.paths.root).caps
        self.clone = Clone(state.paths.git, state.paths.builder_clone)
        self._clean_at: str | None = None
        """The commit that the worktree is known to hold, with nothing else."""

    def run(self) -> Outcome:
        state, paths, history = self.state, self.state.paths, self.state.history
        champion = history.champion
        if self._clean_at != champion.commit or not self.clone.is_as_made():
            self.clone.clean(champion.commit)
        self._clean_at = None
        if failed := Setup(self.clone, state.config, self.engine.runner).for_building(champion.commit):
            self.engine.runner.watcher.say(f"Warning: setup {failed.ending} in the builder's worktree.")
        earlier = handover.resumable(history, state.sessions)
        Assignment(
            root=str(paths.root),
            git_directory=str(paths.git.directory),
            clone_path=str(paths.builder_clone),
            run=history.run,
            session=state.account.totals.sessions + 1,
            round=history.rounds + 1,
            champion=champion.commit,
            champion_tree=champion.tree,
            ledger_offset=state.ledger.follower.offset,
            resumable=earlier[1] if earlier else None,
        ).write()
        try:
            planned, inputs = spec(state), boundary.editable_inputs(self._file_caps, bar.Bar.read(paths))
            return self.engine.run(replace(planned, context={**planned.context, "marks": asdict(inputs)}))
        except BaseException:
            self._withdraw_assignment()
            raise

    def conclude(self, outcome: Outcome) -> tuple[SessionLine, Stop | None]:
        """Check the boundary and write the session's line. Returns it, with the stop for any fault."""
        state, history = self.state, self.state.history
        number, context = outcome.ticket.session, outcome.ticket.context
        self._withdraw_assignment()
        facts = boundary.gather(state, boundary.EditableInputs(**context["marks"]), mend=True)
        findings = boundary.assess(facts)
        last = history.last_submission if history.last_submission and history.last_submission.session == number else None
        submitted = history.pending if history.pending and history.pending.session == number else None
        unsubmitted = self._save_unsubmitted(number, submitted, findings.warnings)
        outcome.left_traces = unsubmitted is not None
        never_ran = outcome.exit_code and not (outcome.killed or outcome.progress.turns or unsubmitted)
        findings.warnings.extend(self._round_warnings(submitted))
        if facts.config and not findings.faults:
            self._take_edits(facts.config.caps)
        fields = RoundFields(
            round_start=context["round_start"],
            round_end=history.rounds,
            round=context["round_start"] + 1,
            unsubmitted=unsubmitted,
            # A session that was refused or cut short has not had its round, so its notes go to the next.
            notes=context["notes"] if last or not (outcome.is_excused or never_ran) else [],
            **(asdict(facts.inputs_now) if facts.inputs_now else {}),
        )
        stop = findings.stop or stops.round_cap(state)
        line = self.engine.record(
            outcome,
            worked=submitted is not None,
            reason=_ending(submitted or last, outcome),
            faults=findings.faults,
            warnings=findings.warnings,
            fields=fields.model_dump(exclude_defaults=True),
            stop=stop or (stops.ONCE if self.once and not self.engine.obstacle() else None),
            next_roles=stops.roles_of_a_round(state.config),
        )
        notes.discard(state.paths, fields.notes)
        report = {"session": number, "faults": line.faults, "warnings": line.warnings, "verdict": line.verdict}
        report |= {"reason": line.reason, "round_start": fields.round_start, "round_end": fields.round_end}
        files.replace(state.paths.engine.session(number) / "boundary.json", json.dumps(report, indent=2), durable=False)
        return line, findings.stop

    def _withdraw_assignment(self) -> None:
        with suppress(OSError):
            files.remove(self.clone.git.directory / ASSIGNMENT)

    def _round_warnings(self, submitted: Submission | None) -> list[str]:
        history, warnings = self.state.history, []
        if submitted and len(history.pending_commits) > 1:
            warnings.append("two rounds were submitted in one session; the last is judged")
        if submitted and not (history.last_notes and history.last_notes.session == submitted.session):
            warnings.append("the handover is stale: the session left no notes")
        return warnings

    def _save_unsubmitted(self, session: int, submitted: Submission | None, warnings: list[str]) -> str | None:
        history, clone = self.state.history, self.clone
        if not history.champions:
            return None
        base, saved = submitted or history.champion, ref(history.run, f"unsubmitted/{session}")
        try:
            clone.unlock()
            condition = clone.condition()
            if not condition.is_dirty and condition.head == base.commit:
                self._clean_at = base.commit
                return None
            if (tree := snapshot(clone, history.champion.commit)) == base.tree:
                return None
            commit = clone.publish(tree, base.commit, f"Unsubmitted work of session {session}\n", saved)
        except GitError as error:
            warnings.append(f"the worktree could not be read, so any unsubmitted work is not saved: {error}")
            return None
        warnings.append(f"unsubmitted work is saved as {saved}")
        return commit

    def _take_edits(self, caps: Caps) -> None:
        """A session can edit relay.json, so a running supervisor lets a cap go down and never up."""
        before = self._file_caps.model_dump()
        self.state.account.lower_caps({cap: value for cap, value in caps if value and value != before[cap]})
        self._file_caps = caps
        mirror_user_files(self.state.paths)


def _ending(last: Submission | NoChange | None, outcome: Outcome) -> str:
    if isinstance(last, Submission):
        return f"submitted round {last.round}" + (f", then killed: {outcome.killed}" if outcome.killed else "")
    if last:
        return f"no change: {last.summary}"
    is_plain = outcome.exit_code == 0 and not (outcome.killed or outcome.is_excused or outcome.progress.hit_max_turns)
    return "submitted nothing" if is_plain else ""
