"""Memory, CPU and disk while a session runs. Linux only: it reads /proc."""

import os
import pty
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.scripted import Scripted
from tests.support import RELAY, is_running

SILENT_SECONDS = 30
EVENT = '{"type":"note","text":"' + "x" * 1000 + '"}'
FLOOD = (
    f"yes '{EVENT}' | head -c 400000000; head -c 300000000 /dev/zero; echo; yes 'not json' | head -c 200000000;"
    "echo; yes | head -c 100000000 >&2; score 90; mark flooded; await measured"
)


def measure():
    figures = []
    for place, on_terminal in (("writing to a pipe", False), ("with the live view", True)):
        with _running("score 90", "mark silent; exec sleep 600", on_terminal=on_terminal) as (scripted, relay):
            scripted.marked("silent")
            time.sleep(3)  # The pages are drawn once, just after a session starts.
            own, before = _own(relay), _cpu_seconds(_own(relay))
            time.sleep(SILENT_SECONDS)
            cpu = (_cpu_seconds(own) - before) / SILENT_SECONDS * 100
            figures.append(
                (f"MB (PSS) in a session, {place}", sum(one.memory_full_info().pss for one in own) / 1e6, None)
            )
            figures.append((f"% of a core while a session is silent, {place}", cpu, None))
    with _running(FLOOD) as (scripted, relay):
        scripted.marked("flooded")
        peak = sum(_peak_bytes(one) for one in _own(relay))
        scripted.release("measured")
        relay.wait()
        assert scripted.promoted == [True]
        stored = sum(path.stat().st_size for path in (scripted.root / "gauntlet/relay/sessions/0001").iterdir())
    return [*figures, ("MB (peak RSS) under 1 GB of output", peak / 1e6, None), ("MB stored of it", stored / 1e6, None)]


@contextmanager
def _running(*steps, on_terminal=False):
    with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
        scripted = Scripted(Path(folder)).plan(*steps)
        outer, inner = pty.openpty() if on_terminal else os.pipe()
        env = {**os.environ, "TERM": "xterm-256color"}
        relay = psutil.Popen([RELAY, "run"], cwd=scripted.root, env=env, stdin=subprocess.DEVNULL, stdout=inner)
        os.close(inner)
        threading.Thread(target=_discard, args=[outer], daemon=True).start()
        try:
            yield scripted, relay
        finally:
            with suppress(psutil.NoSuchProcess):
                relay.terminate()
            relay.wait()


def _discard(descriptor):
    with suppress(OSError):
        while os.read(descriptor, 65536):
            pass


def _own(relay):
    """The supervisor and its helpers. Sessions are the keeper's children, so they are left out."""
    return [relay, *(child for child in relay.children() if is_running(child.pid))]


def _cpu_seconds(processes):
    tasks = (task for process in processes for task in Path(f"/proc/{process.pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def _peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
