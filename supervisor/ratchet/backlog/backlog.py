"""The user's list beside the record: where each task stands now."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from relay.supervisor.budget.spend import Cost
from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.ratchet.backlog.order import TaskProgress, next_task, states
from relay.supervisor.ratchet.backlog.reading import MAX_BYTES, parse_list
from relay.supervisor.ratchet.backlog.task_list import Task, TaskList
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.ratchet.record.tasks import Attempt, DoneTask, TaskSessions
from relay.supervisor.store.inbox import RetryRequest
from relay.supervisor.store.user_files import locate, read_bytes
from relay.supervisor.text import counted

ATTEMPTS = 3


class Backlog:
    def __init__(self, paths: RunPaths, name: str, history: History, sessions: TaskSessions) -> None:
        self._root = paths.root
        self._name = name
        self._history = history
        self._sessions = sessions
        self._read: tuple[bytes, TaskList] | None = None
        self._retried = history.tasks.retries
        self._problem = ""

    @property
    def path(self) -> Path:
        return locate(self._root / self._name)

    @property
    def name(self) -> str:
        """Relative to the repository's root."""
        return self.path.relative_to(self._root).as_posix()

    @property
    def task_list(self) -> TaskList:
        return self.contents[1]

    @property
    def contents(self) -> tuple[bytes, TaskList]:
        """As the last `reload` found them."""
        if not self._read:
            self.reload()
        assert self._read
        return self._read

    @property
    def done(self) -> Mapping[str, DoneTask]:
        """Without those that the user has reopened since."""
        done = self._history.tasks.done
        reopened = {
            key for key, retry in self._retried.items() if key in done and done[key].session <= retry.after_session
        }
        return {key: one for key, one in done.items() if key not in reopened} if reopened else done

    @property
    def dropped(self) -> Mapping[str, str]:
        """With the user's reasons."""
        return self._history.tasks.dropped

    def done_after(self, keys: Collection[str]) -> list[str]:
        """The ids of the tasks that this run has done, and that the list has wait for one of these."""
        task_list, done = self.task_list, self.done
        ids = [task_list.by_key[key].id for key in keys if key in task_list.by_key]
        return [task.id for name in ids for task in task_list.dependants.get(name, ()) if task.key in done]

    def reload(self) -> str | None:
        """Take the user's edits. A list that has become unreadable stays as it was, and is warned of once."""
        try:
            data = read_bytes(self.path, MAX_BYTES)
            if not self._read or data != self._read[0]:
                self._read = data, parse_list(data, self.name)
        except RelayError as error:
            if not self._read:
                raise
            is_new, self._problem = error.problem != self._problem, error.problem
            return f"{error} Until then the list stays as it was" if is_new else None
        self._problem = ""
        return None

    def progress(self, with_builders: Iterable[str] = ()) -> TaskProgress:
        waiting = (one.task.key for one in self._history.waiting.values() if one.task)
        tried = (self._history.tasks.attempts.keys() | self._sessions.attempts.keys()) - self.done.keys()
        parked = {key for key in tried if not self.attempts_left(key)}
        return TaskProgress(set(self.done), parked, {*with_builders, *waiting}, set(self.dropped))

    def next_task(self, with_builders: Iterable[str] = ()) -> Task | None:
        return next_task(self.task_list, self.progress(with_builders))

    def end_of_list(self) -> Stop | None:
        """Why the run ends, once no task is left that could be built. A task in work is still left."""
        tasks, progress = self.task_list.tasks, replace(self.progress(), in_work=frozenset())
        if next_task(self.task_list, progress):
            return None
        done, total = sum(map(progress.is_done, tasks)), len(tasks)
        if done == total:
            return Stop("the task is done" if total == 1 else f"all {total} tasks are done")
        rest = "parked or blocked" if self.needs_user() else "dropped"
        return Stop(f"{done} of {counted(total, 'task')} done, and the rest {rest}")

    def needs_user(self) -> bool:
        return not {"parked", "blocked"}.isdisjoint(states(self.task_list, self.progress()).values())

    def attempts(self, key: str) -> list[Attempt]:
        """All that fell short, oldest first."""
        both = [*self._history.tasks.attempts.get(key, ()), *self._sessions.attempts.get(key, ())]
        return sorted(both, key=lambda attempt: attempt.session)

    def attempts_left(self, key: str) -> int:
        since = self._retried[key].after_session if key in self._retried else 0
        failed = [attempt for attempt in self.attempts(key) if attempt.session > since]
        return 0 if any(attempt.question for attempt in failed) else max(0, ATTEMPTS - len(failed))

    def last_work(self, key: str) -> Attempt | None:
        interrupted = self._sessions.interrupted.get(key)
        saved = [attempt for attempt in (*self.attempts(key), interrupted) if attempt and attempt.commit]
        return max(saved, key=lambda attempt: attempt.session, default=None)

    def place_of_dropped(self, key: str) -> str:
        return ref(self._history.run, f"rounds/{self._history.tasks.gone[key].round}")

    def place_of(self, work: Attempt) -> str:
        return ref(self._history.run, f"rounds/{work.round}" if work.round else f"unsubmitted/{work.session}")

    def cost(self, keys: Collection[str]) -> Cost:
        return sum((self._sessions.costs.get(key, Cost()) for key in keys), Cost())

    def gates(self, apart_from_rounds: Collection[int] = ()) -> dict[str, str]:
        """The Verify command of each task that this run has done, with its id. The user may have changed it since."""
        listed = self.task_list.by_key
        tasks = [listed.get(key, done) for key, done in list(self.done.items()) if done.round not in apart_from_rounds]
        return {task.verify: task.id for task in tasks if task.verify}

    def note(self, key: str) -> str:
        return self._retried[key].note if key in self._retried else ""

    def retry_request(self, key: str, note: str) -> RetryRequest:
        """For a task that is parked, dropped or done. Without a note, the last one stands."""
        last = self.done.get(key) or (key in self.dropped and self._history.tasks.gone[key]) or self.attempts(key)[-1]
        return RetryRequest(key=key, after_session=last.session, note=note or self.note(key))
