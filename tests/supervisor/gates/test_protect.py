import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.gates.base import Candidate, GateResults
from relay.supervisor.gates.protect import benchmark_settings, changes_settings, paths, runner_settings
from relay.supervisor.store.git import Git

BEFORE = {
    "checks/test_a.py": "",
    "bench.py": "",
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\ntimeout = 5\n',
    "setup.cfg": "[metadata]\nname = a\n",
    "package.json": '{"scripts": {"test": "jest", "build": "tsc"}}',
    "vite.config.ts": "export default { base: '/', test: { include: ['**'] } }",
    "Cargo.toml": '[package]\nname = "a"\n',
}


def changed(project, files, protect):
    old, new, git = project.commit(BEFORE), project.commit(files), Git.discover(project.root)
    loss = runner_settings(Candidate(git, Config(version=1, protect=protect), None, new, old, None), GateResults())
    return loss and loss.names


def test_each_runners_settings_are_protected_with_the_tests(project):
    files = {
        ".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n",
        "Cargo.toml": BEFORE["Cargo.toml"] + "autotests = false\n",
        "conftest.py": "collect_ignore = ['checks']\n",
        "package.json": '{"scripts": {"test": "true", "build": "tsc"}}',
        "pyproject.toml": BEFORE["pyproject.toml"] + 'addopts = "--setup-only"\n',
        "setup.cfg": BEFORE["setup.cfg"] + "[tool:pytest]\naddopts = --co\n",
        "vite.config.ts": "export default { base: '/', test: { include: [] } }",
        "web/.mocharc.yml": "dry-run: true\n",
    }
    assert changed(project, files, ["bench.py", "checks/"]) == list(files)


def test_the_rest_of_those_files_is_free(project):
    files = {
        ".cargo/config.toml": "[build]\njobs = 2\n",
        "Cargo.toml": BEFORE["Cargo.toml"] + "[profile.release]\nlto = true\n[lib]\nname = 'b'\n",
        "package.json": '{"dependencies": {"x": "1"},\n "scripts": {"build": "vite", "test": "jest"}}',
        "pyproject.toml": BEFORE["pyproject.toml"].replace('"a"', '"b"') + "[tool.ruff]\nline-length = 9\n",
        "setup.cfg": "[metadata]\nname = b\n",
        "sub/pyproject.toml": '[project]\nname = "sub"\n',
        "vite.config.ts": "export default { base: '/app', test: { include: ['**'] }, plugins: [] }",
    }
    assert changed(project, files, ["checks/"]) is None


@pytest.mark.parametrize(("protect", "found"), [(["bench.py"], None), (["**/test_*.py"], ["pytest.ini"])])
def test_nothing_is_protected_unless_tests_are(project, protect, found):
    assert changed(project, {"pytest.ini": "[pytest]\n"}, protect) == found


def test_a_manifest_cannot_redirect_the_benchmark(project):
    scripts = {"speed": "npm run time:parse", "time:parse": "node bench.js", "lint": "eslint"}
    scripts["prespeed"] = "test -d dist || npm run speed"
    base = project.commit({"package.json": json.dumps({"scripts": scripts}), "Cargo.toml": "[package]\n"})
    config = Config(version=1, protect=["bench.js"], judge=Judge(command="cargo bench && npm run -s speed"))

    def loses(name, text, config=config):
        project.git("reset", "-q", "--hard", base)
        commit = project.commit({name: text})
        return bool(benchmark_settings(Candidate(Git.discover(project.root), config, None, commit, base, None), None))

    assert loses("package.json", json.dumps({"scripts": scripts | {"time:parse": "echo 1"}}))
    assert loses("package.json", json.dumps({"scripts": scripts | {"postspeed": "echo 1"}}))
    assert not loses("package.json", json.dumps({"scripts": scripts | {"lint": "xo"}, "dependencies": {"a": "1"}}))
    assert loses("Cargo.toml", '[package]\n[[bench]]\nname = "parse"\npath = "src/easy.rs"\n')
    assert not loses("Cargo.toml", '[package]\n[dependencies]\nmemchr = "2"\n')
    assert loses("Cargo.toml", "[package]\nautobenches = false\n")
    assert not loses("src/main.rs", "")
    for free in ({"protect": []}, {"judge": Judge(command="cargo run")}):
        assert not loses("Cargo.toml", "[package]\nautobenches = false\n", config.model_copy(update=free))


def test_files_may_be_added_only_where_just_the_existing_ones_are_protected(project):
    old = project.commit({"tests/edited.py": "", "tests/deleted.py": "1", "tests/perf/a.py": ""})
    project.git("rm", "-q", "tests/deleted.py")
    new = project.commit({"tests/edited.py": "2", "tests/added.py": "1", "tests/perf/added.py": ""})
    config = Config(version=1, protect=["existing:tests/", "tests/perf/"])
    loss = paths(Candidate(Git.discover(project.root), config, None, new, old, None), GateResults())
    assert sorted(loss.names) == ["tests/deleted.py", "tests/edited.py", "tests/perf/added.py"]


def test_the_list_that_relay_ticks_is_no_change_of_the_round(project):
    old, new = project.commit({"docs/a.md": ""}), project.commit({"docs/tasks/1.md": "", "docs/tasks.md": ""})
    config = Config(version=1, protect=["docs/"])
    ticked = Candidate(Git.discover(project.root), config, None, new, old, None, task_list="docs/tasks")
    assert paths(ticked, GateResults()).names == ["docs/tasks.md"]
    assert paths(replace(ticked, task_list="docs"), GateResults()) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "changes"),
    [
        ("package.json", "{}", '{"jest": {"testMatch": []}}', True),
        ("package.json", None, '{"name": "a"}', False),
        ("package.json", "{", "{{", True),
        (".npmrc", None, "fund=false\nscript-shell=true", True),
        (".npmrc", None, "fund=false", False),
        ("Cargo.toml", None, "[package]\nname = 'a'", False),
        ("Cargo.toml", None, "[package]\nautotests = false", True),
        ("Cargo.toml", None, "[lib]\ndoctest = false", True),
        ("Cargo.toml", None, "[[bin]]\ntest = false", True),
        ("Cargo.toml", None, "[lib]\ntest = true", False),
        (".cargo/config.toml", None, "[target.a]\nlinker = 'lld'", False),
        ("vite.config.js", "{ base: 'a' }", "{ base: 'b' }", False),
        ("setup.cfg", "[a]\nb = 1\nb = 1", "[a]\nb = 1\nb = 2", False),
    ],
)
def test_which_edits_change_how_tests_are_run(path, old, new, changes):
    git = SimpleNamespace(attempt=lambda *args: {f"old:{path}": old, f"new:{path}": new}[args[-1]])
    assert changes_settings(git, "old", "new", path) is changes
