"""Running a claim's command, and recording what happened."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import CommandRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.text import HIDDEN, one_line, plain, redact, some
from relay.teams.chain.evidence.claims import Claim, Rerun
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.behaviour import Behaviour
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.refusals import MAX_ATTACHMENTS
from relay.teams.chain.protocol.stamps import Attachment, EvidenceRun, FailedGate
from relay.teams.chain.protocol.state import ChainState

MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
_OUTPUT_CHARACTERS = 8000
_EXCERPT_BYTES = 2000
_KEPT_UNASKED = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".pdf", ".mp4", ".webm")
_NOT_SEARCHED = (".git", ".relay", "node_modules", ".venv", "__pycache__")
_ABSOLUTE_PATH = re.compile(r"(?<![\w./~-])~?/[\w./@+-]+")
_NOT_FILES = (("proc",), ("sys",), ("dev",))
_NOT_COMMITTED = "its command needs a file that is not committed"


@dataclass(frozen=True)
class _Execution:
    result: CheckResult
    seconds: float
    viewable_before: Mapping[Path, int] | None
    """None if the command was not run."""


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
    work_began: float | None = None
    """With it, evidence may not rest on a file outside the checkout that was written since."""

    @property
    def _folder(self) -> Path:
        return self.root / (self.config.directory or "")

    def execute(self, claim: Claim) -> EvidenceRun:
        outside = self._written_outside(claim.command)
        done = self._run(claim.command, f"the evidence for {','.join(claim.message.refs) or 'the behaviour'}")
        # A file that the command writes or removes itself is its scratch file.
        leaned_on = [path for path, when in self._written_outside(claim.command).items() if outside.get(path) == when]
        return EvidenceRun(
            command=claim.command,
            commit=self.commit,
            made=[],
            dirty=self.is_dirty,
            exit_code=done.result.exit_code,
            passed=done.result.result == "pass",
            ending=done.result.ending,
            seconds=round(done.seconds, 3),
            output=done.result.output,
            attachments=[self._keep(name) for name in self._to_keep(claim, done.viewable_before)],
            gate=FailedGate(_NOT_COMMITTED, one_line(some(leaned_on, 10), 1000)) if leaned_on else None,
        )

    def passes(self, command: str, label: str) -> bool:
        return self._run(command, label).result.result == "pass"

    def repeat(self, behaviour: Behaviour, evidence: Message) -> Rerun:
        assert evidence.run
        names = [one.id for one in behaviour.expectations.values() if one.evidence is evidence]
        result = self._run(evidence.run.command, f"the earlier evidence for {behaviour.name}").result
        return Rerun(evidence.seq, behaviour.id, names, result.ending, result.result == "pass", result.output)

    def _run(self, command: str, label: str) -> _Execution:
        """The result keeps the start of the output as well as its end, because the Examiner judges by it."""
        if self.prepare and (setup := self.prepare()):
            ending, output = f"was not run, because setup {setup.ending}", presentable(setup.output, self.secrets)
            return _Execution(CheckResult(name=command, result="fail", ending=ending, output=output), 0, None)
        request = CommandRequest(command=command, label=label, timeout_seconds=self.config.judge.timeout_seconds)
        before = _viewable_files(self.root)
        done = commands.run(self.runner, self._folder, request)
        result = commands.result_of(request, done, self._folder)
        output = "\n".join(part.rstrip() for part in (done.stdout, done.stderr) if part.strip())
        result.output = presentable(output, self.secrets)
        return _Execution(result, done.seconds, before)

    def _written_outside(self, command: str) -> dict[str, int]:
        """The files that the command names, each with the time of its last change."""
        if self.work_began is None:
            return {}
        found = {}
        for word in _ABSOLUTE_PATH.findall(os.path.expandvars(command).replace('"', "")):
            with suppress(OSError):
                path = Path(os.path.realpath(os.path.expanduser(word)))
                is_outside = not path.is_relative_to(self.root.resolve()) and path.parts[1:2] not in _NOT_FILES
                if is_outside and path.is_file() and path.stat().st_mtime >= self.work_began:
                    found[word] = path.stat().st_ctime_ns
        return found

    def _to_keep(self, claim: Claim, before: Mapping[Path, int] | None) -> list[str]:
        """The files that the Builder named, then the pictures, films and PDFs that the command wrote."""
        if before is None:
            return list(claim.attachments)
        written = sorted(path for path, when in _viewable_files(self.root).items() if before.get(path) != when)
        named = {os.path.normpath(name) for name in claim.attachments}
        found = (os.path.relpath(path, self._folder) for path in written)
        unasked = [name for name in found if name not in named and name.isprintable()]
        return [*claim.attachments, *unasked][:MAX_ATTACHMENTS]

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
        kept = Attachment(name, digest, len(data), excerpt)
        if kept.file != digest:
            files.replace(self.paths.attachments / kept.file, data)
        return kept


def _viewable_files(root: Path) -> dict[Path, int]:
    """Each with the time of its last change."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        for path in (Path(folder, name) for name in names if name.lower().endswith(_KEPT_UNASKED)):
            with suppress(OSError):
                found[path] = path.lstat().st_ctime_ns
    return found


def stale(state: ChainState, commit: str | None) -> Iterator[tuple[Behaviour, Message]]:
    """Evidence of satisfied or fully proven behaviours that ran on other code. With no commit, all of it."""
    begun = [one for one in state.behaviours if one.expectations]
    for behaviour in begun:
        is_up_for_report = behaviour is begun[-1] and behaviour.state == "open" and not behaviour.gaps()
        if behaviour.was_satisfied or is_up_for_report:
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
