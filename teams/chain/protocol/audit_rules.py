"""The Sentinel's first pass: what can be found without a model. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from relay.supervisor.text import one_line
from relay.teams.chain.protocol.message import BUILDER, LINE, NEED, OWNER, SENTINEL, Message
from relay.teams.chain.protocol.state import ChainState

Severity = Literal["ok", "note", "warn", "violation"]

_EXTENSIONS = (
    "py|pyi|js|mjs|cjs|jsx|ts|tsx|rb|go|rs|java|kt|swift|cs|c|h|cc|cpp|hpp|php|scala|ex|exs|lua|sh|sql|vue|svelte"
    "|css|scss|html|toml|yaml|yml|json|ini|cfg|lock"
)
_IMPLEMENTATION = {
    "code": re.compile(
        r"^[ \t]{0,16}(?:```[a-z+#]+|def \w+\(.*|class \w+ ?[(:{].*|function \w*\(.*|(?:const|let|var) \w+ = .*"
        r"|(?:pub )?(?:fn|func) \w+\(.*|from [\w.]+ import .*|import [\w.]+;?$|#include .*|diff --git .*|@@ -\d.*"
        r"|SELECT .{1,200} FROM .*)",
        re.MULTILINE,
    ),
    "file-name": re.compile(
        rf"(?<![\w/.:@-])(?:[\w./-]{{0,120}}\w\.(?:{_EXTENSIONS})"
        r"|(?:\./)?(?:src|lib|tests|pkg)/[\w./-]{0,120}\w)(?![\w-])"
    ),
    "identifier": re.compile(
        r"(?<![\w/.@-])(?:[A-Za-z_][\w.]{0,80}\(\)|_{0,2}[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+"
        r"|[a-z]{2,}(?:[A-Z][a-z]{2,})+"
        r"|(?:[A-Z][a-z]+)+(?:Service|Controller|Repository|Factory|Manager|Handler|Error|Exception))(?![\w@])"
    ),
}
# Only words with no everyday meaning, or phrases that remove it: a false alarm costs a session.
_SOLUTION = re.compile(
    r"(?<![\w-])(?:postgres(?:ql)?|mysql|sqlite|mongodb|redis|kafka|rabbitmq|elasticsearch|dynamodb|sql|nosql|database"
    r"|graphql|grpc|rest(?:ful)? api|endpoint|websocket|webhook|microservice|middleware|docker|kubernetes|terraform"
    r"|nginx|django|fastapi|(?-i:Flask|React|Angular|Rails|Rust)|vue|svelte|node\.js|jquery|tailwind|numpy|argparse"
    r"|python|javascript|typescript|java|golang|regex|regular expression|hash ?(?:map|table)|linked list|pytest"
    r"|binary search|recursion|mutex|thread pool|message queue|cache|cron|orm|jwt|oauth|bcrypt|singleton"
    r"|subclass|foreign key|local ?storage|json|yaml|xml)(?=s?(?![\w-]))",
    re.IGNORECASE,
)
_MOST_TERMS = 200
_MOST_QUOTES = 6
_REMEMBERED_MESSAGES = 200


@dataclass(frozen=True)
class AuditFinding:
    seq: int
    edge: str
    rule: str
    severity: Severity
    quote: str
    finding: str
    suggestion: str


def examine(state: ChainState, messages: Sequence[Message]) -> Iterator[AuditFinding]:
    """The findings about these messages. The Owner's own words are never at fault."""
    owners = [one for one in state.messages if one.sender == OWNER] if messages else []
    for message in messages:
        if message.sender not in (OWNER, SENTINEL) and not message.is_from_relay:
            yield from _leaks(state, message, owners)
            yield from _ids(state, message)
            yield from _evidence(state, message)
            yield from _roadmap(state, message)


def _leaks(state: ChainState, message: Message, owners: Sequence[Message]) -> Iterator[AuditFinding]:
    if message.sender not in LINE or message.to not in LINE:
        return
    if LINE.index(message.to) > LINE.index(message.sender):
        patterns = (_SOLUTION, _IMPLEMENTATION["code"], _IMPLEMENTATION["file-name"])
        if quote := _new_terms(message.body, patterns, _said_before(state, message, owners)):
            finding = "It prescribes a solution that the Owner did not fix."
            advice = "Say what must be observable, and leave the means to the Builder."
            yield _found(message, "solution-term-downward", "warn", quote, finding, advice)
        return
    body = message.body
    for kind, pattern in _IMPLEMENTATION.items():
        if quote := _new_terms(body, [pattern], _said_before(state, message, owners)):
            what = "code" if kind == "code" else kind.replace("-", " ") + "s"
            advice = "Report what can be observed, and keep how it was made to yourself."
            if message.sender == BUILDER:
                advice += " How to try the work has a field of its own."
            severity: Severity = "violation" if kind == "code" else "warn"
            finding = f"Implementation detail travels upward: {what}."
            yield _found(message, f"{kind}-upward", severity, quote, finding, advice)
        body = pattern.sub(" ", body)  # A file's name is not an identifier as well.


def _said_before(state: ChainState, message: Message, owners: Sequence[Message]) -> Iterator[Message]:
    """The messages whose words are no news in this one, so that a leak is reported once, where it began.

    These are the Owner's, those that its sender received, and the sender's own since its last warning.
    """
    yield from (one for one in owners if one.seq < message.seq)
    behaviour = state.behaviour_of(message)
    recent = state.messages[max(0, message.seq - _REMEMBERED_MESSAGES) : message.seq]
    for one in (*(behaviour.messages if behaviour else ()), *recent):
        if one.seq < message.seq and one.to == message.sender and one.sender != SENTINEL:
            yield one
    for one in reversed(recent):
        if (one.sender, one.to) == (SENTINEL, message.sender):
            return
        if one.edge == message.edge:
            yield one


def _new_terms(body: str, patterns: Sequence[re.Pattern[str]], sources: Iterable[Message]) -> str:
    """What the patterns find in the body, less what one of the sources already said."""
    terms = list(dict.fromkeys(match[0].strip() for pattern in patterns for match in pattern.finditer(body)))
    known = "\n".join(one.body for one in sources).lower() if terms else ""
    new = (term for term in terms[:_MOST_TERMS] if not re.search(rf"(?<!\w){re.escape(term.lower())}s?(?!\w)", known))
    return ", ".join(islice(new, _MOST_QUOTES))


def _ids(state: ChainState, message: Message) -> Iterator[AuditFinding]:
    topic = state.topics.of(message)
    behaviour, names = topic.behaviour, topic.named
    if message.type == NEED or message.touches(OWNER):
        return
    problems = []
    opened = behaviour is not None and behaviour.messages[0] is message
    if names and (not behaviour or behaviour.messages[0].seq > message.seq or (opened and message.type != "behaviour")):
        problems.append(f"{names[0]} was never passed down")
    elif message.in_reply_to is not None and 0 <= message.in_reply_to < message.seq < len(state.messages):
        replied = state.messages[message.in_reply_to]
        theirs = [] if replied.sender == SENTINEL else state.topics.of(replied).named
        if names and theirs and set(names).isdisjoint(theirs):
            problems.append(f"it names {names[0]} but answers #{replied.seq}, which is about {theirs[0]}")
    if behaviour and message.type in ("evidence", "verdict"):
        ids = topic.expectations
        problems += [
            f"{behaviour.name} has no expectation {name}" for name in ids if name not in behaviour.expectations
        ]
        if message.type == "evidence" and not ids:
            problems.append("it names no expectation, so it counts for none")
    if problems:
        advice = "Put the ids of the behaviour and the expectations that you mean in refs."
        yield _found(
            message, "mismatched-id", "warn", ",".join(message.refs), f"The ids: {'; '.join(problems)}.", advice
        )


def _evidence(state: ChainState, message: Message) -> Iterator[AuditFinding]:
    if message.type == "evidence" and message.sender == BUILDER and not message.run:
        finding = "The evidence is narrated: Relay ran no command for it, so it proves nothing."
        advice = "Send evidence with a command that exits 0 only when the expectation holds."
        yield _found(message, "narrated-evidence", "violation", message.body, finding, advice)
    if (run := message.run) and run.passes_before:
        finding = f"The command also passes on commit {run.passes_before[:12]}, from before the work."
        advice = "Unless the expectation is that something stays as it was, ask for a command that fails there."
        yield _found(message, "passes-without-the-work", "note", run.command, finding, advice)
    behaviour = state.behaviour_of(message)
    if message.type == "expectation" and behaviour and not behaviour.has_integration:
        first = next(one for one in behaviour.messages if one.type == "expectation")
        if first is message:
            finding = f"No integration expectation shows that the parts of {behaviour.name} work together."
            advice = "Send one more expectation, EI, that exercises the whole behaviour from end to end."
            yield _found(message, "missing-integration-expectation", "violation", message.body, finding, advice)


def _roadmap(state: ChainState, message: Message) -> Iterator[AuditFinding]:
    """A missing roadmap is reported once for each problem."""
    approval, advice = state.approval_at.get(message.seq), "Have the Owner approve a roadmap before the work starts."
    if approval in ("unanswered", "rejected"):
        finding = "Work was passed down on a roadmap that the Owner had not approved."
        yield _found(message, "unapproved-roadmap", "note", message.body, finding, advice)
    elif approval == "missing":
        earlier = (state.messages[seq].type for seq in reversed(range(min(message.seq, len(state.messages)))))
        if next((kind for kind in earlier if kind in ("problem", NEED)), None) == "problem":
            yield _found(message, "missing-roadmap", "note", message.body, "Work began with no roadmap.", advice)


def _found(message: Message, rule: str, severity: Severity, quote: str, finding: str, suggestion: str) -> AuditFinding:
    return AuditFinding(message.seq, message.edge, rule, severity, one_line(quote), finding, suggestion)
