"""The dispatcher's work on the Builder's code: commit it, prove it, prove it again, and deliver it."""

from collections.abc import Sequence

from relay.supervisor.errors import Exit, Stop
from relay.supervisor.session.engine import Engine
from relay.supervisor.store import files
from relay.supervisor.text import one_line
from relay.teams.chain.evidence.builder_clone import BuilderClone
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.lineage import commit_of, proven_commit
from relay.teams.chain.evidence.runner import EvidenceRunner, stale
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import ChainState


class Prover:
    def __init__(self, mailboxes: Mailboxes, state: ChainState, engine: Engine, clone: BuilderClone) -> None:
        self.clone = clone
        self._mailboxes = mailboxes
        self._state = state
        self._engine = engine
        self._say = engine.runner.watcher.say

    def open(self) -> None:
        """Make the clone ready for a session or a command."""
        self.clone.prepare()
        setup, mark = self._engine.config.setup, self.clone.setup_mark
        last = mark.read_text() if mark.exists() else None
        if setup and last != setup:
            # Whatever is untracked after setup gets ignored. An empty mark says that setup itself left it.
            if last != "" and self.clone.clone.condition().is_dirty:
                self.clone.commit("Work from before a change of setup\n")
            files.replace(mark, "")
            timeout = self._engine.config.judge.timeout_seconds
            try:
                done = self._engine.runner.command(setup, self.clone.root, timeout=timeout, label="setup")
            finally:
                self.clone.clone.ignore_untracked()
            if not done.passed:
                said = one_line(done.tail(), 600)
                raise Stop(f"setup {done.ending} in {self.clone.root}: {said}. Correct it in relay.json", Exit.USAGE)
            files.replace(mark, setup)

    def send_evidence(self, sent: Sequence[Message]) -> None:
        """Execute and send each claim that waits. One that is among `sent` went out just before a crash."""
        paths = self._mailboxes.paths
        if not (claims := Claim.waiting(paths)):
            return
        self.open()
        runner = self._evidence_runner()
        for claim in claims:
            said = (claim.message.refs, claim.message.body, claim.command)
            if not any(one.run and (one.refs, one.body, one.run["command"]) == said for one in sent):
                with self.clone.trial():
                    evidence = runner.execute(claim)
                self._mailboxes.send(evidence)
            files.remove(claim.path(paths))

    def recheck(self) -> Recheck:
        """Run the evidence that passed on earlier commits against the present one, once."""
        paths = self._mailboxes.paths
        if not any(stale(self._state, None)):
            return Recheck.read(paths)
        self.open()
        runner, earlier = self._evidence_runner(), Recheck.read(paths)
        known = {result["seq"]: result for result in earlier.results if earlier.commit == runner.commit}
        results, waived = [], self._waived()
        for behaviour, evidence in stale(self._state, runner.commit):
            if evidence.seq in waived:
                continue
            if evidence.seq not in known:
                with self.clone.trial():
                    known[evidence.seq] = runner.repeat(behaviour, evidence)
            results.append(known[evidence.seq])
        (found := Recheck(runner.commit, results)).save(paths)
        return found

    def deliver(self) -> None:
        """Bring the latest satisfied behaviour to the user's branch, or say why not."""
        commit = proven_commit(self._state)
        if not commit or self.clone.is_delivered(commit):
            return
        has_regressed = Recheck.read(self._mailboxes.paths).regressions
        if obstacle := "earlier evidence no longer passes" if has_regressed else self.clone.deliver(commit):
            self._say(f"Not delivered to your branch: {obstacle.rstrip('.')}. To take it: git merge {commit[:12]}")
        else:
            self._say(f"Delivered {commit[:12]} to your branch.")

    def _waived(self) -> set[int]:
        """Evidence whose regression the Owner was shown, and then merged: they meant that behaviour to go."""
        told = [(one.recheck["commit"], one) for one in self._state.messages if one.recheck and one.regressions]
        merged = (one for commit, one in told if commit and self.clone.is_delivered(commit))
        return {result["seq"] for one in merged for result in one.regressions}

    def _evidence_runner(self) -> EvidenceRunner:
        behaviour = self._state.behaviours[-1] if self._state.behaviours else None
        subject = f"{behaviour.id or 'Build'}: {behaviour.messages[0].body}" if behaviour else "The Builder's work"
        commit = self.clone.commit(f"{one_line(subject, 72)}\n\n`relay chain trace` on this commit says why.\n")
        made = self.clone.commits_since([commit_of(one) for one in self._state.messages if commit_of(one)][-1:])
        return EvidenceRunner(
            self._engine.runner, self._mailboxes.paths, self.clone.root, commit, self._engine.config, made=made
        )
