"""The patterns of `protect`."""

import re
from fnmatch import fnmatchcase

EXISTING = "existing:"
"""Before a pattern, it protects the files that are there, and lets a round add others."""


def matches(path: str, pattern: str) -> bool:
    """Whether a path relative to the repository is, or lies inside, what the pattern names.

    `*`, `?` and `[...]` stay within one name and `**` spans folders. A glob with no slash matches at any depth.
    """
    pattern = pattern.removeprefix(EXISTING).strip().removeprefix("./").rstrip("/")
    if pattern in ("", ".") or path == pattern or path.startswith(pattern + "/"):
        return True
    if not re.search(r"[*?\[]", pattern):
        return False
    names = path.split("/")
    consumed = {0}
    for part in pattern.split("/") if "/" in pattern else ("**", pattern):
        if part == "**":
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {at + 1 for at in consumed if at < len(names) and fnmatchcase(names[at], part)}
        if not consumed:
            return False
    return True
