import json

from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.ratchet.backlog.order import TaskProgress, blockers, next_task, states
from relay.supervisor.ratchet.backlog.reading import parse_list, read_list
from relay.supervisor.ratchet.backlog.views import list_view
from tests.support import FIXTURES


def order_of(name):
    task_list, done = read_list(FIXTURES / "backlogs" / name), []
    while task := next_task(task_list, TaskProgress(done={one.key for one in done})):
        done.append(task)
    return [task.id for task in done]


def test_priority_comes_before_file_order_and_dependencies_before_both():
    assert order_of("prd.json") == ["US-4", "US-3", "US-1"]
    assert order_of("task-master.json") == ["6", "2"]
    assert order_of("issues.json") == ["7"]


def test_a_task_that_waits_for_a_deferred_one_is_blocked():
    assert blockers(read_list(FIXTURES / "backlogs/task-master.json"), TaskProgress()) == {"5": "4"}


def test_a_plan_of_steps_takes_one_slot_and_stops_at_a_parked_step():
    task_list = read_list(FIXTURES / "backlogs/kiro.md")
    first = next_task(task_list, TaskProgress())
    assert next_task(task_list, TaskProgress(in_work={first.key})) is None
    assert next_task(task_list, TaskProgress(parked={first.key})) is None
    assert blockers(task_list, TaskProgress(parked={first.key})) == {"3": "2.1"}


def test_a_command_too_long_to_start_gets_no_builder():
    todo = f"- [ ] a\n  Verify: `echo {'é' * 51_000}`\n- [ ] b\n  Depends on: a\n- [ ] c\n"
    task_list = parse_list(todo.encode(), "TODO.md")
    assert next_task(task_list, TaskProgress()).id == "c" and blockers(task_list, TaskProgress()) == {
        "a": "a",
        "b": "a",
    }
    assert "longer than the limit" in list_view("TODO.md", task_list).tasks[0].remark


@given(st.data(), st.integers(1, 4))
def test_any_interleaving_works_each_task_once_and_after_its_dependencies(data, slots):
    needs = [data.draw(st.sets(st.integers(0, n - 1), max_size=2)) if n else set() for n in range(8)]
    stories = [
        {"id": n, "title": "A task", "dependsOn": list(needs[n]), "priority": data.draw(st.integers(1, 3))}
        for n in data.draw(st.permutations(range(8)))
    ]
    task_list, progress = parse_list(json.dumps(stories).encode(), "list.json"), TaskProgress(set(), set(), set())
    keys = {task.id: task.key for task in task_list.tasks}
    while True:
        while len(progress.in_work) < slots and (task := next_task(task_list, progress)):
            assert states(task_list, progress)[task.id] == "todo" and {keys[one] for one in task.after} <= progress.done
            progress.in_work.add(task.key)
        if not progress.in_work:
            break
        ended = data.draw(st.sampled_from(sorted(progress.in_work)))
        progress.in_work.remove(ended)
        data.draw(st.sampled_from([progress.done, progress.done, progress.parked])).add(ended)
    for name, state in states(task_list, progress).items():
        is_ready = {keys[str(n)] for n in needs[int(name)]} <= progress.done
        assert state in (("done", "parked") if is_ready else ("blocked",))
