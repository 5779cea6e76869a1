import codecs
import json

import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.reading import MAX_BYTES, parse_list, read_list
from relay.supervisor.ratchet.backlog.task_list import tick, untick
from tests.support import FIXTURES

SAMPLES = FIXTURES / "backlogs"


def parse(text, name="TODO.md"):
    return parse_list(text.encode(), name)


def outline(task_list):
    return [(task.id, task.is_ticked, *task.after) for task in task_list.tasks]


def test_a_checklist_keeps_what_is_indented_and_skips_fences_and_comments():
    tasks = read_list(SAMPLES / "checklist.md").tasks
    assert [(task.title, task.is_ticked) for task in tasks] == [
        ("Keep recipes in SQLite", True),
        ("Import a recipe from a URL", False),
        ("Scale a recipe to 2× or ½", False),  # noqa: RUF001
        ("Choose a name", True),
        ("Print a shopping list", False),
    ]
    assert tasks[1].verify == "pytest tests/test_import.py" and tasks[1].section == "Recipe box > Storage"
    assert "JSON-LD" in tasks[1].text and "a page with no recipe" in tasks[1].text and "Scale" not in tasks[1].text
    assert tasks[2].after == ("import-a-recipe-from-a-url",)


def test_spec_kit_goes_in_steps_and_phases():
    *named, manual, logs = outline(read_list(SAMPLES / "spec-kit.md"))
    assert named == [
        ("T001", True),
        ("T002", False, "T001"),
        ("T003", False, "T001"),
        ("T004", False, "T001", "T002", "T003"),
        ("T005", False, "T001", "T002", "T003"),
        ("T006", False, "T004", "T005"),
    ]
    assert manual[0] != logs[0] and manual[1:] == logs[1:] == (False, "T004", "T005", "T006")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kiro.md", [("1", True), ("2.1", False), ("3", False, "2.1")]),
        ("ralphex.md", [("1", True), ("2a", False), ("2.5", False, "2a")]),
        ("prd.json", [("US-1", False, "US-3"), ("US-2", True), ("US-3", False), ("US-4", False)]),
        ("feature_list.json", [("a-guest-can-book-a-table", True), ("the-form-fits-a-phone", False)]),
        ("task-master.json", [("1", True), ("2", False, "1"), ("5", False, "4"), ("6", False, "1")]),
        ("issues.json", [("12", False, "7", "#3"), ("7", False)]),
    ],
)
def test_each_format(name, expected):
    assert outline(read_list(SAMPLES / name)) == expected


def test_a_json_task_is_given_whole_with_its_proof():
    text = read_list(SAMPLES / "task-master.json").by_id["2"].text
    assert "Group them by hour." in text and "Use a day's log." in text and "Parse the time" in text
    assert read_list(SAMPLES / "prd.json").by_id["US-3"].verify == "make test-fetch"
    assert read_list(SAMPLES / "issues.json").by_id["12"].untrusted_verify == "./run-tests empty"


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ("- **Verify:** `make a`", "make a"),
        ("VERIFY: ``echo `date` | grep 2``", "echo `date` | grep 2"),
        ("Verify: `make a` passes.", "make a"),
        ("Verify: `make a`\n  Verify: `b || c`", "(make a) && (b || c)"),
        ("Verify:\n  ```sh\n  make a\n  ```", "set -e\nmake a\n"),
        ("Verify: `rm -r data` is refused", ""),
        ("Verify: the page loads", ""),
        ("```\n  Verify: `an example`\n  ```", ""),
    ],
)
def test_only_a_command_by_itself_is_a_proof(lines, command):
    assert parse(f"- [ ] A task\n  {lines}\n").tasks[0].verify == command


def test_no_break_spaces_read_as_spaces():
    text = (SAMPLES / "spec-kit.md").read_text()
    assert outline(parse(text.replace(" ", "\xa0"))) == outline(parse(text))


def test_prose_about_a_dependency_is_no_dependency():
    task_list = parse('- [ ] Salt and pepper\n- [ ] B (depends on the weather)\n  Depends on: "Salt and pepper"\n')
    assert outline(task_list) == [("salt-and-pepper", False), ("b", False, "salt-and-pepper")]


@pytest.mark.parametrize(
    ("said", "after"),
    [
        ("Depends on: Parse `5m`", [0]),
        ("Depends on: parse 5m, Support UTF-8.", [0, 1]),
        ("Depends on: Import, export and print and T4", [2, 3]),
        ("**Depends on:** T4 (the schema), and **Support UTF-8**", [1, 3]),
        ("Depends on:\n  - T4\n  - Support UTF-8\n  - [ ] a step", [1, 3]),
        ("Depends on T4", [3]),
        ("Dependencies: T4, lodash", [3]),
        ("It is small. Depends on: T4", [3]),
        ("It is small (depends on Support UTF-8)", [1]),
        ("Depends on how fast the disk is", []),
        ("Depends on: none", []),
    ],
)
def test_the_ways_to_name_a_dependency(said, after):
    titles = "Parse `5m`", "Support UTF-8", "Import, export and print", "T4 Schema", f"Last\n  {said}"
    *earlier, last = parse("".join(f"- [ ] {title}\n" for title in titles)).tasks
    assert list(last.after) == [earlier[position].id for position in after]


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("Verify:\n  - `one`\n  - `two`", "(one) && (two)"),
        ("Verify:\n  - `one`\n  - that the page looks right", ""),
        ("Files to verify:\n  - `a.py`", ""),
        ("Verify:\n  ```console\n  $ npm test \\\n    -- a\n  ok 1\n  ```", "set -e\nnpm test \\\n  -- a\n"),
    ],
)
def test_the_ways_to_write_a_proof(said, command):
    assert parse(f"- [ ] a\n  {said}\n").tasks[0].verify == command


def test_a_struck_task_is_cancelled():
    assert [task.title for task in parse("- [ ] ~~a~~\n- [ ] ~~b~~ c ~~d~~\n").tasks] == ["~~b~~ c ~~d~~"]


def test_an_accent_is_the_same_however_it_is_stored():
    task_list = parse("- [ ] Cafe\u0301\n- [ ] b\n  Depends on: Caf\xe9\n")
    assert outline(task_list) == [("caf\xe9", False), ("b", False, "caf\xe9")]


def test_ids_survive_edits_to_other_items():
    items = ["Support C++", "Support C#", "A very long title " * 5 + "one", "A very long title " * 5 + "two", "日本語"]

    def ids(titles):
        return {task.title: task.id for task in parse("".join(f"- [ ] {title}\n" for title in titles)).tasks}

    before = ids(items)
    assert len(set(before.values())) == len(items)
    assert ids(["Support C", *reversed(items)]).items() >= before.items()
    assert all(ids([title]) == {title: before[title]} for title in items)


def test_the_next_features_list_inherits_nothing_by_its_ids():
    old, new = parse("- [ ] T001 Add a cart\n"), parse("- [ ] T001 Add a search box\n")
    assert old.by_id["T001"].key != new.by_id["T001"].key


def test_namesakes_do_not_swap_when_reordered_and_numbers_may_change():
    one, two = "## API\n- [ ] Test it\n", "## UI\n- [ ] Test it\n"
    assert [task.id for task in parse(one + two).tasks] == [task.id for task in parse(two + one).tasks][::-1]
    assert [task.id for task in parse("- [ ] A\n- [ ] A\n- [ ] A 2\n").tasks] == ["a", "a-3", "a-2"]
    before, after = parse("- [ ] 1. Old\n"), parse("- [ ] 1. New\n- [ ] 2. Old\n")
    assert before.by_id["1"].key == after.by_id["2"].key != after.by_id["1"].key


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "a.md",
            "\n- [ ] T1 a (depends on T2)\n- [ ] T2 b (depends on T1)\n",
            "line 2: a cycle: T1 waits for T2 waits",
        ),
        ("a.md", "- [ ] T1 a (depends on T1)\n", "line 1: a cycle"),
        ("a.md", "- [ ] a\n- [ ] b (depends on T9)\n", 'line 2: it depends on "T9", which is no task'),
        ("a.md", "# Notes\n\n- a bullet\n- [x](https://example.invalid)\n", "a.md: it holds no tasks"),
        ("a.md", "- [ ] a\n-[ ] b\n", "line 2: Markdown does not read this as a task"),
        ("a.md", "- [ ] a\n\n<details>\n- [ ] b\n</details>\n", "line 4: Markdown does not read this as a task"),
        ("a.md", "# Plan\n\n    - [ ] a\n\n- [ ] b\n", "line 3: Markdown does not read this as a task"),
        ("a.md", "- [ ] a\n\nVerify: `true`\n\n- [ ] b\n", "line 3: this line belongs to no task"),
        ("a.md", "".join("  " * n + "- [ ] a\n" for n in range(40)), "nested deeper than the limit of 32"),
        ("a.md", "\n" * 200_001, "limit of 200,000 lines"),
        ("a.json", json.dumps([{"title": "a"}] * 10_001), "limit of 10,000 tasks"),
        ("a.json", json.dumps([[]] * 300_000), "limit of 500,000 commas"),
        ("a.md", "- [ ] T1 a\n- [ ] b\n  Depends on: T1-T9\n", 'it depends on "T9"'),
        ("a.json", '{"userStories": []}', "it holds no tasks"),
        ("a.json", '{"name": "a package"}', "it holds no tasks"),
        ("a.json", '[\n{"title": "a", "dependsOn": ["b"]}]', 'line 2 (task 1): it depends on "b"'),
        ("a.json", '[{"title": "a", "passes": "soon"}]', '"passes" must be true or false'),
        ("a.json", '[{"title": "a"}, 3]', "(task 2): a task must be an object"),
        ("a.json", '[{"title": "a", "verify": ["x"]}]', '"verify" must be one shell command'),
        ("a.json", '[{"title": "a", "verify": "\\u0000"}]', "holds a control character"),
        ("a.json", '[{"title": "a"},]', "line 1, column"),
        ("a.json", '{"a": {"tasks": []}, "b": {"tasks": []}}', "several tags (a, b)"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_list_is_refused_with_its_place(name, text, said):
    with pytest.raises(RelayError) as refusal:
        parse(text, name)
    assert str(refusal.value).startswith(name) and said in str(refusal.value) and refusal.value.remedy


def test_the_size_limit(tmp_path):
    path = tmp_path / "tasks.json"
    path.write_text(json.dumps([{"title": f"Task {n}", "details": "word " * 4000} for n in range(100)]))
    assert path.stat().st_size > 2_000_000 and len(read_list(path).tasks) == 100
    with pytest.raises(RelayError, match="line 1: this task is longer than the limit"):
        parse("- [ ] A task\n  " + "word " * 101_000)
    path.write_bytes(b" " * (MAX_BYTES + 1))
    with pytest.raises(RelayError, match="larger than the limit"):
        read_list(path)


@pytest.mark.parametrize(
    "saved",
    [bytes, lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"), lambda data: data.decode().encode("utf-16")],
)
@pytest.mark.parametrize(
    ("name", "ids", "changes"),
    [
        ("checklist.md", ["import-a-recipe-from-a-url", "print-a-shopping-list"], ["[ ] Import", "[ ] Print"]),
        ("kiro.md", ["2.1"], ["[ ] 2. ", "[-] 2.1"]),
        ("ralphex.md", ["2a"], ["[ ] remember", "[ ] across"]),
        ("prd.json", ["US-3", "US-4"], [('" : false', '" : true'), ('"priority": 1', '"priority": 1, "passes": true')]),
        (
            "task-master.json",
            ["1", "2"],
            [("in-progress", "done"), ('time", "status": "pending', 'time", "status": "done')],
        ),
        ("issues.json", ["12"], []),
    ],
)
def test_a_tick_changes_only_its_own_bytes(name, ids, changes, saved):
    expected = (SAMPLES / name).read_text()
    for change in changes:
        expected = expected.replace(*((change, "[x" + change[2:]) if isinstance(change, str) else change))
    data = saved((SAMPLES / name).read_bytes())
    task_list = parse_list(data, name)
    assert tick(data, task_list, {task_list.by_id[one].key for one in ids}) == saved(expected.encode())


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_unticking_opens_one_task_and_no_other(path):
    data = tick(path.read_bytes(), before := read_list(path), before.by_key.keys())
    ticked = parse_list(data, path.name)
    for task in ticked.tasks:
        after = parse_list(untick(data, ticked, {task.key}), path.name)
        assert [one.is_ticked for one in after.tasks] == [one.is_ticked and one is not task for one in ticked.tasks]
