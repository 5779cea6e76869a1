"""Watches the record's lock from inside a supervisor's process. Every forked `relay run` of the suite has this."""

import select
import subprocess
import sys
import threading
import time
import traceback
from functools import wraps

from relay.supervisor.budget.account import Account

COMPLAINT = "while the record's lock is held"
LOCKS = []
"""One for each time that this process has read the record."""
_SLOW = [(subprocess.Popen, "__init__"), (time, "sleep"), (select, "select"), (threading.Condition, "wait")]


def forbid_slow_steps():
    """Starting a process or waiting under the lock prints a traceback, which fails the test that made the run."""
    read_record = Account.__init__

    def remembering(account, *args, **kwargs):
        read_record(account, *args, **kwargs)
        LOCKS.append(account.lock)

    Account.__init__ = remembering
    for owner, name in _SLOW:
        setattr(owner, name, _watched(getattr(owner, name)))


def _watched(slow):
    @wraps(slow)
    def watched(*args, **kwargs):
        if any(lock._is_owned() for lock in LOCKS):
            stack = "".join(traceback.format_stack())
            print(f"Traceback: {slow.__qualname__} {COMPLAINT}\n{stack}", file=sys.stderr, flush=True)
        return slow(*args, **kwargs)

    return watched
