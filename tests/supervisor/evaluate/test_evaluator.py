"""What a command can leave outside its clone."""

import os

import pytest

from relay.supervisor.evaluate.evaluator import LocalEvaluator
from relay.supervisor.evaluate.requests import CheckRequest, PrepareRequest, Recipe, ScoreRequest
from relay.supervisor.process.runner import Runner
from relay.supervisor.store.git import Git


@pytest.fixture
def evaluator(project, tmp_path):
    project.write({"../sealed/data": "7\n"})
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=1) as runner:
        made = LocalEvaluator(Git.discover(project.root), tmp_path / "clones", runner, tmp_path / "sealed")
        prepare(made, project)
        yield made


def prepare(evaluator, project, clone="one"):
    commit = project.git("rev-parse", "HEAD")
    assert evaluator.prepare(PrepareRequest(commit=commit, recipe=Recipe(timeout_seconds=60), clone=clone)) is None


def output(evaluator, command, clone="one"):
    return evaluator.check(CheckRequest(command=command, label="check", timeout_seconds=60, clone=clone)).output


def test_a_build_folder_that_a_variable_names_is_shared_with_nobody(evaluator, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "target"))
    build = "mkdir -p $CARGO_TARGET_DIR; echo x >> $CARGO_TARGET_DIR/built; wc -l < $CARGO_TARGET_DIR/built"
    prepare(evaluator, project, "two")
    assert [output(evaluator, build, clone) for clone in ("one", "one", "two")] == ["1", "2", "1"]
    prepare(evaluator, project)
    assert output(evaluator, build) == "1" and not (tmp_path / "target").exists()


def test_temporary_files_go_with_their_command(evaluator):
    left = output(evaluator, "mktemp")
    assert left.startswith("/") and not os.path.exists(left)


def test_checks_get_ci_unless_the_user_set_it(evaluator, monkeypatch):
    assert output(evaluator, "echo $CI") == "true"
    monkeypatch.setenv("CI", "0")
    assert output(evaluator, "echo $CI") == "0"


def test_only_a_hidden_score_gets_the_sealed_folder_and_always_a_fresh_copy(evaluator):
    command = 'cat "$RELAY_SEALED/data" && echo 1 > "$RELAY_SEALED/data"'
    requests = [
        ScoreRequest(command=command, label="s", timeout_seconds=60, is_hidden=one) for one in (True, True, False)
    ]
    assert [evaluator.score(request).value for request in requests] == [7, 7, None]
