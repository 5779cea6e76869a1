"""Running a claim's command, and recording what happened."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import CommandRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.text import HIDDEN, plain, redact
from relay.teams.chain.evidence.claims import Claim, Rerun
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.behaviour import Behaviour
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.stamps import Attachment, EvidenceRun, FailedGate
from relay.teams.chain.protocol.state import ChainState

MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
_OUTPUT_CHARACTERS = 8000
_EXCERPT_BYTES = 2000


@dataclass(frozen=True)
class EvidenceRunner:
    """Runs evidence in one checkout, starting in its `directory`."""

    runner: Runner
    paths: ChainPaths
    root: Path
    commit: str | None
    config: Config
    secrets: Sequence[str]
    is_dirty: bool = False
    prepare: Callable[[], CheckResult | None] | None = None
    """Called before each command, to make the folder clean. It returns a setup that failed."""

    @property
    def _folder(self) -> Path:
        return self.root / (self.config.directory or "")

    def execute(self, claim: Claim, made: Sequence[str] = (), gate: FailedGate | None = None) -> Message:
        result, seconds = self._run(
            claim.command, f"the evidence for {','.join(claim.message.refs) or 'the behaviour'}"
        )
        run = EvidenceRun(
            command=claim.command,
            commit=self.commit,
            made=list(made),
            dirty=self.is_dirty,
            exit_code=result.exit_code,
            passed=result.result == "pass",
            ending=result.ending,
            seconds=round(seconds, 3),
            output=result.output,
            attachments=[self._keep(name) for name in claim.attachments],
            gate=gate,
        )
        return claim.message.stamped(run=run.as_json())

    def repeat(self, behaviour: Behaviour, evidence: Message) -> Rerun:
        assert evidence.run
        names = [one.id for one in behaviour.expectations.values() if one.evidence is evidence]
        result, _ = self._run(evidence.run.command, f"the earlier evidence for {behaviour.name}")
        return Rerun(evidence.seq, behaviour.id, names, result.ending, result.result == "pass", result.output)

    def _run(self, command: str, label: str) -> tuple[CheckResult, float]:
        """The result keeps the start of the output as well as its end, because the Examiner judges by it."""
        if self.prepare and (setup := self.prepare()):
            ending, output = f"was not run, because setup {setup.ending}", presentable(setup.output, self.secrets)
            return CheckResult(name=command, result="fail", ending=ending, output=output), 0
        request = CommandRequest(command=command, label=label, timeout_seconds=self.config.judge.timeout_seconds)
        done = commands.run(self.runner, self._folder, request)
        result = commands.result_of(request, done, self._folder)
        output = "\n".join(part.rstrip() for part in (done.stdout, done.stderr) if part.strip())
        result.output = presentable(output, self.secrets)
        return result, done.seconds

    def _keep(self, name: str) -> Attachment:
        path = Path(os.path.realpath(self._folder / name))
        if not path.is_relative_to(self.root.resolve()) or not os.path.isfile(path):
            return Attachment(name, problem="is not a file in the repository")
        if not os.access(path, os.R_OK):
            return Attachment(name, problem="cannot be read")
        if path.stat().st_size > MAX_ATTACHMENT_BYTES:
            return Attachment(name, problem=f"is larger than the limit of {MAX_ATTACHMENT_BYTES // 1024**2} MiB")
        data = path.read_bytes()
        for secret in self.secrets:
            data = data.replace(os.fsencode(secret), HIDDEN.encode())
        digest = hashlib.sha256(data).hexdigest()
        files.replace(self.paths.attachments / digest, data)
        excerpt = "" if b"\0" in data[:_EXCERPT_BYTES] else plain(data[:_EXCERPT_BYTES].decode(errors="replace"))
        return Attachment(name, digest, len(data), excerpt)


def stale(state: ChainState, commit: str | None) -> Iterator[tuple[Behaviour, Message]]:
    """Evidence of satisfied or fully proven behaviours that ran on other code. With no commit, all of it."""
    begun = [one for one in state.behaviours if one.expectations]
    for behaviour in begun:
        is_up_for_report = behaviour is begun[-1] and behaviour.state == "open" and not behaviour.gaps()
        if behaviour.state == "satisfied" or is_up_for_report:
            for evidence in behaviour.evidence:
                run = evidence.run
                if run and evidence.has_passed and (commit is None or run.commit != commit or run.dirty):
                    yield behaviour, evidence


def presentable(output: str, secrets: Sequence[str]) -> str:
    text = redact(plain(output), secrets)
    half = _OUTPUT_CHARACTERS // 2
    if len(text) <= _OUTPUT_CHARACTERS:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
