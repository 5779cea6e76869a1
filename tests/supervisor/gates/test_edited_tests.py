import pytest

from relay.supervisor.gates.edited_tests import demands_a_failure, proof_files, read_changes, written_proof
from relay.supervisor.gates.scripts import programs_on_trial, runs_tests, scripts_of
from relay.supervisor.store.git import Git

OLD = "def test_old():\n    assert old()\n"


@pytest.mark.parametrize(
    ("path", "content", "command", "is_doubted"),
    [
        ("tests/test_a.py", OLD + "\ndef test_new():\n    assert new()\n", "pytest tests/test_a.py", False),
        ("tests/test_a.py", OLD + "\ndef test_old():\n    pass\n", "pytest", True),
        ("tests/test_a.py", OLD + "pytestmark = pytest.mark.skip\n", "pytest", True),
        ("tests/test_a.py", OLD.replace("    assert", "    return\n    assert"), "make", True),
        ("src/CartTest.java", "", "mvn test", True),
        ("src/latest.py", "", "pytest", False),
        ("specs/plan.md", "", "pytest", False),
        ("app.py", "", "python app.py | grep hello", False),
        ("app.py", "", "grep -q hello app.py", False),
        ("gate.sh", OLD + "true\n", "cd . && bash -e ./gate.sh", True),
        ("check_a.py", "", "python check_a.py | grep ok", True),
        ("Makefile", "", "make a", True),
        ("gate.py", OLD + "print()\n", "python gate.py", True),
        ("tests/all.sh", OLD + "true\n", "make", True),
        ("checkout.py", "", "pytest", False),
    ],
)
def test_which_changes_cast_doubt_on_a_proof(project, path, content, command, is_doubted):
    champion = project.commit({path: OLD, "TODO.md": ""})
    commit = project.commit({path: content, "tests/test_added.py": OLD})
    changes = read_changes(Git.discover(project.root), champion, commit, [command], "TODO.md")
    assert changes.doubts == ((f"{path} was changed",) if is_doubted else ())


def test_new_settings_for_the_test_runner_cast_doubt(project):
    champion = project.commit({"pyproject.toml": "[project]\nname = 'a'\n"})
    harmless = project.commit({"pyproject.toml": "[project]\nname = 'b'\n"})
    selective = project.commit({"pytest.ini": "[pytest]\naddopts = -k easy\n"})
    git = Git.discover(project.root)
    assert read_changes(git, champion, harmless, ["pytest"]).doubts == ()
    assert "pytest.ini" in read_changes(git, champion, selective, ["pytest"]).doubts[0]


@pytest.mark.parametrize(
    "command",
    [
        "timeout -k 5 60 sh ci/gate.py",
        "env A=1 nice ./ci/gate.py --fast",
        "A=b uv run --frozen python3 -u ci/gate.py",
        ".venv/bin/python -m ci.gate",
        "bash -c 'cd . && node ci/gate.py'",
        ". ci/gate.py",
        "sh < ci/gate.py",
        'sh -c "$(cat ci/gate.py)"',
        "cat ci/gate.py | sh -e",
        "if ! $PWD/ci/gate.py; then exit 1; fi",
        "ls | wc -l || python ci/gate.py 2>&1 | tail -n 5",
        "./app | python ci/gate.py",
    ],
)
def test_a_script_is_found_however_it_is_started(command):
    assert "ci/gate.py" in scripts_of([command])


def test_a_proof_is_the_builders_own_only_if_it_runs_what_the_builder_wrote(project):
    champion = project.commit({"tests/test_old.py": OLD, "all.sh": "for one in tests/*; do python $one; done"})
    commit = project.commit({"tests/test_new.py": OLD, "app.py": "", "gate": ""})
    expected = {
        "pytest tests/test_old.py": [],
        "cd . && pytest tests/test_old.py": [],
        "pytest -c ci.ini": ["tests/test_new.py"],
        "test -f app.py && uv run mypy app.py": [],
        'test "$(python app.py)" = 3': [],
        "pytest tests/test_new.py::test_old": ["tests/test_new.py"],
        "python -m pytest -k new": ["tests/test_new.py"],
        "cargo test new": ["tests/test_new.py"],
        "sh all.sh": ["tests/test_new.py"],
        "timeout 9 sh gate": ["gate"],
    }
    git = Git.discover(project.root)
    assert {command: written_proof(git, champion, commit, command) for command in expected} == expected


def test_a_deleted_test_and_a_makefile_that_is_read_first_cast_doubt_and_a_tick_is_no_change(project):
    champion, git = project.commit({"tests/test_a.py": OLD}), Git.discover(project.root)
    assert read_changes(git, champion, project.commit({"TODO.md": "- [x] a"}), [], "TODO.md").is_empty
    project.git("rm", "-q", "tests/test_a.py")
    commit, deleted = project.commit({"GNUmakefile": ""}), "tests/test_a.py was deleted or renamed"
    assert read_changes(git, champion, commit, ["pytest"]).doubts == (deleted,)
    assert read_changes(git, champion, commit, ["make"]).doubts == (deleted, "GNUmakefile decides what make runs")


def test_tests_that_are_too_many_to_compare_cast_doubt(project, monkeypatch):
    monkeypatch.setattr("relay.supervisor.gates.edited_tests._MOST_COMPARED", 1)
    champion, commit = (project.commit({"test_a.py": text, "test_b.py": text}) for text in (OLD, OLD + "more()\n"))
    assert read_changes(Git.discover(project.root), champion, commit, []).doubts == ("test_b.py was changed",)


def test_the_files_that_judge_the_work_are_told_from_the_work(project):
    champion = project.commit({"gate.sh": "sh expected.sh"})
    names = ["app.sh", "check.sh", "expected.sh", "GNUmakefile", "conftest.py", "test_a.py"]
    commit = project.commit(dict.fromkeys(names, ""))
    expected = {
        "true": set(),
        "make": {"GNUmakefile"},
        "sh app.sh": {"app.sh"},
        "sh app.sh && sh check.sh": {"check.sh"},
        "sh app.sh && sh test_a.py": set(),
        "sh app.sh > out && grep a out": set(),
        "sh gate.sh": {"expected.sh"},
        "sh gate.sh && sh ../../outside.sh": {"expected.sh"},
    }
    git = Git.discover(project.root)
    for command, files in expected.items():
        assert set(proof_files(git, champion, commit, [command])) == {"conftest.py", "test_a.py", *files}, command


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("sh gate.sh;", {"gate.sh"}),
        ("cat out", set()),
        ("sh gate.sh data.txt", {"gate.sh"}),
        ("ci/gate data.txt", {"ci/gate"}),
        ("/usr/bin/env sh gate.sh", {"gate.sh"}),
        ("nice -m gate.sh", {"nice", "gate.sh"}),
        ("cat data.txt | sh -e gate", {"gate"}),
        ("cat data.txt | uniq", {"uniq"}),
        ("echo data.txt | sh", set()),
    ],
)
def test_what_a_command_only_reads_is_no_script(command, scripts):
    assert scripts_of([command]) == scripts


@pytest.mark.parametrize(
    ("command", "on_trial"),
    [
        ("sh a.sh | tee out; grep x out", {"a.sh"}),
        ("sh a.sh > log; grep x out", set()),
        ("sh a.sh > /dev/null && sh b.sh > /dev/null", set()),
    ],
)
def test_a_program_is_on_trial_only_if_its_output_is_read(command, on_trial):
    assert programs_on_trial([command]) == on_trial


def test_a_test_runner_is_known_by_its_name_and_not_by_a_word_that_is_read():
    assert runs_tests("A=1; pytest") and not runs_tests("if grep test app.py; then true; fi")


@pytest.mark.parametrize(
    ("title", "verify", "demands"),
    [
        ("Write a failing test", "! pytest", True),
        ("Write a failing test", "! sh tests/cart.sh", True),
        ("Write a test", "pytest && ! grep TODO app.py", False),
        ("Reject bad input", "! make bad", False),
    ],
)
def test_only_a_task_about_tests_can_demand_that_one_fails(title, verify, demands):
    assert demands_a_failure(title, verify) is demands
