"""The user's list beside the record: where each task stands now."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from relay.supervisor import upgrade
from relay.supervisor.budget.spend import Cost
from relay.supervisor.config.models import Config
from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.gates.edited_tests import demands_a_failure
from relay.supervisor.ratchet.backlog.acceptance import Acceptance, with_found_tasks
from relay.supervisor.ratchet.backlog.folder import list_in_git
from relay.supervisor.ratchet.backlog.order import TaskProgress, next_task, states
from relay.supervisor.ratchet.backlog.reading import list_bytes, parse_list
from relay.supervisor.ratchet.backlog.task_list import Task, TaskList
from relay.supervisor.ratchet.record.bar import digest
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import GivenTask, UndoneTask
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.ratchet.record.tasks import Attempt, DoneTask, TaskSessions, TaskWork
from relay.supervisor.store.git import Git
from relay.supervisor.store.inbox import RetryRequest
from relay.supervisor.store.user_files import locate
from relay.supervisor.text import counted

_NEIGHBOURS = 4
ATTEMPTS = 3
_NEW_WORDS = 0.2
_NO_WORDING = re.compile(r"(?s:```.*?```)|(?:verify\W{0,3}:|depends on|blocked by).*|^\W*`.*`$|\[.\]", re.I | re.M)
"""Proofs, dependencies and boxes, which may change while the task stays the same."""


@dataclass(frozen=True)
class TaskBriefing:
    """What a builder is told of its task."""

    given: GivenTask
    list_name: str
    position: int
    total: int
    around: Sequence[tuple[str, str]]
    """The state and the title of the tasks before and after it in the list, and of itself."""
    attempts: Sequence[Attempt]
    """The last few that fell short."""
    attempts_left: int
    work: Attempt | None
    """The last that left work to resume."""
    note: str
    """What the user said when they unparked it."""
    reopened: UndoneTask | None = None
    """Why it is no longer done."""
    is_resumed: bool = False
    """That work is already in the clone."""


class Backlog:
    def __init__(
        self, paths: RunPaths, name: str, history: History, sessions: TaskSessions, config: Config | None = None
    ) -> None:
        self._root, self._git = paths.root, paths.git
        self._name = name
        self._history = history
        self._sessions = sessions
        self._read: tuple[bytes, TaskList] | None = None
        self._as_first_release = False
        self._tester_passes, self._why_no_tester = (config.tester_passes, config.why_no_tester) if config else (0, "")
        self._extended: tuple[TaskList, int, TaskList] | None = None
        """The user's list, a number of reports, and the two together."""
        self._retried = history.tasks.retries
        self._problem = ""
        self._elsewhere: tuple[object, tuple[str, bytes] | None] = None, None

    @property
    def path(self) -> Path:
        return locate(self._root / self._name)

    @property
    def name(self) -> str:
        """Relative to the repository's root."""
        return self.path.relative_to(self._root).as_posix()

    @property
    def task_list(self) -> TaskList:
        """The user's, and after them the tasks that testers have found."""
        own, reports = self.contents[1], list(self._sessions.reports)
        if not (reports and self._tester_passes):
            return own
        if not (known := self._extended) or known[0] is not own or known[1] != len(reports):
            self._extended = known = own, len(reports), with_found_tasks(own, reports)
        return known[2]

    @property
    def has_started(self) -> bool:
        return self._history.start is not None

    @property
    def acceptance(self) -> Acceptance:
        return Acceptance(
            self._tester_passes, self._sessions.reports, self._history.champion.commit, self._why_no_tester
        )

    @property
    def is_finished(self) -> bool:
        """Every task is done or dropped."""
        return bool(self.end_of_list()) and not self.needs_user()

    @property
    def contents(self) -> tuple[bytes, TaskList]:
        """As the last `reload` found them."""
        if not self._read:
            self.reload()
        assert self._read
        return self._read

    def parse(self, data: bytes) -> TaskList:
        """Any version of the list."""
        return parse_list(data, self.name, self._root, as_first_release=self._as_first_release)

    def _known_tasks(self, data: bytes, as_first_release: bool) -> set[str]:
        """The keys in the record for which this reading of the list has the same task."""
        try:
            listed = parse_list(data, self.name, self._root, as_first_release=as_first_release).by_key
        except RelayError:
            return set()
        done = self._history.tasks.done
        recorded = listed.keys() & {*done, *self._history.tasks.attempts, *self._sessions.costs, *self.waiting}
        return {key for key in recorded if not (key in done and _is_other_work(listed[key], done[key]))}

    @property
    def done(self) -> Mapping[str, DoneTask]:
        """What this run has done, as far as it still holds in the champion."""
        return {key: done for key in list(self._history.tasks.done) if (done := self.done_as(key))}

    def done_as(self, key: str) -> DoneTask | None:
        return None if key in self._history.tasks.undone else self._claim(key)

    @property
    def reopened(self) -> Mapping[str, UndoneTask]:
        """The tasks whose work has left the champion, or whose Verify command was found to fail on it."""
        rounds = self._history.tasks
        undone = {key: one for key, one in list(rounds.undone.items()) if self._claim(key)}
        return undone | {
            key: UndoneTask(key=key, round=one.round, reason="its work is no longer in the champion")
            for key, one in list(rounds.gone.items())
            if key not in rounds.dropped
        }

    def claims(self) -> dict[str, tuple[DoneTask, str]]:
        """By key, oldest first, each finished task with the Verify command that must go on passing.

        The user may have changed that since. Those that were found undone are among them, since they may hold again.
        """
        listed, found = self.task_list.by_key, {}
        for key in list(self._history.tasks.done):
            if done := self._claim(key):
                task = listed.get(key, done)
                if task.verify and not demands_a_failure(task.title, task.verify):
                    found[key] = done, task.verify
        return found

    def digest_of_claims(self) -> str:
        return digest(sorted((key, done.round, command) for key, (done, command) in self.claims().items()))

    @property
    def is_verified(self) -> bool:
        """Whether nothing has changed since the commands of all finished tasks ran on the champion."""
        if not (self.claims() or self.reopened):
            return True
        return self._history.tasks.verified == (self._history.champion.commit, self.digest_of_claims())

    def _claim(self, key: str) -> DoneTask | None:
        """None too if the user has reopened the task, or has given its title to another."""
        done, retry = self._history.tasks.done.get(key), self._retried.get(key)
        if not done or (retry and done.session <= retry.after_session):
            return None
        listed = self.task_list.by_key.get(key)
        return None if listed and _is_other_work(listed, done) else done

    @property
    def dropped(self) -> Mapping[str, str]:
        """With the user's reasons."""
        return self._history.tasks.dropped

    def done_after(self, keys: Collection[str]) -> list[str]:
        """The ids of the tasks that this run has done, and that the list has wait for one of these."""
        task_list, done = self.task_list, self.done
        ids = [task_list.by_key[key].id for key in keys if key in task_list.by_key]
        return [task.id for name in ids for task in task_list.dependants.get(name, ()) if task.key in done]

    def reload(self, lock: AbstractContextManager[object] | None = None) -> str | None:
        """Take the user's edits. A list that has become unreadable stays as it was, and is warned of once.

        It may run git, so it takes the record's lock itself, and only to put the new list in place.
        """
        try:
            data, problem = self._current()
            if not self._read and (start := self._history.start):
                known = partial(self._known_tasks, data)
                self._as_first_release = upgrade.keeps_first_reading(start.model_fields_set, known)
            if not self._read or data != self._read[0]:
                found = data, self.parse(data)
                with lock or nullcontext():
                    self._read = found
        except RelayError as error:
            if not self._read:
                raise
            problem = f"{error} Until then the list stays as it was"
        is_new, self._problem = problem != self._problem, problem
        return problem if problem and is_new else None

    @property
    def problem(self) -> str:
        """Why the list is not the file in the user's tree, if it is not."""
        return self._problem

    def _current(self) -> tuple[bytes, str]:
        name, champions = self.name, self._history.champions
        # Git is asked again only when one of these has changed.
        now = (
            _head_of(self._git),
            champions[-1] if champions else None,
            self.path.exists() and self.path.stat().st_mtime,
        )
        if now != self._elsewhere[0]:
            self._elsewhere = now, _list_elsewhere(self._git, self._history, name)
        if not (elsewhere := self._elsewhere[1]):
            return list_bytes(self.path), ""
        return elsewhere[1], (
            f"your tree is on a branch with another {name}, so the run keeps to the list in {elsewhere[0]}. "
            "`relay sync HEAD` takes in the branch and its list"
        )

    def progress(self, with_builders: Iterable[str] | None = ()) -> TaskProgress:
        """`with_builders` is None when no run is live, so that nothing is in work."""
        in_work = set() if with_builders is None else {*with_builders, *self.waiting}
        done, reopened = set(self.done), set(self.reopened)
        tried = (self._history.tasks.attempts.keys() | self._sessions.attempts.keys() | reopened) - done
        parked = {key for key in tried if not self.attempts_left(key)}
        return TaskProgress(done, parked, in_work, set(self.dropped), reopened)

    @property
    def waiting(self) -> Mapping[str, int]:
        """For each task whose round has no verdict yet, the round's number."""
        return {one.task.key: one.round for one in list(self._history.waiting.values()) if one.task}

    def next_task(self, with_builders: Iterable[str] = ()) -> Task | None:
        return next_task(self.task_list, self.progress(with_builders))

    def next_briefing(self, with_builders: Collection[str]) -> TaskBriefing | None:
        task_list, progress = self.task_list, self.progress(with_builders)
        if not (task := next_task(task_list, progress)):
            return None
        state = states(task_list, progress) | {task.id: "yours"}
        around = task_list.tasks[max(0, task.position - 1 - _NEIGHBOURS) : task.position + _NEIGHBOURS]
        return TaskBriefing(
            given=GivenTask.model_validate(task, from_attributes=True),
            list_name=self.name,
            position=task.position,
            total=len(task_list.tasks),
            around=[(state[one.id], one.title) for one in around],
            attempts=self.attempts(task.key)[-ATTEMPTS:],
            attempts_left=self.attempts_left(task.key),
            work=self.last_work(task.key),
            note=self.note(task.key),
            reopened=self.reopened.get(task.key),
        )

    def is_moved_on_by(self, work: TaskWork) -> bool:
        """Whether a session that submitted nothing is still no strike, because it parks its task.

        One task that defeats three sessions should not end the night. If the next does too, the harness is suspect.
        """
        if work.question:
            return True
        return work.fell_short and self.attempts_left(work.key) == 1 and self._sessions.empty_in_a_row < ATTEMPTS

    def end_of_list(self) -> Stop | None:
        """Why the run ends, once no task is left that could be built. A task in work is still left."""
        tasks, progress = self.task_list.tasks, self.progress(None)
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
        """All that fell short since it was last done, oldest first."""
        both = [*self._history.tasks.attempts.get(key, ()), *self._sessions.attempts.get(key, ())]
        return sorted((one for one in both if one.session > self._last_done_in(key)), key=lambda one: one.session)

    def attempts_left(self, key: str) -> int:
        if (undone := self._history.tasks.undone.get(key)) and undone.needs_user and self._claim(key):
            return 0
        since = self._retried[key].after_session if key in self._retried else 0
        failed = [attempt for attempt in self.attempts(key) if attempt.session > since]
        return 0 if any(attempt.question for attempt in failed) else max(0, ATTEMPTS - len(failed))

    def last_work(self, key: str) -> Attempt | None:
        every = (*self.attempts(key), self._sessions.interrupted.get(key))
        saved = [one for one in every if one and one.commit and one.session > self._last_done_in(key)]
        return max(saved, key=lambda attempt: attempt.session, default=None)

    def _last_done_in(self, key: str) -> int:
        """The session, or 0."""
        done = self._history.tasks.done.get(key) or self._history.tasks.gone.get(key)
        return done.session if done else 0

    def place_of_dropped(self, key: str) -> str:
        return ref(self._history.run, f"rounds/{self._history.tasks.gone[key].round}")

    def place_of(self, work: Attempt) -> str:
        return ref(self._history.run, f"rounds/{work.round}" if work.round else f"unsubmitted/{work.session}")

    def cost(self, keys: Collection[str]) -> Cost:
        return sum((self._sessions.costs.get(key, Cost()) for key in keys), Cost())

    def gates(self, apart_from_rounds: Collection[int] = ()) -> dict[str, str]:
        """The Verify command of each task that is done, with its id."""
        claims, undone = self.claims(), self._history.tasks.undone
        held = (claim for key, claim in claims.items() if key not in undone)
        return {command: done.id for done, command in held if done.round not in apart_from_rounds}

    def note(self, key: str) -> str:
        return self._retried[key].note if key in self._retried else ""

    def retry_request(self, key: str, note: str) -> RetryRequest:
        """For a task that is parked, dropped or done. Without a note, the last one stands."""
        last = max([self._last_done_in(key), *(attempt.session for attempt in self.attempts(key))])
        return RetryRequest(key=key, after_session=last, note=note or self.note(key))


def _is_other_work(listed: Task, done: DoneTask) -> bool:
    """Whether an open task asks for more than the finished one with its title did. A mended typo does not."""
    if listed.is_ticked or (listed.section, listed.text) == (done.section, done.text):
        return False
    if done.proof == "verify" and listed.verify == done.verify:
        return False
    now, then = (_wording(f"{one.section}\n{one.text}") for one in (listed, done))
    return len(now - then) > len(now) * _NEW_WORDS


@lru_cache(maxsize=4096)
def _wording(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", _NO_WORDING.sub(" ", text).casefold()))


def _head_of(git: Git) -> str:
    """What HEAD says, without starting git. It changes when the user switches."""
    return (git.directory / "HEAD").read_text(errors="replace").strip()


def _list_elsewhere(git: Git, history: History, name: str) -> tuple[str, bytes] | None:
    """Where the run's list is and what it holds, if the user's tree is on a branch with another."""
    if not (start := history.start) or _head_of(git) == f"ref: refs/heads/{start.branch}":
        return None
    branch, champion = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD") or "", history.champion.commit
    if branch == start.branch or branch.startswith((f"relay/{start.run}", f"relay-{start.run}")):
        return None
    home = f"refs/heads/{start.branch}"
    here, at_home, in_champion = git.resolve(*(f"{commit}:{name}" for commit in ("HEAD", home, champion)))
    if not in_champion or here in (at_home or in_champion, in_champion):
        return None
    if last_edit := here and git("rev-list", "-1", "HEAD", "--", f":(literal){name}"):
        is_taken_in = git.is_ancestor(last_edit, champion) and not git.is_ancestor(last_edit, start.commit)
        if is_taken_in or (git.is_ancestor(champion, "HEAD") and champion != start.commit):
            return None
    if start.branch and at_home and not git.is_ancestor(home, champion):
        return start.branch, list_in_git(git, at_home)
    return "the champion", list_in_git(git, in_champion)
