"""What the testers' reports add up to. Their tasks live in the record, and never in the user's file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import inf

from relay.supervisor.ratchet.backlog.task_list import Task, TaskList
from relay.supervisor.ratchet.record.tasks import TesterReport
from relay.supervisor.text import counted, some


@dataclass(frozen=True)
class Acceptance:
    most_passes: int
    """0 when acceptance is off."""
    reports: Sequence[TesterReport]
    champion: str
    why_off: str

    @property
    def is_satisfied(self) -> bool:
        return bool(self.reports) and self.reports[-1].commit == self.champion and not self.reports[-1].tasks

    @property
    def failed_passes(self) -> int:
        """Since a tester was last satisfied, so that work which is added later gets as many."""
        return len(list(takewhile(lambda report: report.tasks, reversed(self.reports))))

    @property
    def wants_a_pass(self) -> bool:
        return not self.is_satisfied and self.failed_passes < self.most_passes

    @property
    def finding(self) -> str:
        """A clause."""
        if self.is_satisfied:
            return "a tester has tried the whole and is satisfied"
        if not self.most_passes:
            return f"the whole was not tried, since {self.why_off}"
        if not self.failed_passes:
            return "no tester has tried this champion as a whole"
        last = self.reports[-1]
        since = "" if last.commit == self.champion else ". No tester has tried what was built since"
        missing = f"{counted(len(last.tasks), 'thing')} missing: {some([one.title for one in last.tasks], 10)}"
        return f"the tester's pass {self.failed_passes} of {self.most_passes} found {missing}{since}"


def with_found_tasks(task_list: TaskList, reports: Sequence[TesterReport]) -> TaskList:
    tasks = list(task_list.tasks)
    for number, found in enumerate((found for report in reports for found in report.tasks), 1):
        task = Task(
            id=f"tester.{number}",
            key=f"tester:{number}",  # No task of a list has such a key.
            title=found.title,
            text=f"{found.title}\n\n{found.text}".strip(),
            position=len(tasks) + 1,
            section="Found by a tester, who tried the whole",
            verify=found.verify,
            after=(),
            priority=inf,
            is_ticked=False,
            tick=(),
            rules=task_list.rules,
        )
        tasks.append(task)
    return replace(task_list, tasks=tasks)
