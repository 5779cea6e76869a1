import pytest

from relay.supervisor.gates.edited_tests import read_changes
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
