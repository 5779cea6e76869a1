"""`relay` in a process that is forked from one which has made the commands' imports and run nothing.

Those imports are half of a short run's time, and the suite makes about a thousand runs.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from relay.cli.main import main
from tests import record_lock

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preload", "tests.forked"])


def relay_run(root, *args, env=None, prepare=None):
    return relay(root, "run", *args, env=env, prepare=prepare)


def relay(root, *args, env=None, prepare=None):
    """To its end, as `subprocess.run` would. `prepare` is called in the new process first."""
    argv = ["relay", *map(str, args)]
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _CONTEXT.Process(target=_start, args=(argv, root, {**os.environ, **(env or {})}, outputs, prepare))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(argv, process.exitcode, *(path.read_text() for path in outputs))


def _start(argv, root, env, outputs, prepare):
    for descriptor, path in enumerate(outputs, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(root)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv
    record_lock.forbid_slow_steps()
    if prepare:
        prepare()
    main()
