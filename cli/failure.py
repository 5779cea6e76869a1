"""One place turns an exception into a message and an exit code."""

import errno
import tempfile
import traceback

import click

from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import one_line, plain


def report(error: Exception) -> int:
    if isinstance(error, RelayError | Stop):
        message, code = str(error), error.code
    elif isinstance(error, OSError):
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        where = f"{error.filename}: " if error.filename else ""
        message, code = f"{where}{error.strerror or error}. {remedy}, then run the same command again.", Exit.FAILURE
    else:
        message, code = f"This is a bug in Relay: {one_line(repr(error))}. {_log(error)}", Exit.FAILURE
    click.echo(f"relay: {hide(plain(message))}", err=True)
    return code


def _log(error: Exception) -> str:
    try:
        with tempfile.NamedTemporaryFile("w", prefix="relay-bug-", suffix=".txt", delete=False) as log:
            log.write(hide("".join(traceback.format_exception(error))))
    except OSError:
        return "The traceback could not be saved."
    return f"The traceback is in {log.name}."
