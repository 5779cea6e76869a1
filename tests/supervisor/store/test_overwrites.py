import subprocess

import pytest

from relay.supervisor.store.git import Git
from relay.supervisor.store.overwrites import files_in_the_way


@pytest.mark.parametrize(
    ("theirs", "mine", "expected"),
    [
        ("touch .env", "touch .env", [".env"]),
        ("touch .env", "ln -s nowhere .env", [".env"]),
        ("ln -s /opt data", "mkdir -p data/raw; touch data/raw/a", ["data/"]),
        ("mkdir data; touch data/a", "ln -s /opt data", ["data"]),
        ("rm -r src; touch src", "touch src/notes", ["src/"]),
        ("mkdir lib; touch lib/a", "git init lib; touch lib/a", ["lib/a"]),
        ("rm -r src; touch src", ":", []),
        ("rm src/a; mkdir src/a; touch src/a/b", ":", []),
        ("mkdir data; touch data/a; echo new > src/a", "mkdir data; touch data/b src/notes", []),
    ],
)
def test_what_a_switch_would_destroy(project, theirs, mine, expected):
    project.commit({"src/a": "a\n"})
    script = f"git switch -c theirs; {theirs}; git add -A; git commit -m x; git switch main; {mine}"
    subprocess.run(["sh", "-ec", script], cwd=project.root, check=True, capture_output=True)
    assert files_in_the_way(Git.discover(project.root), "theirs") == expected
