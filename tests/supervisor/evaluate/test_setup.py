"""When setup runs again, and what a clone holds afterwards."""

import pytest

from relay.supervisor.evaluate.requests import Recipe
from relay.supervisor.evaluate.setup import Setup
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
    with Runner(tmp_path / "ownership.md", grace=1) as runner:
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
