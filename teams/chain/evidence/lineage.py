"""From the Owner's sentence to a commit."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line
from relay.teams.chain.protocol.message import NEED, OWNER, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import ChainState


def find(state: ChainState, target: str, project: Path) -> list[Message]:
    """The message with this seq, the first about this behaviour, or the evidence that this commit led to."""
    name = target.strip().lower()
    if re.fullmatch(r"#?\d{1,12}", name) and (name[0] != "0" or len(name) < 7):
        seq = int(name.lstrip("#"))
        if found := next((one for one in state.messages if one.seq == seq), None):
            return [found]
    if behaviour := state.topics.named(name) if name else None:
        return behaviour.messages[:1]
    matches = [one for one in state.messages if len(name) >= 4 and commit_of(one).startswith(name)]
    if len({commit_of(one) for one in matches}) > 1:
        raise Rejected(f"{name} is the start of more than one commit. Give more digits.")
    if not (matches := matches or _evidence_containing(state, target.strip(), project)):
        raise Rejected(
            f"{one_line(target, 60)} is neither a seq or a behaviour in the ledger, nor a commit that the chain made."
        )
    # Later behaviours may be proven on the same commit, but the first one made it.
    return [one for one in matches if state.behaviour_of(one) is state.behaviour_of(matches[0])]


def commit_of(message: Message) -> str:
    return (message.run and message.run.commit) or ""


def proven_commit(state: ChainState) -> str:
    """The one on which the latest satisfied behaviour was proven, or nothing."""
    evidence = [one.judged_evidence for one in state.behaviours if one.state == "satisfied" and one.judged_evidence]
    return commit_of(max(evidence, key=lambda one: one.seq)) if evidence else ""


def trace(state: ChainState, targets: Sequence[Message]) -> list[Message]:
    """What led to these messages, then what they led to, in ledger order."""
    by_seq = {one.seq: one for one in state.messages}
    line = {seq: one for target in targets for seq, one in _line(state, by_seq, target).items()}
    return [line[seq] for seq in sorted(line)]


def _line(state: ChainState, by_seq: dict[int, Message], target: Message) -> dict[int, Message]:
    line, behaviour = {target.seq: target}, state.behaviour_of(target)
    start = behaviour.messages[0].seq if behaviour and behaviour.messages[0].type == NEED else 0
    step: Message | None = target
    while step := step and _cause(state, by_seq, step):
        # The way up passes through earlier behaviours, which came before this one but did not cause it.
        if step.touches(OWNER) or step.seq >= start:
            line[step.seq] = step
    for report in list(line.values()):
        line |= {one.seq: one for one in _reported_on(state, report)}
    if behaviour:
        ids = state.expectations_of(target)
        for one in behaviour.messages:
            theirs = state.expectations_of(one)
            if one.seq > target.seq and (not ids or not theirs or ids & theirs):
                line[one.seq] = one
    elif target.touches(OWNER):
        for one in state.messages:
            cause = _cause(state, by_seq, one) if one.seq > target.seq else None
            if cause and cause.seq >= target.seq and cause.seq in line:
                line[one.seq] = one
    return line


def _reported_on(state: ChainState, report: Message) -> Iterator[Message]:
    """A status or an increment that replies to nothing rests on all the work that it sums up."""
    if report.type not in ("behaviour-status", "increment") or report.in_reply_to is not None:
        return
    topic = state.topics.of(report)
    if topic.behaviour:
        yield from (one for one in topic.behaviour.messages if one.seq < report.seq)
    if topic.named and report.type != "increment":
        return
    for one in reversed([one for one in state.messages if one.seq < report.seq]):
        if (one.sender, one.type) == (report.sender, report.type):
            return
        if (one.to, one.type) == (report.sender, "behaviour-status"):
            yield one
            yield from _reported_on(state, one)


def _evidence_containing(state: ChainState, name: str, project: Path) -> list[Message]:
    """The evidence on the commit that git knows by this name, or on work that includes it."""
    try:
        git = Git.discover(project)
    except RelayError:
        return []
    commit = git.attempt("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return [one for one in state.messages if one.run and commit and commit in (commit_of(one), *one.run.made)]


def _cause(state: ChainState, by_seq: dict[int, Message], message: Message) -> Message | None:
    """The message that it replies to. Failing that, the last one about the same thing that its sender received."""
    if message.type == "problem":
        return None
    if message.in_reply_to is not None and message.in_reply_to in by_seq and message.in_reply_to < message.seq:
        return by_seq[message.in_reply_to]
    behaviour, ids = state.behaviour_of(message), state.expectations_of(message)
    own = [one for one in behaviour.messages if one.seq < message.seq and one.to == message.sender] if behaviour else []
    if own:
        return ([one for one in own if ids & state.expectations_of(one)] or own)[-1]
    earlier = (by_seq[seq] for seq in range(min(message.seq, len(by_seq)) - 1, -1, -1) if seq in by_seq)
    return next(
        (one for one in earlier if one.sender != SENTINEL and (one.to == message.sender or one.type == "problem")), None
    )
