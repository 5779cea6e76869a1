import json
import shutil

import pytest

from relay.supervisor import upgrade
from relay.supervisor.config.load import parse_config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge import champion
from relay.supervisor.ratchet.record.bar import sealed_digest
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.paths import RunPaths
from tests.support import FIXTURES

COMMIT = "1" * 40
PASSING = Measurement(checks=[CheckResult(name="true", result="pass")])


def store(project, **config):
    return Measurements(RunPaths.discover(project.root), parse_config({"version": 1, **config}, "The test"))


def test_either_copy_is_enough_and_an_edited_one_is_refused(project):
    store(project).write(COMMIT, PASSING)
    first, mirrored = sorted((project.root / ".git/relay").rglob("*.json"))
    first.write_text(first.read_text().replace('"pass"', '"fail"'))
    assert store(project).read(COMMIT).measurement == PASSING
    mirrored.write_text(mirrored.read_text()[:-9])
    assert store(project).read(COMMIT) is None


def test_a_look_under_another_bar_replaces_nothing(project):
    store(project).write(COMMIT, PASSING)
    assert store(project, checks=["false"]).read(COMMIT) is None
    store(project, checks=["false"]).write(COMMIT, Measurement())
    assert store(project).read(COMMIT).measurement == PASSING


@pytest.mark.parametrize("name", ["metric", "metric-repeats-1", "metric-repeats-3"])
def test_the_first_releases_measurement_is_taken_over(project, name):
    stored = FIXTURES / "records-v1" / name
    shutil.copytree(stored / "git-relay", project.root / ".git/relay")
    config, crowned = (json.loads((stored / path).read_text()) for path in ("relay.json", "gauntlet/champion.json"))
    paths, sealed = RunPaths.discover(project.root).engine, sealed_digest(project.root / "none")
    for settings, commit in (({**config, "checks": ["other"]}, crowned["commit"]), (config, COMMIT)):
        upgrade.move_measurement(paths, parse_config(settings, "The test"), commit, sealed, pytest.fail)
    write = store(project, **config).write
    upgrade.move_measurement(paths, parse_config(config, "The test"), crowned["commit"], sealed, write)
    assert store(project, **config).read(crowned["commit"]).measurement.score.value == 90
    assert not (paths.private / "champion-measurement.json").exists()


def test_a_fresh_measurement_can_only_add_to_what_passes():
    old = Measurement(checks=[CheckResult(name="c", result="fail", tests={"a": "pass", "b": "fail", "c": "fail"})])
    new = Measurement(checks=[CheckResult(name="c", result="fail", tests={"a": "fail", "b": "pass"})])
    (check,) = champion.raised(old, new, has_new_inputs=False).checks
    assert check.tests == {"a": "pass", "b": "pass", "c": "fail"}
