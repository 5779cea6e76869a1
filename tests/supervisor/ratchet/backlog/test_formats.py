"""Lists as people write them."""

import json
import re

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from relay.supervisor.errors import RelayError
from relay.supervisor.init.backlog import list_name
from relay.supervisor.ratchet.backlog import folder
from relay.supervisor.ratchet.backlog.formats import markdown
from relay.supervisor.ratchet.backlog.reading import parse_list, read_list
from relay.supervisor.ratchet.backlog.task_list import tick, untick
from relay.supervisor.store.git import Git


def parse(text, name="plan.md"):
    return parse_list(text.encode(), name)


def titles(task_list):
    return [task.title for task in task_list.tasks]


def waits(task_list):
    return {task.id: " ".join(task.after) for task in task_list.tasks}


def lines_left_out(task_list):
    return [int(re.match(r"Line (\d+)", omission)[1]) for omission in task_list.omissions]


def ticked(text, name="plan.md"):
    return tick(text.encode(), task_list := parse(text, name), task_list.by_key.keys()).decode()


@pytest.mark.parametrize(
    "heading",
    [
        "# Task {}: {}",
        "#### Task {} - {}",
        "## **Task {}:** {}",
        "### Task 1.{}. {}",
        "## US-00{}: {}",
        "## [ ] T{}: {}",
    ],
)
def test_headings_are_tasks_and_their_boxes_are_steps(heading):
    text = "".join(f"{heading.format(*task)}\n\n- [ ] Test\n- [ ] Code\n\n" for task in enumerate(("Pack", "Send"), 1))
    pack, send = parse(text).tasks
    assert (pack.title, send.title, send.after) == ("Pack", "Send", (pack.id,)) and "[ ]" not in ticked(text)


def test_a_heading_with_only_subtasks_is_their_group():
    task_list = parse(
        "## Task 1: Back up\n- [ ] a\n## Task 2: Move\nKeep the owners.\n### Task 2a: Photos\n- [ ] b\n"
        "### Task 2b: Films\n### Task 20: Report\nDepends on: Task 2 (the move)\n"
    )
    assert waits(task_list) == {"1": "", "2a": "1", "2b": "2a", "20": "2a 2b"}
    assert ["owners" in task.text for task in task_list.tasks] == [False, True, True, False]


@pytest.mark.parametrize(
    "tasks",
    [
        "## Task 1: Pack\n**Step 1:** Fold\n## Task 2: Send\n",
        "## Phase 1: Pack\n### Success criteria\n- [ ] Shut\n## Phase 2: Send\n### Success criteria\n- [ ] Gone\n",
        "## Phase 1\n- [ ] T001 Pack\n- [ ] T002 Send\n",
        "- [ ] Pack\n- [ ] Send\n",
    ],
)
def test_a_closing_checklist_is_named_and_is_no_task(tasks):
    task_list = parse(f"{tasks}\n## Definition of Done\n\n- [ ] Tests pass\n- [x] Agreed\n")
    assert titles(task_list) == ["Pack", "Send"] and lines_left_out(task_list) == [tasks.count("\n") + 4]


def test_a_summary_box_is_the_tick_of_its_heading():
    text = "- [x] Task 1: Pack\n- [ ] Task 2: Send\n\n## Task 1: Pack\nFold.\n## Task 2: Send\nPost.\n"
    assert [task.is_ticked for task in parse(text).tasks] == [True, False] and "[ ]" not in ticked(text)


def test_other_marks_are_tasks_or_are_named():
    text = "- [!] a\n- [WIP] b\n- [✅] c\n- [k] d\n- [ ]: e\n- f\n- [ ]\n\n[ ] g\n\n| [ ] | h |\n\n* [P] is a tag\n"
    task_list = parse(text)
    assert [(task.title, task.is_ticked) for task in task_list.tasks] == [("a", False), ("b", False), ("c", True)]
    assert lines_left_out(task_list) == [4, 5, 6, 7, 9, 11] and ticked(text).startswith("- [x] a\n- [x] b\n- [✅] c")


def test_kiro_groups_need_no_indent_and_optional_subtasks_are_named():
    text = (
        "- [ ] 1. Store\n- [ ] 1.1 Schema\n  - _Requirements: 1_\n- [ ]* 1.2 Fuzz it\n"
        "- [ ] 2. Page\n  - Show all\n  - [ ]* 2.1 Fuzz it\n- [ ] 3. Ship\n  Depends on: 1\n"
    )
    task_list = parse(text)
    assert waits(task_list) == {"1.1": "", "2": "1.1", "3": "1.1 2"} and lines_left_out(task_list) == [4, 7]
    assert "Fuzz" not in task_list.by_id["2"].text and ticked(text) == text.replace("[ ] ", "[x] ")


@pytest.mark.parametrize(
    ("said", "after"),
    [
        ("Depends on: T1.1\u2013T2", "T1.1 T1.2 T2"),
        ("Depends on: T1.2 through T3a", "T1.2 T2 T3a"),
        ("It is small (depends on T1.1-T2 complete; FR-006)", "T1.1 T1.2 T2"),
        ("Depends on: T1.1..1.2, T3a", "T1.1 T1.2 T3a"),
        ("**Dependencies:**\n  - T1.2: its rows\n  - a database", "T1.2"),
        ("Depends on: T2.5", "T2"),
        ("Depends on: None - it is small, and stands alone", ""),
        ("Depends on: T2 (its rows, and their order), T3a", "T2 T3a"),
        ("- [ ] T4.1 One\n  - [ ] T4.2 Two (depends on T4.1, T3a)", "T3a"),
    ],
)
def test_ranges_dotted_ids_and_steps(said, after):
    text = f"- [ ] T1.1 a\n- [ ] T1.2 b\n- [ ] T2 c\n  - [ ] T2.5 part\n- [ ] T3a d\n- [ ] T4 e\n  {said}\n"
    assert waits(parse(text))["T4"] == after


@pytest.mark.parametrize("phase", ["## Phase {}: x\n", "\n**Milestone {}**\n", "- Stage {}\n"])
def test_a_phase_waits_even_behind_a_finished_one(phase):
    boxes = {1: ("[ ] a", "[ ] b"), 2: ("[x] c",), 3: ("[ ] d", "[ ] e")}
    indent = "  " if phase.startswith("-") else ""
    text = "".join(phase.format(n) + "".join(f"{indent}- {box}\n" for box in boxes[n]) for n in boxes)
    assert waits(parse(text + "## Ideas\n- [ ] f\n")) == {
        "a": "",
        "b": "",
        "c": "a b",
        "d": "a b c",
        "e": "a b c",
        "f": "",
    }


def test_phases_in_json_go_by_their_numbers():
    tasks = [{"title": "a", "phase": "Phase 10"}, {"title": "b", "phase": 9}, {"title": "c"}]
    assert waits(parse(json.dumps(tasks))) == {"a": "b", "b": "", "c": ""}


def test_a_sequence_passes_over_finished_steps_and_yields_to_a_stated_order():
    step = "### Task {}: x{}\n- [{}] do\n{}\n".format
    text = step(1, 1, " ", "\nDepends on: Task 4") + step(2, 2, " ", "") + step(3, 3, "x", "") + step(4, 4, " ", "")
    assert waits(parse(text)) == {"1": "4", "2": "", "3": "", "4": "2"}


def test_the_rules_are_the_text_above_the_first_task():
    assert parse("---\na: b\n---\n# Shop\n\nUse cents.\n\n## Now\n\n- [ ] a\n").tasks[0].rules == "# Shop\n\nUse cents."
    assert parse("# Shop\n\n## Now\n- [ ] a\n").tasks[0].rules == ""
    assert "Use cents." in parse('{"description": "Use cents.", "userStories": [{"title": "a"}]}').tasks[0].rules
    assert "only 30,000" in parse("word " * 7000 + "\n\n- [ ] a\n").omissions[0]


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ("**Files:**\n- Verify: `docs/a.md`", ""),
        ("- Modify: `a.go`\n- Verify: `Makefile.am`\n- Verify: `go vet ./...`", "go vet ./..."),
        ("**Files:**\n- Modify: `a.go`\n\nVerify: `./check.sh`", "./check.sh"),
    ],
)
def test_a_path_among_files_is_no_command(lines, command):
    assert parse(f"### Task 1: a\n\n{lines}\n\n- [ ] do\n").tasks[0].verify == command


def test_task_master_follows_its_current_tag_and_its_subtasks(tmp_path):
    parts = [{"id": 1, "status": "cancelled", "dependencies": ["3.1"]}, {"id": 2, "dependencies": [1, "2.4"]}]
    tasks = [{"id": 1, "title": "a", "subtasks": parts}, {"id": 2, "title": "b"}, {"id": 3, "title": "c"}]
    data = json.dumps({"master": {"tasks": [{"id": 1, "title": "old"}]}, "New_UI": {"tasks": tasks}}).encode()
    (state := tmp_path / ".taskmaster/state.json").parent.mkdir()
    state.write_text('{"currentTag": "New_UI"}')
    task_list = parse_list(data, ".taskmaster/tasks/tasks.json", tmp_path)
    assert waits(task_list) == {"1": "2", "2": "", "3": ""} and "master" in task_list.omissions[0]
    done = json.loads(tick(data, task_list, {task_list.tasks[0].key}))["New_UI"]["tasks"][0]
    assert [one["status"] for one in (done, *done["subtasks"])] == ["done", "cancelled", "done"]
    state.write_text('{"currentTag": "gone"}')
    with pytest.raises(RelayError, match='no "gone"'):
        parse_list(data, ".taskmaster/tasks/tasks.json", tmp_path)


TASK_FILE = """---
id: JOB-10
title: >-
  Print: a label
  for each parcel
status: 'To Do' # or Done
assignee: @ann
dependencies:
  - job-9
verify: make labels
---

## Acceptance Criteria
- [ ] #1 It has a barcode
"""


@pytest.mark.parametrize("text", [TASK_FILE, TASK_FILE.replace("\n", "\r\n")])
def test_a_file_with_front_matter_is_one_task(text):
    (task,) = parse(text).tasks
    assert (task.id, task.title, task.after) == ("JOB-10", "Print: a label for each parcel", ("job-9",))
    assert task.verify == "make labels" and ticked(text) == text.replace("To Do", "Done").replace("[ ]", "[x]")
    assert untick(ticked(text).encode(), parse(ticked(text)), {task.key}).decode() == text


def test_a_plan_with_front_matter_is_still_a_list():
    assert titles(parse("---\ntitle: Plan\nstatus: draft\n---\n- [ ] a\n- [ ] b\n")) == ["a", "b"]


def test_a_folder_of_task_files(project):
    files = {"a.md": TASK_FILE, "b.md": "---\nid: JOB-9\ntitle: Weigh\ndependencies: [JOB-1]\n---\n", "readme.md": "Hi"}
    project.commit({f"jobs/{name}": text for name, text in (files | {"drafts/c.md": TASK_FILE}).items()})
    task_list = read_list(project.root / "jobs")
    assert list(waits(task_list).items()) == [("JOB-9", "JOB-1"), ("JOB-10", "JOB-9")]
    assert [omission.split()[0] for omission in task_list.omissions] == ["drafts/c.md", "readme.md"]
    in_git = folder.list_in_git(Git.discover(project.root), project.git("rev-parse", "HEAD:jobs"))
    assert in_git == folder.pack(project.root / "jobs", 10_000)


def test_a_task_file_waits_for_its_parts_under_an_older_prefix_too(tmp_path):
    for number, field in (("1", ""), ("1.1", "parent_task_id: task-1\n"), ("2", "depends_on: [task-1]\n")):
        (tmp_path / f"{number}.md").write_text(f"---\nid: JOB-{number}\ntitle: Job {number}\n{field}---\n")
    assert waits(read_list(tmp_path)) == {"JOB-1": "JOB-1.1", "JOB-1.1": "", "JOB-2": "JOB-1"}


def test_a_folder_with_code_cannot_be_the_list(tmp_path):
    (jobs := tmp_path / "jobs").mkdir()
    (jobs / "a.md").write_text(TASK_FILE)
    assert list_name(tmp_path, jobs) == "jobs"
    (jobs / "main.py").touch()
    with pytest.raises(RelayError, match="holds code"):
        list_name(tmp_path, jobs)


def test_a_range_of_numbered_tasks():
    text = "".join(f"## Task {n}: x{n}\n- [x] do\n" for n in range(4)) + "\n**Depends on:** Tasks 0\u20132 complete\n"
    assert waits(parse(text))["3"] == "0 1 2"


def test_the_parser_is_stopped_before_it_fills_the_memory(monkeypatch):
    monkeypatch.setattr(markdown, "_MOST_TOKENS", 100)
    with pytest.raises(RelayError, match="more items and paragraphs"):
        parse("- - - - a\n" * 20)


BOXES = st.tuples(
    st.sampled_from(["", "", "  ", "> "]),
    st.sampled_from(["- ", "* ", "1. "]),
    st.sampled_from(["[ ]", "[ ]", "[ ]", "[x]", "[!]", "[]", "[ ]*", "[k]"]),
    st.sampled_from([" ", " T{n} ", " {n}. ", " 1.{n} ", " T{n} [P] ", " Task {n}: ", " é "]),
).map(lambda parts: "".join(parts) + "box{n}x")
OTHER_LINES = st.sampled_from(
    [
        *(
            "",
            "Prose.",
            "  - _Requirements: 1.1_",
            "- a bullet",
            "## Notes",
            "## Phase {n}: go",
            "## Definition of done",
        ),
        *("## Task {n}: go", "### Task 1{n}a: go", "#### Iteration {n}", "### AB-{n}: go", "### Success criteria"),
    ]
)


@st.composite
def lists(draw):
    lines = draw(st.lists(st.one_of(BOXES, BOXES, OTHER_LINES), min_size=1, max_size=12))
    text = draw(st.sampled_from(["\n", "\r\n"])).join(line.format(n=n) for n, line in enumerate(lines, 1))
    try:
        return text, parse(text)
    except RelayError as refusal:
        assert refusal.remedy
        reject()


@given(lists())
def test_every_open_box_is_a_task_a_step_or_a_named_omission(generated):
    text, task_list = generated
    said = "\n".join([*(task.text for task in task_list.tasks), *task_list.omissions])
    for line, after in zip(text.splitlines(), ticked(text).splitlines(), strict=True):
        if "box" in line and "[x]" not in line:
            assert line.split()[-1] in said or "[x]" in after


@given(lists(), st.data())
def test_ticking_changes_only_boxes_and_only_the_chosen_tasks(generated, data):
    text, before = generated
    keys = {task.key for task in before.tasks if task.tick and data.draw(st.booleans())}
    changed = tick(text.encode(), before, keys).decode()
    assert re.sub(r"\[[ x!]?\]", "[]", changed) == re.sub(r"\[[ x!]?\]", "[]", text)
    assert [(task.key, task.is_ticked) for task in parse(changed).tasks] == [
        (task.key, task.is_ticked or task.key in keys) for task in before.tasks
    ]
