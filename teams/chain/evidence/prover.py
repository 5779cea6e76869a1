"""The dispatcher's work on the Builder's code: commit it, prove it, prove it again, and deliver it."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate.evaluator import Evaluator, LocalEvaluator
from relay.supervisor.evaluate.requests import PrepareRequest, Recipe
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates import checks, protect, run_gates
from relay.supervisor.gates.base import Candidate, Loss
from relay.supervisor.gates.edited_tests import proof_files, read_changes
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.commit_hooks import hooks_not_run
from relay.supervisor.store.git import Git
from relay.supervisor.store.signing import missing_signatures
from relay.supervisor.text import counted, one_line, some
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.evidence import delivery
from relay.teams.chain.evidence.builder_clone import BuilderClone, LeftOut, SetAside
from relay.teams.chain.evidence.claims import Claim, Recheck, Rerun
from relay.teams.chain.evidence.clones import builders_folder, evidence_folder
from relay.teams.chain.evidence.delivery import Undelivered, is_delivered
from relay.teams.chain.evidence.lineage import commit_of, proven_commit
from relay.teams.chain.evidence.runner import EvidenceRunner, presentable, stale
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol.behaviour import Behaviour
from relay.teams.chain.protocol.message import BUILDER, Message
from relay.teams.chain.protocol.stamps import EvidenceRun, FailedGate
from relay.teams.chain.protocol.state import ChainState
from relay.teams.settings import project_secrets
from relay.teams.team import Team

OWN_PATHS = ("relay.json", "gauntlet", ".relay")
_MOST_CHANGED_CHECKS = 40


class ChainGates:
    """The shared gates, which a commit passes before its evidence counts or it is delivered.

    As in the ratchet, a check that already failed before the work does not count against it.
    """

    def __init__(self, user: Git, config: Config, evaluator: Evaluator) -> None:
        self._user = user
        self._config = config
        self._evaluator = evaluator
        self._passed: set[tuple[str, str]] = set()
        self._measured: dict[str, Measurement] = {}
        self._all_pass = Measurement(checks=[CheckResult(name="", result="pass") for _ in config.checks])

    def failure(self, base: str, commit: str) -> FailedGate | None:
        """The base is taken to pass every check, and is measured only once that matters."""
        if commit == base or (base, commit) in self._passed:
            return None
        is_measured = base in self._measured or any(check.junit for check in self._config.checks)
        loss = self._loss(base, commit, self._measure(base) if is_measured else self._all_pass)
        if loss and loss.kind == "check" and not is_measured:
            before = self._measure(base)
            if not before.all_pass or any(run.flaky for run in before.checks):
                loss = self._loss(base, commit, before)
        if loss:
            return self._worded(loss)
        self._passed.add((base, commit))
        return None

    def _loss(self, base: str, commit: str, before: Measurement) -> Loss | None:
        workspace = Workspace(self._evaluator, self._config)
        return run_gates(Candidate(self._user, self._config, workspace, commit, base, before)).loss

    def _measure(self, base: str) -> Measurement:
        if base not in self._measured:
            try:
                self._measured[base] = checks.measure_base(Workspace(self._evaluator, self._config), base)
            except SetupFailed:  # Nothing is known to have failed there, so every check must pass.
                self._measured[base] = self._all_pass
        return self._measured[base]

    def _worded(self, loss: Loss) -> FailedGate:
        """A chain has no champion to speak of."""
        names, run = some(loss.names, 10), loss.run
        if loss.kind in ("paths", "runner"):
            reason = "it changes protected files" if loss.kind == "paths" else protect.CHANGES_THE_RUNNER
            return FailedGate(reason, one_line(names, 1000))
        if run and loss.kind == "setup":
            reason, output = f"the project's setup {run.ending} on it", run.output
        elif run and loss.kind == "tests":
            reason = f"it fails or drops {counted(len(loss.names), 'test')} that passed before"
            output = f"{names}\n{run.output}"
        elif run and loss.kind == "check":
            reason, output = "it fails a check that passed before", f"`{run.name}` {run.ending}\n{run.output}"
        else:
            reason, output = loss.reason, loss.detail
        return FailedGate(reason, presentable(output.strip(), project_secrets(self._user.root)))


def builder_clone(team: Team, user: Git, config: Config) -> BuilderClone:
    reports = [posixpath.join(config.directory or "", check.junit) for check in config.checks if check.junit]
    return BuilderClone(Clone(user, builders_folder(team), builders_carry(config)), [*OWN_PATHS, *reports])


class Prover:
    def __init__(self, mailboxes: Mailboxes, state: ChainState, driver: Driver, clone: BuilderClone) -> None:
        self._builder = clone
        self._user = clone.user
        self._mailboxes = mailboxes
        self._paths = mailboxes.paths
        self._state = state
        self._announcer = driver.announcer
        self._config, self._runner = driver.engine.config, driver.engine.runner
        self._recipe = Recipe.of(self._config)
        self._evaluator = LocalEvaluator(self._user, evidence_folder(driver.announcer.workflow), self._runner)
        self._gates = ChainGates(self._user, self._config, self._evaluator)

    def open(self) -> None:
        """Make the Builder's clone ready for its session."""
        self._builder.prepare()
        if not self._config.setup:
            return
        clone = self._builder.clone
        # Setup ends by ignoring what is untracked. The mark says that a setup which was cut off left it.
        mark = clone.path.with_name(f"{clone.path.name}.in-setup")
        if mark.exists():
            clone.clean(clone.condition().head)
        commit = self._commit()
        files.replace(mark, "")
        failed = Setup(clone, self._recipe, self._runner).for_building(commit)
        files.remove(mark)
        if failed and commit == self._builder.base_of(commit):
            said = one_line(failed.output, 600)
            raise Stop(f"setup {failed.ending} in {clone.path}: {said}. Correct it in relay.json", Exit.USAGE)
        if failed:
            self._announcer.warn(f"setup {failed.ending} on the Builder's work, which is left for it to mend")

    def set_aside_unsatisfied(self, mail: Sequence[Message]) -> None:
        """Before the Builder turns to this mail, take out the code of other behaviours that have ended unsatisfied."""
        messages, last = self._state.messages, SetAside.read(self._paths)
        since = max(last.after, next((one.seq for one in reversed(messages) if one.sender == BUILDER), -1))
        resumed = [self._state.behaviour_of(one) for one in mail if self._state.awaits_answer(one)]
        ended = [one for one in self._state.behaviours if one.state == "unsatisfied" and one.messages[-1].seq > since]
        if resumed and (names := [one.name for one in ended if one.expectations and one not in resumed]):
            self._builder.prepare()
            commit = self._commit()
            self._builder.abandon(proven_commit(self._state))
            is_gone = not self._user.is_ancestor(commit, self._commit())
            SetAside(after=len(messages) - 1, behaviours=names, commit=commit if is_gone else None).save(self._paths)
            if is_gone:
                self._announcer.say(f"The code for {', '.join(names)} is set aside, unsatisfied: commit {commit[:12]}.")

    def send_evidence(self, sent: Sequence[Message]) -> None:
        """Execute and send each claim that waits. One that is among `sent` went out just before a crash."""
        if not (claims := Claim.waiting(self._paths)):
            return
        self._builder.prepare()
        commit = self._commit()
        made = self._builder.commits_since([commit_of(one) for one in self._state.messages if commit_of(one)][-1:])
        said = [(one.refs, one.body, one.run.command) for one in sent if one.run]
        fresh = [one for one in claims if (one.message.refs, one.message.body, one.command) not in said]
        with self._builder.hidden():
            gate = self._failed_gate(commit)
            runs = [self._on(commit).execute(claim) for claim in fresh]
            runs = [replace(run, made=made, gate=gate or run.gate) for run in runs]
            # Only now, so that the clean clone is set up once for each commit.
            runs = [self._compared(claim, run, commit) for claim, run in zip(fresh, runs, strict=True)]
        for claim, run in zip(fresh, runs, strict=True):
            self._mailboxes.send(claim.message.stamped(run=run.as_json()))
        for claim in claims:
            files.remove(claim.path(self._paths))

    def recheck(self) -> Recheck:
        """Run the evidence that passed on earlier commits against the present one, once."""
        earlier = Recheck.read(self._paths)
        if not any(stale(self._state, None)):
            return earlier
        self._builder.prepare()
        commit, waived = self._commit(), self._waived()
        known = {result.seq: result for result in earlier.results if earlier.commit == commit}
        with self._builder.hidden():
            results = [
                known.get(evidence.seq) or self._repeat(behaviour, evidence, commit)
                for behaviour, evidence in stale(self._state, commit)
                if evidence.seq not in waived
            ]
        (found := Recheck(commit, results)).save(self._paths)
        return found

    def deliver(self) -> None:
        """Bring the latest satisfied behaviour to the user's branch, or say why not."""
        if not (waiting := self.undelivered()):
            return
        commit, before = waiting.commit, self._user.resolve("HEAD")[0]
        held: Undelivered | None
        if Recheck.read(self._paths).regressions:
            held = Undelivered(commit=commit, reason="earlier evidence no longer passes")
        elif names := self._unsatisfied_in(commit):
            held = Undelivered(commit=commit, reason=f"it also holds the code of {', '.join(names)}, not satisfied")
        elif gate := self._failed_gate(commit):
            held = Undelivered(commit=commit, reason=gate.reason, detail=one_line(gate.output))
        else:
            held = delivery.deliver(self._user, commit, self._builder.branch)
        if held:
            held.save(self._paths)
            self._announcer.say(f"Not delivered to your branch: {held.describe(self._user)}")
        else:
            listed = delivery.list_files(self._user, before, commit)
            skipped = hooks_not_run(self._user, [check.command for check in self._config.checks])
            listed += [f"Warning: {warning}." for warning in skipped]
            if before and (count := missing_signatures(self._user, before, commit)):
                listed.append(f"Warning: your signer left {counted(count, 'commit')} unsigned.")
            self._announcer.say("\n".join([f"Delivered {commit[:12]} to your branch.", *listed]))

    def undelivered(self) -> Undelivered | None:
        return Undelivered.find(self._paths, self._user, proven_commit(self._state))

    def _compared(self, claim: Claim, run: EvidenceRun, commit: str) -> EvidenceRun:
        """With what the Examiner should know of the commit from before the work on this behaviour."""
        behaviour, before = self._state.behaviour_of(claim.message), self._builder.base_of(commit)
        proven = proven_commit(self._state)
        if proven and self._user.is_ancestor(before, proven) and self._user.is_ancestor(proven, commit):
            before = proven
        commands = {one.run.command for one in self._state.messages if one.run}
        commands |= {claim.command, *(check.command for check in self._config.checks)}
        changed = list(read_changes(self._user, before, commit, commands).doubts)
        last = commit_of(behaviour.evidence[-1]) if behaviour and behaviour.evidence else ""
        if last and self._user.resolve(last)[0]:
            doubts = read_changes(self._user, last, commit, commands).doubts
            changed += [f"{one} since the last evidence" for one in doubts if one not in changed]
        if more := changed[_MOST_CHANGED_CHECKS:]:
            changed[_MOST_CHANGED_CHECKS:] = [f"and {len(more)} more"]
        is_new = run.passed and not run.gate and not (behaviour and behaviour.was_satisfied)
        label = "the evidence, on the commit before the work"
        passes = is_new and (before == commit or self._on(before, (commit, claim.command)).passes(claim.command, label))
        return replace(
            run, changed_checks=[one_line(one, 300) for one in changed], passes_before=before if passes else None
        )

    def _repeat(self, behaviour: Behaviour, evidence: Message, commit: str) -> Rerun:
        """With today's files, then with the scripts that proved it. What looks like a script may be the product."""
        assert evidence.run
        result, then, command = self._on(commit).repeat(behaviour, evidence), commit_of(evidence), evidence.run.command
        if not (result.passed and then and self._user.resolve(then)[0]):
            return result
        if not read_changes(self._user, then, commit, [command]).doubts:
            return result
        result = self._on(commit, (then, command)).repeat(behaviour, evidence)
        return replace(result, ending=f"{result.ending} with the tests and scripts that had proved it,")

    def _unsatisfied_in(self, commit: str) -> list[str]:
        """The Builder may have had several behaviours in hand at once."""
        brought = set(self._user("rev-list", commit, f"^{self._builder.base_of(commit)}").split())
        unproven = (one for one in self._state.behaviours if one.state != "satisfied")
        return [one.name for one in unproven if one.commits & brought]

    def _failed_gate(self, commit: str) -> FailedGate | None:
        return self._gates.failure(self._builder.base_of(commit), commit)

    def _waived(self) -> set[int]:
        """Evidence whose regression the Owner was shown, and then merged: they meant that behaviour to go."""
        told = (one.recheck for one in self._state.messages if one.recheck and one.regressions)
        merged = (one for one in told if one.commit and is_delivered(self._user, one.commit))
        return {regression.seq for one in merged for regression in one.regressions}

    def _commit(self) -> str:
        asked = next((one for one in reversed(self._state.messages) if one.type == "expectation"), None)
        behaviour = self._state.behaviour_of(asked) if asked else None
        subject = f"{behaviour.id or 'Build'}: {behaviour.messages[0].body}" if behaviour else "The Builder's work"
        made = self._builder.commit(one_line(subject, 72))
        said = LeftOut.read(self._paths).notes
        if made.is_new:
            LeftOut(notes=[*made.notes, *(f"Warning: {one}." for one in made.warnings)]).save(self._paths)
        for note in made.notes:
            if note not in said:
                self._announcer.say(note)
        for warning in made.warnings:
            self._announcer.warn(warning)
        return made.commit

    def _on(self, commit: str, scripts_of: tuple[str, str] | None = None) -> EvidenceRunner:
        """Each command gets a clean clone of the commit, so it can rest on nothing that the Builder left lying.

        `scripts_of` is another commit and a command. The tests, and that command's scripts, are then taken from there.
        """
        clone, opening = self._evaluator.clone(), self._state.opening

        def prepare() -> CheckResult | None:
            failed = self._evaluator.prepare(PrepareRequest(commit=commit, recipe=self._recipe))
            # After setup, so that an older manifest takes no dependency away.
            if scripts_of and (paths := proof_files(self._user, commit, scripts_of[0], [scripts_of[1]])):
                listed = os.fsencode("\0".join(f":(literal){path}" for path in paths))
                options = ("--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
                clone.git("restore", f"--source={scripts_of[0]}", *options, stdin=listed)
            return failed

        began = datetime.fromisoformat(opening.ts).timestamp() if opening and opening.ts else None
        secrets = project_secrets(self._user.root)
        return EvidenceRunner(
            self._runner, self._paths, clone.path, commit, self._config, secrets, prepare=prepare, work_began=began
        )
