"""Running a claim's command, and recording what happened."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from relay.supervisor.config.models import Config
from relay.supervisor.process.runner import CommandResult, Runner
from relay.supervisor.store import files
from relay.supervisor.text import HIDDEN, plain, redact, secrets_in
from relay.teams.chain.evidence.claims import Claim
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import Behaviour, ChainState

MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
_OUTPUT_CHARACTERS = 8000
_EXCERPT_BYTES = 2000


@dataclass(frozen=True)
class EvidenceRunner:
    """Runs evidence in one folder."""

    runner: Runner
    paths: ChainPaths
    root: Path
    commit: str | None
    config: Config
    is_dirty: bool = False
    made: Sequence[str] = ()
    """The commits that the Builder has made since its last evidence."""

    def execute(self, claim: Claim) -> Message:
        done = self._run(claim.command, f"the evidence for {','.join(claim.message.refs) or 'the behaviour'}")
        attachments = [self._keep(name) for name in claim.attachments]
        run = {
            "command": claim.command,
            "commit": self.commit,
            "made": list(self.made),
            "dirty": self.is_dirty,
            "exit_code": done.exit_code,
            "passed": done.passed,
            "ending": done.ending,
            "seconds": round(done.seconds, 3),
            "output": _output(done, self._secrets),
            "attachments": attachments,
        }
        return replace(claim.message, extra={**claim.message.extra, "run": run})

    def repeat(self, behaviour: Behaviour, evidence: Message) -> dict[str, Any]:
        names = [one.id for one in behaviour.expectations.values() if one.evidence is evidence]
        done = self._run((evidence.run or {})["command"], f"the earlier evidence for {behaviour.name}")
        result = {"passed": done.passed, "ending": done.ending, "output": _output(done, self._secrets)}
        return {"seq": evidence.seq, "behaviour": behaviour.id, "expectations": names, **result}

    @property
    def _secrets(self) -> list[str]:
        """The command is not given the harness's variables, but the Builder was, and may have saved one in a file."""
        harnesses = (self.config.harness, *self.config.harness.fallback)
        return secrets_in(os.environ, *(one.env for one in harnesses))

    def _run(self, command: str, label: str) -> CommandResult:
        return self.runner.command(command, self.root, timeout=self.config.judge.timeout_seconds, label=label)

    def _keep(self, name: str) -> dict[str, Any]:
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root.resolve()) or not os.path.isfile(path):
            return {"name": name, "problem": "is not a file in the repository"}
        if not os.access(path, os.R_OK):
            return {"name": name, "problem": "cannot be read"}
        if path.stat().st_size > MAX_ATTACHMENT_BYTES:
            return {"name": name, "problem": f"is larger than the limit of {MAX_ATTACHMENT_BYTES // 1024**2} MiB"}
        data = path.read_bytes()
        for secret in self._secrets:
            data = data.replace(os.fsencode(secret), HIDDEN.encode())
        digest = hashlib.sha256(data).hexdigest()
        files.replace(self.paths.attachments / digest, data)
        excerpt = "" if b"\0" in data[:_EXCERPT_BYTES] else plain(data[:_EXCERPT_BYTES].decode(errors="replace"))
        return {"name": name, "sha256": digest, "bytes": len(data), "excerpt": excerpt}


def stale(state: ChainState, commit: str | None) -> Iterator[tuple[Behaviour, Message]]:
    """Evidence of satisfied or fully proven behaviours that ran on other code. With no commit, all of it."""
    for behaviour in state.behaviours:
        is_up_for_report = behaviour is state.behaviours[-1] and behaviour.state == "open" and not behaviour.gaps()
        if behaviour.state == "satisfied" or is_up_for_report:
            for evidence in behaviour.evidence:
                run = evidence.run or {}
                if evidence.has_passed and (commit is None or run["commit"] != commit or run["dirty"]):
                    yield behaviour, evidence


def _output(done: CommandResult, secrets: list[str]) -> str:
    text = redact(plain("\n".join(part.rstrip() for part in (done.stdout, done.stderr) if part.strip())), secrets)
    half = _OUTPUT_CHARACTERS // 2
    if len(text) <= _OUTPUT_CHARACTERS:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
