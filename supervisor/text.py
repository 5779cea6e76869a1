"""Untrusted text made safe to show, and amounts as people read and write them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import quote, unquote

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"([\\`*\[\]|])")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_CLOSING = re.compile(
    r"(?<![a-z])(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)(?::\s*|\s+)"
    r"(?P<noun>issues?\s+)?(?=[\w./-]*#\d|GH-\d|https?://\S+/(?:issues|pull|work_items)/\d)",
    re.IGNORECASE,
)
"""GitHub's keywords and GitLab's."""
_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSW|CREDENTIAL|AUTHORIZATION|HEADERS", re.IGNORECASE)
_SHORT_FOR_PASSWORD = re.compile(r"_(PASS|PWD|PASSPHRASE|AUTH)$", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"://(?:[^\s/:@]*:([^\s/]+)|(\w{20,}))@")
"""A password, or a token in the place of the user's name."""
_SHORTEST_SECRET = 8
_AS_GO = {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&"}
_AS_PHP = {ord("/"): "\\/"}
_AS_XML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;"})
_WORD = re.compile("[A-Za-z][a-z]{,12}")
# The letter that ends an escape, as in \n or a colour code, is no part of a name.
_NO_NAME_BEFORE = r"(?:(?<![\w/.-])|(?<=\\[nrt])|(?<=\dm)|(?<= -[a-z]))"
_NO_NAME_AFTER = r"(?![\w/]|[.-]\w|://)"
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?|\d{1,3}(?:[,_]\d{3})+)\s*([kmb]?)", re.IGNORECASE)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
HIDDEN = "[hidden]"


def plain(text: str) -> str:
    """Without anything that a terminal would act on. Newlines and tabs stay."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(plain(text).split()), limit)


def markdown(text: str, limit: int = 200) -> str:
    """One line that stays literal text in a Markdown paragraph or table cell."""
    return _ENTITY.sub("&amp;", _MARKDOWN.sub(r"\\\1", one_line(text, limit))).replace("<", "&lt;")


def inert(text: str) -> str:
    """So that a forge mentions nobody and closes nothing, even in a commit message, where quoting does not help.

    A space of no width follows the @ of a name, and "fixes #1" becomes "fixes the issue #1".
    """

    def reworded(found: re.Match[str]) -> str:
        noun = found["noun"] or ""
        return f"{found[0].removesuffix(noun)}the {noun or 'issue '}"

    return _CLOSING.sub(reworded, _MENTION.sub("@\u200b", text))


def code_span(text: str, limit: int = 200) -> str:
    """One line in which a forge acts on nothing: no mention, no link, and no "closes #1"."""
    line = one_line(text, limit)
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{ticks} {line} {ticks}"


def fenced(text: str) -> str:
    """A Markdown code block that nothing inside can close, so that its headings cannot pass for Relay's."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def some(names: Sequence[str], most: int = 5) -> str:
    listed = ", ".join(one_line(name) for name in names[:most])
    return f"{listed} and {len(names) - most} more" if names[most:] else listed


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def secret_values(name: str, value: str) -> list[str]:
    """The whole value if the name suggests a secret, and under any name the passwords of its URLs."""
    is_secret = (is_secret_name(name) or _SHORT_FOR_PASSWORD.search(name)) and not value.startswith("/")
    passwords = [form for found in _LOGIN_IN_URL.findall(value) for one in found if one for form in (one, unquote(one))]
    return [value, *passwords] if is_secret else passwords


def secrets_in(*environments: Mapping[str, str]) -> list[str]:
    """Each form in which a secret may be printed, longest first so that none leaves part of another behind."""
    variables = [item for env in environments for item in env.items()]
    values = {secret for name, value in variables for secret in secret_values(name, value)}
    # A program may print the lines of a key one by one, indented or each in an event of its own.
    parts = {part.strip() for value in values for part in (value, *value.splitlines())}
    forms = {part for part in parts if len(part) >= _SHORTEST_SECRET}
    # A short password is known by its place in the URL.
    logins = (found[0] for _, value in variables for found in _LOGIN_IN_URL.findall(value))
    forms |= {f":{password}@" for password in logins if 0 < len(password) < _SHORTEST_SECRET}
    forms |= {form for part in forms for form in _escaped(part)}
    # A CLI's output is JSON, and carries a tool's output as a string.
    forms |= {form for part in forms for form in _in_json(part)}
    return sorted(forms, key=lambda form: (-len(form), form))


def _in_json(text: str) -> set[str]:
    return {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}


def _escaped(text: str) -> set[str]:
    """As JSON, Python, XML and URLs write it. Go and PHP escape more than JSON asks for."""
    forms = _in_json(text)
    forms |= {form.translate(table) for form in forms for table in (_AS_GO, _AS_PHP)}
    forms |= {repr(text)[1:-1], text.encode("unicode_escape").decode(), text.replace("\n", "\r\n")}
    return forms | {text.translate(_AS_XML), quote(text, safe="", errors="replace")}


def redact(text: str, secrets: Sequence[str], mark: Callable[[str], str] = lambda _: HIDDEN) -> str:
    """A secret that looks like an ordinary word, such as "postgres", stays where it is part of a path or a name."""
    for secret in secrets:
        if secret not in text:
            continue
        if _WORD.fullmatch(secret):
            text = re.sub(f"{_NO_NAME_BEFORE}{secret}{_NO_NAME_AFTER}", mark(secret), text)
        else:
            text = text.replace(secret, f":{mark(secret[1:-1])}@" if secret[0] + secret[-1] == ":@" else mark(secret))
    return text


def mask(data: bytes, secrets: Sequence[str]) -> bytes:
    """For binary data, in which no byte may move. A short password would be found there by chance, so it stays."""
    secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    # Without its last zero, UTF-16 is found in either byte order.
    wide = [secret.encode("utf-16-le", "replace").rstrip(b"\0") for secret in secrets]
    forms = [form.decode("latin-1") for form in (*(one.encode(errors="replace") for one in secrets), *wide)]
    return redact(data.decode("latin-1"), forms, lambda form: re.sub("[^\0]", "*", form)).encode("latin-1")


def parse_tokens(text: str) -> int:
    match = _AMOUNT.fullmatch(text.strip())
    amount = Decimal(match[1].replace(",", "")) * _SCALES[match[2].lower()] if match else None
    if amount is None or amount < 1 or amount % 1:
        raise ValueError(f"{one_line(text, 40)!r} is not a token amount; write it like 5M, 200k or 150000")
    return int(amount)


def tokens(count: float) -> str:
    for suffix, scale in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= scale:
            return f"{count / scale:.2f}".rstrip("0").rstrip(".") + suffix
    return f"{count:.0f}"


def cost(count: int, usd: float | None) -> str:
    return f"{tokens(count)} tokens" + ("" if usd is None else f", {dollars(usd)}")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def timestamp(epoch: float | None = None) -> str:
    """ISO 8601 in UTC, to the millisecond. Now, unless a time is given."""
    moment = datetime.now(UTC) if epoch is None else datetime.fromtimestamp(epoch, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
