"""A backlog: the user's list of tasks, and where each one stands. The rest of Relay uses only the names below.

A run asks `Backlog` what to build, has `TickedTrees` tick it, and shows it with `tasks_view`. Delivery and sync keep
the user's edits with `edited_list` and `conclude_merge`. The others serve commands that read or write a list alone.
"""

from relay.supervisor.ratchet.backlog.backlog import ATTEMPTS, Backlog, TaskBriefing
from relay.supervisor.ratchet.backlog.formats.github import FORMAT as ISSUES
from relay.supervisor.ratchet.backlog.issues import import_issues, trust
from relay.supervisor.ratchet.backlog.reading import parse_list, read_list
from relay.supervisor.ratchet.backlog.task_list import TaskList
from relay.supervisor.ratchet.backlog.trees import TickedTrees
from relay.supervisor.ratchet.backlog.user_edits import EditedList, conclude_merge, edited_list
from relay.supervisor.ratchet.backlog.views import list_view, task_view, tasks_view

__all__ = [
    "ATTEMPTS",
    "ISSUES",
    "Backlog",
    "EditedList",
    "TaskBriefing",
    "TaskList",
    "TickedTrees",
    "conclude_merge",
    "edited_list",
    "import_issues",
    "list_view",
    "parse_list",
    "read_list",
    "task_view",
    "tasks_view",
    "trust",
]
