"""The message of the one commit that a builder's work becomes."""

import os
import re
import textwrap
from collections.abc import Sequence

from relay.supervisor.store.git import Git
from relay.supervisor.text import clip, inert, plain

SUBJECT_LIMIT = 72
_BODY_LIMIT = 20_000
_MOST_COMMITS = 50
_TRAILERS = re.compile(r"((?:[A-Za-z][\w-]*|BREAKING CHANGE): \S.*(\n[ \t].*)*\n?)+")
_TRAILER = re.compile(r"^\S.*(?:\n[ \t].*)*", re.MULTILINE)


def compose(git: Git, base: str, summary: str, trailer: str) -> str:
    """`trailer` is Relay's own, such as "Relay-Round: 3". The rest comes from the builder's commits since `base`."""
    if _is_known_to_be_at(git, base):
        return combine(summary, [], trailer)
    options = ("-z", "--reverse", "--first-parent", "--no-merges", "--no-show-signature", "--format=%B")
    written = git.attempt("log", *options, f"--max-count={_MOST_COMMITS}", "--encoding=UTF-8", f"{base}..HEAD", "--")
    return combine(summary, [text for text in (written or "").split("\0") if text.strip()], trailer)


def combine(summary: str, messages: Sequence[str], trailer: str) -> str:
    summary = inert(summary)
    subject = summary if len(summary) <= SUBJECT_LIMIT else _shortened(summary)
    paragraphs = [] if subject == summary else [textwrap.fill(summary, SUBJECT_LIMIT)]
    trailers: list[str] = []
    own_key = trailer.partition(" ")[0]
    for message in messages:
        parts = re.split(r"\n\s*\n", inert(plain(message)).strip())
        found = _TRAILER.findall(parts.pop()) if parts[1:] and _TRAILERS.fullmatch(parts[-1]) else []
        if any(line.startswith(own_key) for line in found):
            # An earlier submit made it, and its summary is the one that this replaces.
            parts = parts[2:] if parts[0].endswith("…") else parts[1:]
        paragraphs += [part for part in parts if part != summary]
        trailers += [line for line in found if not line.startswith(own_key)]
    body = clip("\n\n".join(dict.fromkeys(paragraphs)), _BODY_LIMIT)
    ending = "\n".join(dict.fromkeys([*trailers, trailer]))
    return "\n\n".join(part for part in (subject, body, ending) if part) + "\n"


def _is_known_to_be_at(git: Git, commit: str) -> bool:
    """Most builders make no commit of their own, and two small files say so faster than git does."""
    try:
        branch = (git.directory / "HEAD").read_bytes().removeprefix(b"ref: ").strip()
        return (git.directory / os.fsdecode(branch)).read_bytes().strip() == commit.encode()
    except OSError:
        return False


def _shortened(summary: str) -> str:
    words = summary[:SUBJECT_LIMIT].rpartition(" ")[0]
    return (words if len(words) > SUBJECT_LIMIT // 2 else summary[: SUBJECT_LIMIT - 1]).rstrip(" ,;:") + "…"
