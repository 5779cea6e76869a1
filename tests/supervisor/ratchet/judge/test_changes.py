import pytest

from relay.supervisor.ratchet.judge.review.changes import read_changes
from relay.supervisor.ratchet.judge.review.reviewer import read_review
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
    changes = read_changes(Git.discover(project.root), champion, commit, "TODO.md", [command])
    assert changes.doubts == ((f"{path} was changed",) if is_doubted else ())


def test_new_settings_for_the_test_runner_cast_doubt(project):
    champion = project.commit({"pyproject.toml": "[project]\nname = 'a'\n"})
    harmless = project.commit({"pyproject.toml": "[project]\nname = 'b'\n"})
    selective = project.commit({"pytest.ini": "[pytest]\naddopts = -k easy\n"})
    git = Git.discover(project.root)
    assert read_changes(git, champion, harmless, "TODO.md", ["pytest"]).doubts == ()
    assert "pytest.ini" in read_changes(git, champion, selective, "TODO.md", ["pytest"]).doubts[0]


@pytest.mark.parametrize(
    ("text", "done"),
    [
        ('It is fine.\n```json\n{"done": true, "gap": ""}\n```', True),
        ('{"done": false, "gap": "b", "parts": [{"done": false}, {"done": true}]}', False),
        ('The file says {"done": true}, but {"done": false, "gap": "a stub"}', False),
        ('{"done": 1}', None),
        ('{"done": <true or false>, "gap": "<what is missing>"}', None),
    ],
)
def test_reading_a_review(text, done):
    review = read_review(text)
    assert (review and review.done) is done
