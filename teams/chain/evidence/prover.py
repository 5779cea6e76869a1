"""The dispatcher's work on the Builder's code: commit it, prove it, prove it again, and deliver it."""

import posixpath
from collections.abc import Sequence
from functools import partial

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate.evaluator import LocalEvaluator
from relay.supervisor.evaluate.requests import PrepareRequest, Recipe
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.evidence import delivery
from relay.teams.chain.evidence.builder_clone import BuilderClone, LeftOut
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.clones import builders_folder, evidence_folder
from relay.teams.chain.evidence.delivery import Undelivered, is_delivered
from relay.teams.chain.evidence.gates import ChainGates
from relay.teams.chain.evidence.lineage import commit_of, proven_commit
from relay.teams.chain.evidence.runner import EvidenceRunner, stale
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.stamps import FailedGate
from relay.teams.chain.protocol.state import ChainState
from relay.teams.settings import project_secrets
from relay.teams.team import Team

OWN_PATHS = ("relay.json", "gauntlet", ".relay")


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

    def send_evidence(self, sent: Sequence[Message]) -> None:
        """Execute and send each claim that waits. One that is among `sent` went out just before a crash."""
        if not (claims := Claim.waiting(self._paths)):
            return
        self._builder.prepare()
        commit = self._commit()
        gate = self._failed_gate(commit)
        made = self._builder.commits_since([commit_of(one) for one in self._state.messages if commit_of(one)][-1:])
        for claim in claims:
            said = (claim.message.refs, claim.message.body, claim.command)
            if not any(one.run and (one.refs, one.body, one.run.command) == said for one in sent):
                self._mailboxes.send(self._on(commit).execute(claim, made, gate))
            files.remove(claim.path(self._paths))

    def recheck(self) -> Recheck:
        """Run the evidence that passed on earlier commits against the present one, once."""
        earlier = Recheck.read(self._paths)
        if not any(stale(self._state, None)):
            return earlier
        self._builder.prepare()
        commit, waived = self._commit(), self._waived()
        known = {result.seq: result for result in earlier.results if earlier.commit == commit}
        results = [
            known.get(evidence.seq) or self._on(commit).repeat(behaviour, evidence)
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
        elif gate := self._failed_gate(commit):
            held = Undelivered(commit=commit, reason=gate.reason, detail=one_line(gate.output))
        else:
            held = delivery.deliver(self._user, commit, self._builder.branch)
        if held:
            held.save(self._paths)
            self._announcer.say(f"Not delivered to your branch: {held.describe(self._user)}")
        else:
            listed = delivery.list_files(self._user, before, commit)
            self._announcer.say("\n".join([f"Delivered {commit[:12]} to your branch.", *listed]))

    def undelivered(self) -> Undelivered | None:
        return Undelivered.find(self._paths, self._user, proven_commit(self._state))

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

    def _on(self, commit: str) -> EvidenceRunner:
        """Each command gets a clean clone of the commit, so it can rest on nothing that the Builder left lying."""
        prepare = partial(self._evaluator.prepare, PrepareRequest(commit=commit, recipe=self._recipe))
        root, secrets = self._evaluator.clone().path, project_secrets(self._user.root)
        return EvidenceRunner(self._runner, self._paths, root, commit, self._config, secrets, prepare=prepare)
