"""A run that Relay 0.1 began keeps its tasks. The keys and texts here are those that 0.1 recorded for these lists."""

import json

import pytest

from relay.supervisor.budget.spend import Cost
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.backlog.order import states
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.tasks import Attempt, DoneTask, TaskSessions

STEPS = "## Task 1: Log in\n- [ ] Test\n- [ ] Code\n\n## Task 2: Log out\n- [ ] Test\n"
PARTS = "### Task 1: Copy\n#### Task 1a: Rows\n- [ ] r\n#### Task 1b: Files\n- [ ] f\n"
KIRO = "- [ ] 1. Build the model of the shop\n- [ ] 1.1 Cart\n  _Requirements: 1_\n- [ ] 1.2 Price\n"


def opened(project, text, done=(), parked=(), name="TODO.md", **start):
    project.write({name: text})
    commit, history, sessions = project.git("rev-parse", "HEAD").strip(), History(), TaskSessions()
    line = {"kind": "start", "at": "", "round": 0, "run": "r", "frozen": {}, "branch": "main", "summary": ""}
    history.take({**line, "commit": commit, "tree": commit, **start})
    for key, said, section in done:
        history.tasks.done[key] = DoneTask(key, key, 1, commit, "review", "", 1, said, section)
    for key in parked:
        sessions.attempts[key], sessions.costs[key] = [Attempt(2, None, None, "asked", question="Which?")], Cost()
    return Backlog(RunPaths.discover(project.root), name, history, sessions)


def standing(backlog):
    return list(states(backlog.task_list, backlog.progress()).values())


@pytest.mark.parametrize(
    ("text", "done", "parked", "expected"),
    [
        (STEPS, [("test-99fa", "- [ ] Test", "Task 1: Log in")], ["code"], ["done", "parked", "todo"]),
        (PARTS + "### Task 2: End\n- [ ] e\n", [("copy", PARTS.strip(), "")], [], ["done", "todo"]),
        (KIRO, [("cart", "- [ ] 1.1 Cart\n  _Requirements: 1_", "")], [], ["todo", "done", "todo"]),
        ("- [ ] T1a Rows\n- [ ] T2 Chart\n", [], ["t1a-rows"], ["parked", "todo"]),
    ],
    ids=["steps were tasks", "parts were steps", "a group was a task", "an id was part of the title"],
)
def test_done_and_parked_tasks_stay_so(project, text, done, parked, expected):
    assert standing(opened(project, text, done, parked)) == expected


def test_task_master_stays_on_its_tag(project):
    project.write({".taskmaster/state.json": '{"currentTag": "next"}'})
    tags = {tag: {"tasks": [{"id": 1, "title": tag}]} for tag in ("master", "next")}
    assert standing(opened(project, json.dumps(tags), parked=["1 master"], name=".taskmaster/t/t.json")) == ["parked"]


def test_other_runs_and_other_lists_get_todays_reading(project):
    for backlog in (opened(project, STEPS, parked=["code"], max_repeats=20), opened(project, STEPS, parked=["other"])):
        assert [task.title for task in backlog.task_list.tasks] == ["Log in", "Log out"]
