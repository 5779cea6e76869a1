"""gauntlet/lessons.md: what builders learnt for all later ones. It is the user's to edit, so Relay only inserts."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.secrets import hide
from relay.supervisor.store.user_files import read_text
from relay.supervisor.text import clip, plain

PROMPT_LIMIT = 4000
_MAX_BYTES = 16 * 1024**2
_HEADER = (
    f"<!-- Every builder gets the first {PROMPT_LIMIT:,} characters of this file. Edit it at any time. "
    "New lessons go to the top of the list, and text above the list stays first. -->\n\n"
)
_FIRST_ITEM = re.compile(r"^[-*] ", re.MULTILINE)
_COMMENT = re.compile(r"^<!--.*?-->", re.MULTILINE | re.DOTALL)
_writing = threading.Lock()


def add(path: Path, lessons: Sequence[str]) -> None:
    """One that is there already is not added again."""
    if not lessons:
        return
    with _writing:
        text = read_text(path, _MAX_BYTES).rstrip("\n") + "\n" if path.exists() else _HEADER
        known = set(text.splitlines())
        if new := "".join(f"{item}\n" for one in lessons if (item := f"- {hide(one)}") not in known):
            place = first.start() if (first := _FIRST_ITEM.search(text)) else len(text)
            files.replace(path, text[:place] + new + text[place:])


def for_prompt(path: Path) -> str:
    """As many whole lines as fit."""
    text = plain(_COMMENT.sub("", read_text(path, _MAX_BYTES))).strip() if path.exists() else ""
    if len(text) <= PROMPT_LIMIT:
        return text
    return text[: PROMPT_LIMIT + 1].rpartition("\n")[0] or clip(text, PROMPT_LIMIT)
