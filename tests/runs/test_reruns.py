"""Flakes, outages and a full disk, in whole runs."""

import shlex
import shutil
import subprocess

import pytest

from tests.support import RELAY

MEASUREMENTS = ".git/relay/measurements"


def test_a_flake_on_either_side_decides_nothing_and_is_reported(scripted):
    check = f"! mkdir {scripted.agent}/flaked-$(cat score.txt) && test ! -e broken"
    shown = scripted.plan("touch broken; score 5", "score 90", checks=[check]).run().stdout

    assert scripted.promoted == [False, True] and "on the champion, `! mkdir" in shown
    assert "flaked" in scripted.ledger("verdict")[1]["warnings"][0]


def test_a_check_that_passes_only_on_its_own_leftovers_is_no_flake(scripted):
    scripted.plan("touch cold; score 5", checks=["test ! -e cold || test -e warm || { touch warm; false; }"]).run()
    assert scripted.promoted == [False]


def test_neither_a_restart_nor_a_damaged_copy_lowers_the_baseline(scripted):
    checks = [f"test ! -e {scripted.agent}/down && test ! -e broken", {"command": "exit 77", "may_fail": True}]
    scripted.plan("score 90", f"rm {scripted.agent}/down; touch broken; score 5", checks=checks).run("--once")
    (scripted.agent / "down").touch()
    for path in (scripted.root / MEASUREMENTS).iterdir():
        path.write_text(path.read_text().replace('"pass"', '"fail"'))
    scripted.run()
    assert scripted.promoted == [True, False]


def test_a_setup_that_fails_on_the_champion_too_is_waited_out(scripted):
    down = scripted.agent / "down"
    scripted.plan(f"touch {down}; score 90", setup=f"test ! -e {down}", session={"outage_seconds": 1})
    shown = scripted.run(code=6).stdout
    assert "Waiting for setup to work again" in shown and "not judged yet" in shown and scripted.promoted == []

    down.unlink()
    scripted.run()
    assert scripted.promoted == [True]


def test_the_first_sealed_loss_ends_the_judging(scripted):
    check = f"#!/bin/sh\ngrep -q 100 score.txt || {{ echo $(basename $0) >> {scripted.agent}/failed; false; }}\n"
    scripted.plan("score 90").write({f"gauntlet/sealed/{name}": check for name in "abc"})
    scripted.run()
    assert scripted.promoted == [False] and (scripted.agent / "failed").read_text().split() == ["a", "a"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap makes the small disk")
@pytest.mark.parametrize("place", ["junk", "$TMPDIR/junk"])
def test_a_check_that_fills_the_disk_loses_and_the_run_goes_on(scripted, tmp_path, place):
    disk = tmp_path / "disk"
    disk.mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(160 * 2**20), "--tmpfs", str(disk)]
    if subprocess.run([*small, "true"], capture_output=True).returncode:
        pytest.skip("bubblewrap cannot mount here")
    check = f"test ! -e greedy || head -c 200000000 /dev/zero > {place}; true"
    scripted.plan("touch greedy; score 5", "score 90", checks=[check])
    argv = [*small, "env", f"XDG_STATE_HOME={disk}", f"TMPDIR={disk}", RELAY, "run"]
    done = subprocess.run(argv, cwd=scripted.root, capture_output=True, text=True)

    assert scripted.promoted == [False, True], f"{shlex.join(argv)}\n{done.stdout}{done.stderr}"
    assert scripted.reasons[0].endswith("filled the disk")
