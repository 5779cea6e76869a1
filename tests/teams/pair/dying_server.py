"""`relay mcp`, killed at its Nth write: with half of the data written, or all of it."""

import itertools
import os
import signal
import sys

from relay.cli.main import main
from relay.supervisor.store import files

fatal, share = int(sys.argv.pop(1)), float(sys.argv.pop(1))
write, counter = files._write, itertools.count(1)


def dying_write(path, data, *rest):
    if next(counter) != fatal:
        return write(path, data, *rest)
    write(path, data[: int(len(data) * share)], *rest)
    return os.kill(os.getpid(), signal.SIGKILL)


files._write = dying_write
main()
