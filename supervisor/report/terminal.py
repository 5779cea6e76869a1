"""What a run prints: a live view on a terminal, and plain lines anywhere else."""

import os
import select
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Self, TextIO

from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.report.dashboard import Dashboard
from relay.supervisor.report.view import RunView
from relay.supervisor.text import plain

_SHORTEST_REDRAW = 0.25


class Terminal(Watcher):
    """Nothing that happens to the output can harm the run."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._output = _Output(stream or sys.stdout)
        self._dashboard: Dashboard | None = None
        self._run: RunView | None = None
        self._activity: Activity | None = None
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        if self._output.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
            self._dashboard = Dashboard(self._output)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._dashboard:
            self._dashboard.close()
        self._dashboard = None

    def say(self, text: str) -> None:
        if self._dashboard:
            self._dashboard.print(plain(text))
        else:
            self._output.write(plain(text) + "\n")

    def show(self, run: RunView) -> None:
        """The run's facts changed. They include whatever has ended, so only a wait is still going on."""
        self._run = run
        self._draw(self._activity if run.state == "waiting" else None)

    def began(self, activity: Activity) -> None:
        self._draw(activity)

    def tick(self, activity: Activity) -> None:
        if self._dashboard and time.monotonic() - self._drawn_at >= _SHORTEST_REDRAW:
            activity = replace(activity, elapsed=_coarse(activity.elapsed))
            if activity != self._activity:
                self._draw(activity)

    def _draw(self, activity: Activity | None) -> None:
        self._activity = activity
        # A write to a terminal held by Ctrl+S would block, and nobody would enforce the deadline or the caps.
        if self._dashboard and self._output.is_ready():
            self._dashboard.draw(self._run, activity)
            self._drawn_at = time.monotonic()


def _coarse(seconds: float) -> float:
    """The clock slows as time passes, so that a silent session costs one redraw a minute."""
    step = 1 if seconds < 5 else 5 if seconds < 20 else 20 if seconds < 60 else 60
    return seconds // step * step


class _Output:
    """A stream whose writes are flushed at once and never fail."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.encoding = getattr(stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> int:
        if stream := self._stream:
            try:
                stream.write(text.encode(self.encoding, "replace").decode(self.encoding))
                stream.flush()
            except (BlockingIOError, ValueError):
                pass
            except OSError:
                # What stays in its buffer would fail again as Python exits, and change the exit code.
                with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())
        return len(text)

    def flush(self) -> None:
        """Every write did."""

    def isatty(self) -> bool:
        with suppress(OSError, ValueError):
            return bool(self._stream and self._stream.isatty())
        return False

    def is_ready(self) -> bool:
        with suppress(OSError, ValueError):
            return bool(self._stream and select.select([], [self._stream], [], 0)[1])
        return False
