"""From the Verify lines and blocks of a task to one shell command, which fails if any of their lines does."""

import re
import shlex
from collections.abc import Iterator, Sequence

_HEREDOC = re.compile(r"(?<!<)<<-?\s*\\?['\"]?([A-Za-z_]\w*)")
_CONTINUED = re.compile(r"(?:\\|&&|\|)\s*$")
_ESCAPES_SET_E = re.compile(r"^!\s|&&")
_IS_CONTROL = re.compile(r"\s|#|(?:if|elif|while|until|for|case)\b|.*(?:[({]|;;|\bthen|\bdo)\s*$")


def all_of(commands: Sequence[str]) -> str:
    """Blocks go on lines of their own, since a shell ignores `set -e` on the left of `&&`."""
    if len(commands) == 1:
        return commands[0]
    if any("\n" in command or "#" in command for command in commands):
        return "".join(f"(\n{command.rstrip()}\n)\n[ $? = 0 ] || exit 1\n" for command in commands)
    return " && ".join(f"({command})" for command in commands)


def every_line(block: str) -> str:
    """`set -e` lets a failing `a && b` or `! a` pass, so each of those gets a check of its own.

    An indented one is left alone: inside a loop or a function it is usually a condition.
    """
    checked = (
        f"{line.rstrip()}\n[ $? = 0 ] || exit 1\n"
        if _ESCAPES_SET_E.search(line) and not _IS_CONTROL.match(line)
        else line
        for line in _whole_lines(block)
    )
    return "".join(["set -e\n", *checked])


def _whole_lines(block: str) -> Iterator[str]:
    """Each with its continuation, the rest of an open quote and its here-document."""
    whole, closer = "", None
    for line in block.splitlines(keepends=True):
        whole += line
        if closer:
            closer = None if line.strip() == closer else closer
            is_open = bool(closer)
        elif found := _HEREDOC.search(line):
            closer, is_open = found[1], True
        else:
            is_open = bool(_CONTINUED.search(line)) or _has_open_quote(whole)
        if not is_open:
            yield whole
            whole = ""
    yield whole


def _has_open_quote(text: str) -> bool:
    try:
        shlex.split(text, comments=True)
    except ValueError:
        return True
    return False
