import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.setup import inputs
from relay.supervisor.evaluate.suggest import Suggestion, suggest

TEST = {"tests/test_a.py": "def test_a():\n    pass\n"}


def guess(project, files):
    project.write(files)
    return suggest(project.root, files)


def package(script, *needs):
    return {"package.json": json.dumps({"scripts": {"test": script}, "devDependencies": dict.fromkeys(needs, "*")})}


def failures(project, suggestion, env=None):
    """Run the check, and say of each test in its report whether it failed."""
    subprocess.run(suggestion.check, shell=True, cwd=project.root, capture_output=True, env=os.environ | (env or {}))
    cases = ElementTree.parse(project.root / suggestion.junit).iter("testcase")
    return {case.get("name"): len(case) > 0 for case in cases}


def test_the_python_check_tests_the_checkout_and_not_an_installed_copy(project, tmp_path):
    (tmp_path / "thing.py").write_text("PLACE = 'installed'\n")
    files = {
        "src/thing.py": "PLACE = 'checkout'\n",
        "tests/test_place.py": "import thing\ndef test_place():\n    assert thing.PLACE == 'checkout'\n",
        "tests/test_broken.py": "import missing\n",
    }
    [python] = guess(project, files)
    assert python.setup is None
    assert failures(project, python, {"PYTHONPATH": str(tmp_path)}) == {"test_place": False, "tests.test_broken": True}


def test_the_node_check_writes_a_report(project):
    if not shutil.which("node"):
        pytest.skip("Node is not on PATH")
    tests = "const test = require('node:test');\ntest('good', () => {});\ntest('bad', () => { throw Error() });\n"
    [node] = guess(project, package("node --test a.test.js") | {"a.test.js": tests})
    assert node.setup is None and failures(project, node) == {"good": False, "bad": True}


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        (TEST | {"uv.lock": ""}, "uv sync --frozen", "uv run --frozen"),
        (TEST | {"poetry.lock": ""}, ". .venv/bin/activate && poetry install", ".venv/bin/python -m pytest"),
        (TEST | {"requirements-dev.txt": ""}, "pip install -q -r requirements-dev.txt pytest", ".venv/bin/python"),
        (TEST | {"pyproject.toml": "[project.optional-dependencies]\ntest = []"}, "-e '.[test]'", ".venv/bin/python"),
        (TEST | {"pyproject.toml": "[dependency-groups]\ndev = ['a>1', {b = 1}]"}, "-q 'a>1' pytest", ".venv/bin/"),
        (TEST | {"pyproject.toml": "[project.optional-dependencies]\ndev = ['build', 'Twine>4']"}, "-e . ", ".venv/"),
        (TEST | {"pyproject.toml": "[project.optional-dependencies]\ndev = ['build', 'mock']"}, "'.[dev]'", ".venv/"),
        (package("vitest", "vitest") | {"pnpm-lock.yaml": ""}, "pnpm install --frozen", "pnpm run test --run"),
        (package("mocha", "mocha") | {"package-lock.json": ""}, "npm ci", "npm test -- --reporter xunit"),
        (package("jest", "jest", "jest-junit") | {"yarn.lock": ""}, "yarn install", "--reporters=jest-junit"),
    ],
)
def test_each_package_manager_gets_a_setup_and_a_report(project, files, setup, check):
    [found] = guess(project, files)
    assert setup in found.setup and check in found.check and found.junit in found.check


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"Cargo.toml": "", "tools/test_x.py": ""}, [Suggestion("cargo test --workspace --no-fail-fast", "-")]),
        ({"go.mod": "", "Makefile": "test:\n"}, [Suggestion("go test -v ./...", "-")]),
        ({"Makefile": "test := 1\ncheck: all\n"}, [Suggestion("make check")]),
        (package("vitest && tsc", "vitest"), [Suggestion("npm test", setup="npm install --no-package-lock")]),
        (package('echo "Error: no test specified" && exit 1'), [Suggestion(None)]),
        ({"package.json": "{not json", "pyproject.toml": "[[["}, [Suggestion(None)]),
        ({"README.md": ""}, []),
    ],
)
def test_projects_without_a_report_file(project, files, wanted):
    assert guess(project, files) == wanted


@pytest.mark.parametrize(
    "files",
    [
        TEST | {"uv.lock": ""},
        TEST | {"requirements-dev.txt": "", "pyproject.toml": "[project.optional-dependencies]\ntest = []"},
        package("mocha", "mocha"),
    ],
)
def test_a_suggested_setup_does_not_run_again_for_every_round(project, files):
    [found] = guess(project, files)
    assert inputs(Config(version=1, setup=found.setup), project.root) is not None


@pytest.mark.parametrize(
    ("script", "check", "report"),
    [
        ("vitest --run", "npm test -- --reporter=default --reporter=junit --outputFile.junit=", ".relay-node.xml"),
        ("vitest --reporter junit", "npm test -- --run --reporter=default --outputFile.junit=", ".relay-node.xml"),
        ("vitest --run --reporter=junit --outputFile=out/r.xml", "npm test", "out/r.xml"),
        ("vitest --reporter=json --outputFile r.json", "npm test -- --run", None),
        ("mocha -R dot t/", "node_modules/.bin/mocha t/ --reporter xunit --reporter-option output=", ".relay-node.xml"),
        ("tsc && nyc --all mocha", "npm test -- --reporter xunit --reporter-option output=", ".relay-node.xml"),
        ("c8 mocha -R dot", '$PATH"; c8 mocha --reporter xunit --reporter-option output=', ".relay-node.xml"),
        ("xo && ava", "npm test -- --tap", "-"),
        ("jest --reporters=default", "npm test -- --reporters=jest-junit", ".relay-node.xml"),
        ("jest --reporters default jest-junit", "npm test", ".relay-node.xml"),
    ],
)
def test_no_flag_of_the_test_script_is_given_twice(project, script, check, report):
    [found] = guess(project, package(script, "jest-junit"))
    assert found.junit == report and found.check.removesuffix(".relay-node.xml").endswith(check)


@pytest.mark.parametrize(("unit", "report"), [("tape t.js", "-"), ("tape t.js | faucet", None)])
def test_only_a_pipe_in_the_tests_own_scripts_hides_what_tape_prints(project, unit, report):
    scripts = {"test": "npm run unit", "unit": unit, "lint": "ls | xargs eslint"}
    [found] = guess(project, {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"tape": "5"}})})
    assert found.junit == report


@pytest.mark.parametrize(
    ("name", "settings", "plugins"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--cov=a --doctest-modules"', " pytest-cov"),
        ("pyproject.toml", '[tool.pytest]\naddopts = [\n  "-n", "auto",\n  # "--cov",\n]', " pytest-xdist"),
        ("tox.ini", "[pytest]\naddopts =\n  --timeout 5\n[testenv]\ncommands = pytest --cov", " pytest-timeout"),
        ("setup.cfg", "[tool:pytest]\naddopts = --no-header --cover-tests", ""),
    ],
)
def test_setup_installs_the_plugins_without_which_pytest_would_not_start(project, name, settings, plugins):
    [python] = guess(project, {**TEST, "requirements.txt": "", name: settings})
    assert python.setup.endswith(f"-r requirements.txt pytest{plugins}")
