"""`relay` with one write sabotaged: python failing.py MODE NUMBER FIRED_FILE ARGUMENTS..."""

import errno
import os
import re
import signal
import sys
from itertools import count
from pathlib import Path

from relay.cli.main import main
from relay.supervisor.store import files
from relay.supervisor.store.git import Git

MODES = ("kill", "full disk", "io error")


def sabotage(mode, number, fired, armed=Path("/"), only=""):
    """A kill or a full disk comes in the middle of the write. An I/O error comes once the data is written.

    Writes count only once the file `armed` exists, and only if their path or their data matches the pattern `only`.
    """
    calls = count(1)

    def wrap(owner, name, is_write=lambda *args: True, half=lambda *args: None):
        real = getattr(owner, name)

        def wrapper(*args, **kwargs):
            counts = is_write(*args) and armed.exists() and re.search(only, repr(args[:2]))
            if not counts or next(calls) != number:
                return real(*args, **kwargs)
            fired.write_text(f"{name} {args[:2]!r:.300}")
            real(*args, **kwargs) if mode == "io error" else half(*args)
            if mode == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            code = errno.ENOSPC if mode == "full disk" else errno.EIO
            raise OSError(code, os.strerror(code))

        setattr(owner, name, wrapper)

    write = files._write
    wrap(files, "_write", half=lambda path, data, *rest: write(path, data[: len(data) // 2], *rest))
    wrap(files, "truncate")
    wrap(files, "remove", is_write=lambda path: path.exists())
    wrap(Git, "raw", is_write=lambda _, command, *rest: command in ("update-ref", "unpack-objects", "checkout"))


if __name__ == "__main__":
    sabotage(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
    del sys.argv[1:4]
    main()
