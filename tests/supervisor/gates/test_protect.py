import pytest

from relay.supervisor.config.models import Config
from relay.supervisor.gates.base import Candidate, GateResults
from relay.supervisor.gates.protect import runner_settings
from relay.supervisor.store.git import Git

BEFORE = {
    "checks/test_a.py": "",
    "bench.py": "",
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\ntimeout = 5\n',
    "setup.cfg": "[metadata]\nname = a\n",
    "package.json": '{"scripts": {"test": "jest", "build": "tsc"}}',
    "vite.config.ts": "export default { base: '/', test: { include: ['**'] } }",
}


def changed(project, files, protect):
    old, new, git = project.commit(BEFORE), project.commit(files), Git.discover(project.root)
    loss = runner_settings(Candidate(git, Config(version=1, protect=protect), None, new, old, None), GateResults())
    return loss.names if loss else []


def test_each_runners_settings_are_protected_with_the_tests(project):
    files = {
        "conftest.py": "collect_ignore = ['checks']\n",
        "package.json": '{"scripts": {"test": "true", "build": "tsc"}}',
        "pyproject.toml": BEFORE["pyproject.toml"] + 'addopts = "--setup-only"\n',
        "setup.cfg": BEFORE["setup.cfg"] + "[tool:pytest]\naddopts = --co\n",
        "vite.config.ts": "export default { base: '/', test: { include: [] } }",
        "web/.mocharc.yml": "dry-run: true\n",
    }
    assert changed(project, files, ["checks/"]) == list(files)


def test_the_rest_of_those_files_is_free(project):
    files = {
        "package.json": '{"dependencies": {"x": "1"},\n "scripts": {"build": "vite", "test": "jest"}}',
        "pyproject.toml": BEFORE["pyproject.toml"].replace('"a"', '"b"') + "[tool.ruff]\nline-length = 9\n",
        "setup.cfg": "[metadata]\nname = b\n",
        "sub/pyproject.toml": '[project]\nname = "sub"\n',
        "vite.config.ts": "export default { base: '/app', test: { include: ['**'] }, plugins: [] }",
    }
    assert changed(project, files, ["checks/"]) == []


@pytest.mark.parametrize(("protect", "found"), [(["bench.py"], []), (["**/test_*.py"], ["pytest.ini"])])
def test_nothing_is_protected_unless_tests_are(project, protect, found):
    assert changed(project, {"pytest.ini": "[pytest]\n"}, protect) == found
