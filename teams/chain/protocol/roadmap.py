"""How far the work has come through the Interpreter's roadmap. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from relay.teams.chain.protocol import wording
from relay.teams.chain.protocol.message import OWNER, Message

_NUMBER = r"(?:(?:iteration|step) )?(\d{1,3})(?:[.):]| [-\u2013\u2014])\**\s"
_AT_LINE_START = re.compile(rf"^[ *#-]{{0,6}}{_NUMBER}", re.IGNORECASE | re.MULTILINE)
_ANYWHERE = re.compile(rf"(?<!\S)\**{_NUMBER}", re.IGNORECASE)
_REF = re.compile(r"(?:i|it|iter|iteration)?[-_ ]?(\d{1,3})", re.IGNORECASE)


@dataclass(frozen=True)
class Iteration:
    number: int
    text: str
    is_done: bool


def progress(messages: Sequence[Message]) -> list[Iteration]:
    """The latest roadmap's iterations. An increment completes the one in its refs, or else the next."""
    with_owner = [one for one in messages if one.touches(OWNER)]
    start = max((index for index, one in enumerate(with_owner) if one.type == "roadmap"), default=None)
    if start is None:
        return []
    items, done, is_correction = _items(with_owner[start].body), set[int](), False
    for message in with_owner[start:]:
        if message.type in ("feedback", "decision"):
            is_correction = message.type == "feedback" and not wording.says_continue(message)
        elif message.type == "increment":
            named = {int(found[1]) for ref in message.refs if (found := _REF.fullmatch(ref))} & items.keys()
            following = [] if is_correction else sorted(items.keys() - done)[:1]
            done.update(named or following)
    return [Iteration(number, text, number in done) for number, text in items.items()]


def _items(body: str) -> dict[int, str]:
    """The first run of rising numbers, one to a line or all in one."""
    marks = max(_in_order(_AT_LINE_START, body), _in_order(_ANYWHERE, body.strip().partition("\n")[0]), key=len)
    ends = [mark.start() for mark in marks[1:]] + [None]
    texts = (mark.string[mark.end() : end].strip().partition("\n")[0] for mark, end in zip(marks, ends, strict=False))
    return {int(mark[1]): text.replace("**", "").strip() for mark, text in zip(marks, texts, strict=True)}


def _in_order(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    marks: list[re.Match[str]] = []
    for mark in pattern.finditer(text):
        if not marks or int(mark[1]) == int(marks[-1][1]) + 1:
            marks.append(mark)
    return marks
