"""A record of each released format opens whole and carries on. Never edit these fixtures: add another."""

import shutil
import subprocess

from tests.support import FIXTURES


def test_a_version_1_record_opens_and_carries_on(scripted):
    stored = FIXTURES / "record-v1"
    with (stored / "history.git-export").open() as history:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=history, cwd=scripted.root, check=True)
    scripted.plan("score 70")
    shutil.copytree(stored, scripted.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.git-export"))

    assert "intact" in scripted.relay("check").stdout
    status = scripted.status()
    assert (status["champion"]["round"], status["rounds"], status["sessions"]) == (3, 3, 13)
    assert status["spend"]["tokens"] == 3085

    scripted.edit_config(harness=scripted.harness, caps={"rounds": 4})
    scripted.steps("judge", rest="honest")
    scripted.run()
    assert scripted.promoted == [True, False, True, True]
