"""What each slot is doing, when there are several."""

import time
from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.report.view import SlotView
from relay.supervisor.report.wording import JUDGING_IS_BEHIND
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.model import Model
from relay.supervisor.text import duration

_REMINDER_SECONDS = 600


class SlotStatus(Model):
    """What the supervisor last said of its slots, for other processes. No decision rests on it."""

    slots: list[SlotView] = Field(default_factory=list)
    is_judging_behind: bool = False

    def save(self, paths: EnginePaths) -> None:
        files.replace(paths.private / "slots.json", self.model_dump_json(), durable=False)

    @staticmethod
    def forget(paths: EnginePaths) -> None:
        files.remove(paths.private / "slots.json")

    @classmethod
    def read(cls, paths: EnginePaths) -> "SlotStatus":
        try:
            return cls.model_validate_json((paths.private / "slots.json").read_bytes())
        except (OSError, ValueError):
            return cls()


class SlotTable:
    """It belongs to the reporter, and so to the main thread."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.is_judging_behind = False
        self._say = say
        self._views: dict[int, SlotView] = {}
        self._next_reminder = 0.0

    @property
    def status(self) -> SlotStatus:
        views = sorted(self._views.values(), key=lambda view: (view.builder is None, view.slot))
        return SlotStatus(slots=views, is_judging_behind=self.is_judging_behind)

    def assign(self, slot: int, number: int, builder: str | None) -> None:
        """Without a builder, the slot judges that round."""
        self._views[slot] = SlotView(slot, number, builder, "getting ready", time.time())

    def release(self, slot: int) -> None:
        self._views.pop(slot, None)

    def note_queue(self, *, is_judging_behind: bool) -> None:
        self.is_judging_behind = is_judging_behind
        if is_judging_behind and time.monotonic() >= self._next_reminder:
            self._next_reminder = time.monotonic() + _REMINDER_SECONDS
            self._say(JUDGING_IS_BEHIND)

    def watcher(self, slot: int) -> Watcher:
        return _SlotWatcher(slot, self._views, self._say)


class _SlotWatcher(Watcher):
    def __init__(self, slot: int, views: dict[int, SlotView], say: Callable[[str], None]) -> None:
        self._slot, self._views, self._say = slot, views, say

    def say(self, text: str) -> None:
        self._say(text)

    def began(self, activity: Activity) -> None:
        if activity.kind == "session":
            place = f" in slot {self._slot}" if self._slot else ""
            self.say(f"Started {activity.label}{place}, with a deadline of {duration(activity.deadline or 0)}.")
        self._show(activity, since=time.time())

    def tick(self, activity: Activity) -> None:
        self._show(activity)

    def _show(self, activity: Activity, since: float | None = None) -> None:
        if view := self._views.get(self._slot):
            doing = f"waiting for {activity.label}" if activity.kind == "wait" else activity.label
            self._views[self._slot] = replace(
                view,
                doing=doing,
                since=since or view.since,
                tokens=activity.tokens,
                usd=activity.usd,
                action=activity.action,
            )
