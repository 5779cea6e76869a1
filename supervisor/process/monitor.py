"""What a runner asks while it waits for a process tree."""

import time

from relay.supervisor.process.watcher import Activity


class Monitor:
    """Decides when a tree must end. This one knows only a deadline, in awake time."""

    def __init__(self, kind_of: Activity) -> None:
        self._kind_of = kind_of
        self.began = time.monotonic()
        self.doorbell: int | None = None
        """A descriptor that brings the next tick forward when it can be read."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def started(self, pid: int) -> None:
        pass

    def output(self, lines: bytes) -> None:
        pass

    def tick(self) -> None:
        pass

    def limits(self) -> dict[str, float]:
        """Each reason to end the tree, with the seconds until it applies."""
        return {"deadline": self._kind_of.deadline - self.elapsed} if self._kind_of.deadline else {}

    def activity(self) -> Activity:
        return Activity(self._kind_of.kind, self._kind_of.label, self.elapsed, self._kind_of.deadline)
