"""The Sentinel's files under audit/, and the warnings that follow from its findings."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from itertools import groupby
from typing import Any, get_args

from relay.supervisor.store import files
from relay.supervisor.store.lock import locked
from relay.supervisor.store.secrets import write_page
from relay.supervisor.text import counted, markdown, one_line
from relay.teams.chain.mail.mailboxes import LOCK_SECONDS, Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol import audit_rules
from relay.teams.chain.protocol.audit_rules import AuditFinding, Severity
from relay.teams.chain.protocol.message import SENTINEL, Message
from relay.teams.chain.protocol.state import ChainState

RULES_CURSOR, MODEL_CURSOR = ".cursor", ".model-cursor"
_MOST_MODEL_FINDINGS = 100
_MOST_REPORTED = 500


def read_findings(paths: ChainPaths) -> list[AuditFinding]:
    """Lines that are no findings are passed over: a model may have written this file."""
    path, found = paths.audit / "findings.jsonl", []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, RecursionError):
            found.append(_finding(json.loads(line)))
    return found


def all_findings(paths: ChainPaths, state: ChainState) -> list[AuditFinding]:
    """The recorded faults, then those that the rules find and nobody has recorded."""
    found: dict[tuple[int, str], AuditFinding] = {}
    for one in (*read_findings(paths), *audit_rules.examine(state, state.messages)):
        found.setdefault((one.seq, one.rule), one)
    return [one for one in found.values() if one.severity != "ok"]


def read_cursor(paths: ChainPaths, name: str) -> int:
    """How many messages that pass has read."""
    try:
        return max(0, int((paths.audit / name).read_text()))
    except (FileNotFoundError, ValueError):
        return 0


def findings_in(answer: str, batch: Sequence[Message]) -> list[AuditFinding] | None:
    """The findings in a model's last words about this batch, or None when it gave no list."""
    edges = {message.seq: message.edge for message in batch}
    start = answer.rfind("{", 0, answer.rfind('"findings"') + 1)
    try:
        listed = json.JSONDecoder().raw_decode(answer, max(0, start))[0]["findings"][:_MOST_MODEL_FINDINGS]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    found = []
    for data in listed:
        with suppress(ValueError, KeyError, TypeError):
            found.append(_finding({**data, "edge": edges[data["seq"]]}))
    return found


class Sentinel:
    """Each step can be repeated after a crash: nothing is recorded or sent twice, and the cursor moves last."""

    def __init__(self, mailboxes: Mailboxes, state: ChainState) -> None:
        self.mailboxes = mailboxes
        self.paths = mailboxes.paths
        self.state = state

    def first_pass(self, *, warn: bool, start: int | None = None) -> None:
        count = len(self.state.messages)
        start = read_cursor(self.paths, RULES_CURSOR) if start is None else start
        if start != count or not (self.paths.audit / "report.md").exists():
            found = self.look(start)
            if warn:
                self._warn(found)
            self.advance(RULES_CURSOR, count)

    def look(self, start: int = 0) -> list[AuditFinding]:
        """Record the findings. The cursor stays, so their warnings are still to be sent."""
        found = list(audit_rules.examine(self.state, self.state.messages[start:]))
        if not self._is_recorded(found):
            self.record(found)
        return found

    def _is_recorded(self, found: Sequence[AuditFinding]) -> bool:
        """So that an audit with nothing to add writes nothing, not even a lock."""
        every, report = read_findings(self.paths), self.paths.audit / "report.md"
        if not (report.exists() and (self.paths.audit / "findings.jsonl").exists()):
            return False
        has_news = bool({(one.seq, one.rule) for one in found} - {(one.seq, one.rule) for one in every})
        return not has_news and report.read_bytes() == _report(every, len(self.state.messages)).encode(errors="replace")

    def record(self, found: Iterable[AuditFinding]) -> None:
        refusal = "Another audit is running. Let it finish, then try again."
        with locked(self.paths.local / "audit.lock", timeout=LOCK_SECONDS, refusal=refusal):
            every = read_findings(self.paths)
            known = {(one.seq, one.rule) for one in every}
            fresh = [one for one in found if (one.seq, one.rule) not in known]
            path = self.paths.audit / "findings.jsonl"
            if fresh or not path.exists():
                earlier = path.read_bytes().splitlines() if path.exists() else []
                lines = [*earlier, *(json.dumps(asdict(one), separators=(",", ":")).encode() for one in fresh)]
                files.replace(path, b"".join(line + b"\n" for line in lines))
            report = _report([*every, *fresh], len(self.state.messages))
            write_page(self.paths.audit / "report.md", report)

    def advance(self, cursor: str, count: int) -> None:
        files.replace(self.paths.audit / cursor, f"{count}\n")

    def tell(self, role: str, about: Message, body: str) -> None:
        """Send a warning, unless that very one was sent."""
        said = (role, about.seq, body)
        is_repeat = any((one.to, one.in_reply_to, one.body) == said for one in self.state.messages[about.seq :])
        if not is_repeat and self.mailboxes.topology.allows(SENTINEL, role, "warning"):
            refs = tuple(self.state.topics.of(about).named)
            self.mailboxes.send(Message(SENTINEL, role, "warning", body, refs, about.seq, {"by": "relay"}))

    def _warn(self, found: Sequence[AuditFinding]) -> None:
        """A note asks nothing of the sender, so it is not worth a session."""
        faults = [one for one in found if one.severity != "note"]
        for seq, group in groupby(faults, key=lambda one: one.seq):
            message = self.state.messages[seq]
            # Warning about the answer to a warning could go on for ever.
            answered = None if message.in_reply_to is None else self.mailboxes.ledger.get(message.in_reply_to)
            if not answered or answered.sender != SENTINEL:
                lines = [f'- {one.rule} ("{one.quote}"): {one.finding} {one.suggestion}' for one in group]
                self.tell(message.sender, message, "\n".join([f"About your message #{seq}:", *lines]))


def _finding(data: Any) -> AuditFinding:
    if not isinstance(data, dict) or type(data.get("seq")) is not int or data.get("severity") not in get_args(Severity):
        raise ValueError("not a finding")
    texts: dict[str, Any] = {one.name: one_line(str(data.get(one.name) or ""), 600) for one in fields(AuditFinding)}
    return AuditFinding(**texts | {"seq": data["seq"]})


def _report(findings: Sequence[AuditFinding], count: int) -> str:
    faults = sorted((one for one in findings if one.severity != "ok"), key=lambda one: one.seq)
    lines = ["# Sentinel's report", "", f"{counted(count, 'message')} read, {counted(len(faults), 'finding')}."]
    if len(faults) > _MOST_REPORTED:
        lines.append(f"These are the latest {_MOST_REPORTED}; findings.jsonl has them all.")
    if faults:
        lines += ["", "| Message | Edge | Rule | Severity | Quote | Finding | Suggestion |", "|---" * 7 + "|"]
    for one in faults[-_MOST_REPORTED:]:
        lines.append("| " + " | ".join(markdown(str(value), 300) for value in asdict(one).values()) + " |")
    return "\n".join(lines) + "\n"
