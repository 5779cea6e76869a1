"""Reading outcomes from messages, including those of ledgers that state them only in prose."""

import re

from relay.teams.chain.protocol.message import OWNER, Message

STATUSES = {"behaviour-status": ("satisfied", "unsatisfied"), "verdict": ("pass", "fail")}
"""The types that carry a status: the good one, then the bad one."""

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
_OPENS_WITH_PASS = re.compile(r"\W*(?:satisfied|pass(?:ed)?|accepted)\**:", re.IGNORECASE)
_LABELS_A_FAILURE = re.compile(r"\b(?:fail(?:ed|s)?|unsatisfied|not satisfied)\**:|\bE\S{0,4}\d (?:fail|is not)", re.I)
_APPROVAL = re.compile(
    r"\W*(?:i |roadmap )?(?:approved?|accept(?:ed)?|agreed?|yes|y|ok(?:ay)?|sure|fine|good|great|perfect|lgtm|continue"
    r"|proceed|go(?: ahead| on|\W*$)|do it|(?:looks|sounds) (?:good|fine|great|right))\b",
    re.IGNORECASE,
)
_RESERVATION = re.compile(
    r"\b(?:but|except|however|instead|unless|if|only|not|no(?! changes)|wait|reject\w*|change|swap|drop)\b|n.t\b|\?",
    re.IGNORECASE,
)


def says_integration(text: str) -> bool:
    """Whether an expectation calls itself the integration one, as opposed to being about some integration."""
    return _CALLED_INTEGRATION.search(text) is not None


def is_favourable(message: Message) -> bool:
    """Whether a status says satisfied, or a verdict says pass. In doubt, the reading that asks for more evidence."""
    if message.status is not None:
        return message.status == STATUSES.get(message.type, ("",))[0]
    body = _NO_SETBACK.sub("", message.body)
    if message.type == "verdict":
        # After "Satisfied:", words such as "rejected" describe what the product does with bad input.
        if _OPENS_WITH_PASS.match(body):
            return not _LABELS_A_FAILURE.search(body)
        words = list(_OUTCOME.finditer(body))
        return bool(words) and not any(word["bad"] for word in words)
    word = _PLAIN_OUTCOME.search(body) or _OUTCOME.search(body)
    return not word or not word["bad"]


def is_failing_verdict(message: Message) -> bool:
    """Whether a verdict says so. One that states no outcome neither passes nor fails anything."""
    is_stated = message.status is not None or _OUTCOME.search(message.body) is not None
    return message.type == "verdict" and is_stated and not is_favourable(message)


def says_approve(message: Message) -> bool:
    """A plain yes. "Yes, but in another order" asks for another roadmap, and so does anything that is in doubt."""
    return _APPROVAL.match(message.body) is not None and _RESERVATION.search(message.body) is None


def is_outspoken(message: Message) -> bool:
    """Whether a status states its outcome, so that nothing had to be guessed."""
    return message.status is not None or _PLAIN_OUTCOME.search(_NO_SETBACK.sub("", message.body)) is not None


def says_continue(message: Message) -> bool:
    return message.sender == OWNER and message.body.strip(" .!").lower() == "continue"


def says_stop(message: Message) -> bool:
    """Only the bare word stops: "Stop listing paid invoices" is a wish."""
    return message.sender == OWNER and re.fullmatch(r"\W*stop\W*", message.body, re.IGNORECASE) is not None
