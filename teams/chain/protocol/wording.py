"""Reading ids and outcomes from messages, including those of ledgers that state them only in prose."""

import re

from relay.teams.chain.protocol.message import OWNER, Message

INTEGRATION = "EI"
STATUSES = {"behaviour-status": ("satisfied", "unsatisfied"), "verdict": ("pass", "fail")}
"""The types that carry a status: the good one, then the bad one."""

_BEHAVIOUR = re.compile(r"B\d+[A-Z]?(?:\.\d+)?")
_EXPECTATION = re.compile(r"E\d+[A-Z]?")
_INTEGRATION = re.compile(r"EI|(?:E[-_]?)?INT(?:EGRATION)?")
_DEFINITION = re.compile(r"^[ \t*#-]{0,8}(E\d+|EI)\b(?=\**[ \t]?[:.()\u2013\u2014-])", re.MULTILINE)
_CALLED_INTEGRATION = re.compile(
    r"^\W*(?:[BE]\d+\W+){0,2}(?:(?:the|an) )?integration\b|\(integration\)|\bintegration(?::| expectation)", re.I
)
_NOT = r"(?:not|never|cannot|can't|isn't|doesn't|don't|partial(?:ly)?|partly)(?: \w+){0,2}"
_SETBACK = r"(?:fail(?:s|ed|ing)?|blocked|rejected|abandoned|partial(?:ly)?|pending|in[ -]progress)"
_NO_SETBACK = re.compile(rf"\b(?:nothing|none|no|not|never)(?: \w+){{0,2}} {_SETBACK}\b", re.IGNORECASE)
_OUTCOME = re.compile(
    rf"\b(?:(?P<bad>{_NOT} (?:satisfied|solved|met|done|hold|pass)|un(?:satisfied|solved|met|proven)|{_SETBACK})"
    r"|satisfied|solved|pass(?:es|ed)?|holds?|accepted)\b",
    re.IGNORECASE,
)
# "Pending" and "failed" also describe what a product handles, as in "failed payments are listed".
_PLAIN_OUTCOME = re.compile(
    rf"\b(?:(?P<bad>(?:{_NOT} |un)(?:satisfied|solved)|^{_SETBACK}(?=[:.,;]|$)|[BE]\d+ {_SETBACK})"
    r"|satisfied|solved)\b",
    re.IGNORECASE,
)


def behaviour_ids(message: Message) -> list[str]:
    return list(dict.fromkeys(ref.upper() for ref in message.refs if _BEHAVIOUR.fullmatch(ref.upper())))


def expectation_ids(message: Message) -> list[str]:
    """Those in its refs. An expectation message also defines each id that starts one of its lines."""
    refs = [INTEGRATION if _INTEGRATION.fullmatch(ref.upper()) else ref.upper() for ref in message.refs]
    ids = [ref for ref in refs if ref == INTEGRATION or _EXPECTATION.fullmatch(ref)]
    if message.type == "expectation":
        ids += _DEFINITION.findall(message.body)
    return list(dict.fromkeys(ids))


def definitions(message: Message) -> dict[str, str]:
    """The text of each expectation in an expectation message."""
    _, *parts = _DEFINITION.split(message.body)
    own = {
        name: text.lstrip("*:.) \t\u2013\u2014-").strip() for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    return {name: own.get(name, message.body) for name in expectation_ids(message)}


def says_integration(text: str) -> bool:
    """Whether an expectation calls itself the integration one, as opposed to being about some integration."""
    return _CALLED_INTEGRATION.search(text) is not None


def is_favourable(message: Message) -> bool:
    """Whether a status says satisfied, or a verdict says pass. In doubt, the reading that asks for more proof."""
    if "status" in message.extra:
        return bool(message.extra["status"] == STATUSES.get(message.type, ("",))[0])
    body = _NO_SETBACK.sub("", message.body)
    if message.type == "verdict":
        words = list(_OUTCOME.finditer(body))
        return bool(words) and not any(word["bad"] for word in words)
    word = _PLAIN_OUTCOME.search(body) or _OUTCOME.search(body)
    return not word or not word["bad"]


def is_outspoken(message: Message) -> bool:
    """Whether a status states its outcome, so that nothing had to be guessed."""
    return "status" in message.extra or _PLAIN_OUTCOME.search(_NO_SETBACK.sub("", message.body)) is not None


def says_continue(message: Message) -> bool:
    return message.sender == OWNER and message.body.strip(" .!").lower() == "continue"


def says_stop(message: Message) -> bool:
    pattern = r"\W*stop\b.*" if message.type == "decision" else r"\W*stop\W*"
    return message.sender == OWNER and re.fullmatch(pattern, message.body, re.IGNORECASE | re.DOTALL) is not None
