"""When setup runs again, and what a clone holds afterwards."""

import os
import subprocess

import pytest

from relay.supervisor.evaluate.requests import Recipe
from relay.supervisor.evaluate.setup import Setup, split_install
from relay.supervisor.process.runner import Runner
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git

INSTALL = "mkdir -p deps && cp deps.txt deps/lib"


class Rig:
    def __init__(self, project, runner, folder):
        self.project, self.runner, self.log = project, runner, folder / "setups"
        self.clone = Clone(Git.discover(project.root), folder / "clone")
        self.path = self.clone.path
        self.first = project.commit({"deps.txt": "one\n", "app.txt": "one\n"})

    def setup(self, command, inputs=None):
        recipe = Recipe(setup=f"echo >> {self.log}; {command}", setup_inputs=inputs, timeout_seconds=60)
        return Setup(self.clone, recipe, self.runner)

    @property
    def runs(self):
        return len(self.log.read_text())


@pytest.fixture
def rig(project, tmp_path):
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=1) as runner:
        yield Rig(project, runner, tmp_path)


def test_an_install_is_reused_until_its_inputs_change(rig):
    setup = rig.setup(INSTALL, ["deps.txt"])
    assert setup.for_judging(rig.first) is None
    (rig.path / "litter").touch()
    setup.for_judging(rig.project.commit({"app.txt": "two\n"}))
    assert rig.runs == 1 and not (rig.path / "litter").exists()

    setup.for_judging(rig.project.commit({"deps.txt": "two\n"}))
    assert (rig.runs, (rig.path / "deps/lib").read_text()) == (2, "two\n")


def test_a_build_runs_once_for_each_commit(rig):
    setup, second = rig.setup("cp app.txt built"), rig.project.commit({"app.txt": "two\n"})
    for commit in (rig.first, rig.first, second):
        setup.for_judging(commit)
    assert (rig.runs, (rig.path / "built").read_text()) == (2, "two\n")


def test_a_failure_is_returned_and_never_reused(rig):
    setup = rig.setup("echo no network; exit 3", ["deps.txt"])
    failures = [setup.for_judging(rig.first) for _ in range(2)]
    assert [(failed.ending, failed.output) for failed in failures] == [("exited 3", "no network")] * 2


def test_what_setup_makes_for_a_builder_is_no_part_of_its_work(rig):
    setup = rig.setup(f"{INSTALL}; echo changed > app.txt")
    rig.clone.reset(rig.first)
    assert setup.for_building(rig.first) is None and setup.for_building(rig.first) is None
    assert rig.runs == 1 and (rig.path / "deps/lib").exists() and not rig.clone.condition().is_dirty


def test_what_a_check_adds_to_an_install_goes_and_the_install_stays(rig):
    setup = rig.setup(f"{INSTALL}; mkdir deps/sub; touch deps/sub/z", ["deps.txt"])
    setup.for_judging(rig.first)
    subprocess.run("mkdir -p deps/a/b; touch deps/a/b/c deps/sub/a deps/zz", shell=True, cwd=rig.path, check=True)
    setup.for_judging(rig.first)
    assert rig.runs == 1 and sorted(path.name for path in (rig.path / "deps").rglob("*")) == ["lib", "sub", "z"]


@pytest.mark.parametrize(
    "tamper",
    [
        "cp -p deps/lib was; echo two > deps/lib; touch -r was deps/lib",
        "rm deps/lib",
        "chmod +x deps/lib",
        "mv deps other; ln -s other deps",
    ],
)
def test_an_install_that_was_touched_is_made_again(rig, tamper):
    setup = rig.setup(INSTALL, ["deps.txt"])
    setup.for_judging(rig.first)
    subprocess.run(tamper, shell=True, cwd=rig.path, check=True)
    setup.for_judging(rig.first)
    assert (rig.runs, (rig.path / "deps/lib").read_text()) == (2, "one\n")


def test_a_build_never_starts_from_another_commits(rig):
    setup = rig.setup("mkdir -p build; [ -e build/cache ] || cp app.txt build/cache")
    setup.for_judging(rig.project.commit({"app.txt": "loser\n"}))
    setup.for_judging(rig.first)
    assert (rig.path / "build/cache").read_text() == "one\n"


def test_a_losers_own_setup_script_is_not_reused(rig):
    base, setup = rig.project.commit({"make.sh": "echo fair > made\n"}), rig.setup("sh make.sh", ["deps.txt"])
    setup.for_judging(rig.project.commit({"make.sh": "echo rigged > made\n"}))
    setup.for_judging(base)
    assert (rig.path / "made").read_text() == "fair\n"


def test_what_setup_does_to_tracked_files_outlasts_a_reset(rig):
    setup = rig.setup("echo made > app.txt; rm README.md", ["deps.txt"])
    for commit in (rig.first, rig.project.commit({"other": ""})):
        setup.for_judging(commit)
    assert (rig.runs, (rig.path / "app.txt").read_text(), (rig.path / "README.md").exists()) == (1, "made\n", False)


def test_a_file_that_a_commit_adds_inside_what_setup_made_is_kept(rig):
    setup = rig.setup(INSTALL, ["deps.txt"])
    setup.for_judging(rig.first)
    setup.for_judging(rig.project.commit({"deps/mine": ""}))
    assert sorted(os.listdir(rig.path / "deps")) == ["lib", "mine"]


def test_the_install_before_a_build_is_reused_and_the_build_is_not(rig, tmp_path, monkeypatch):
    rig.project.write({"../bin/npm": f"#!/bin/sh\necho >> {rig.log}; mkdir node_modules; touch node_modules/lib\n"})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    recipe = Recipe(setup="npm ci && cat app.txt >> node_modules/cache", timeout_seconds=60)
    for commit in (rig.first, rig.project.commit({"app.txt": "two\n"})):
        assert Setup(rig.clone, recipe, rig.runner).for_judging(commit) is None
    assert (rig.runs, (rig.path / "node_modules/cache").read_text()) == (1, "two\n")


@pytest.mark.parametrize(
    ("command", "parts"),
    [
        (
            "uv sync && . .venv/bin/activate && make",
            ("uv sync && . .venv/bin/activate", ". .venv/bin/activate && make"),
        ),
        ("npm ci && echo 'a&&b'", ("npm ci", "echo 'a&&b'")),
        ("npm ci && make || true", None),
        ("uv sync || true && make", None),
        ("cd web && npm ci && make", None),
    ],
)
def test_only_a_plain_install_is_split_off(command, parts):
    assert split_install(command) == parts
