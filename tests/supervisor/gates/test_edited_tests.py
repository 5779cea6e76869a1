import pytest

from relay.supervisor.gates.edited_tests import read_changes, written_proof
from relay.supervisor.gates.scripts import scripts_of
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
