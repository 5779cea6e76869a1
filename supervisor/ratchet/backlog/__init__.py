"""A backlog: the user's list of tasks, and where each one stands. The rest of Relay uses only the names below."""

from relay.supervisor.ratchet.backlog.acceptance import Acceptance
from relay.supervisor.ratchet.backlog.backlog import ATTEMPTS, Backlog
from relay.supervisor.ratchet.backlog.briefing import TaskBriefing, moves_the_list_on, next_briefing, task_work
from relay.supervisor.ratchet.backlog.failing_tests import demands_a_failure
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
    "Acceptance",
    "Backlog",
    "EditedList",
    "TaskBriefing",
    "TaskList",
    "TickedTrees",
    "conclude_merge",
    "demands_a_failure",
    "edited_list",
    "import_issues",
    "list_view",
    "moves_the_list_on",
    "next_briefing",
    "parse_list",
    "read_list",
    "task_view",
    "task_work",
    "tasks_view",
    "trust",
]
