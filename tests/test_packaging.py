"""Relay as users install it: from a wheel and from a git URL, away from this checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections import Counter

import pytest

from tests.support import REPOSITORY, Project

SOURCE = ("cli", "doctor", "hooks", "supervisor", "teams")


def run(*argv, cwd):
    done = subprocess.run([str(word) for word in argv], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_relay_is_complete_and_runs_the_demo(tmp_path, route):
    source = Project(tmp_path / "source")
    for folder in SOURCE:
        shutil.copytree(REPOSITORY / folder, source.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(REPOSITORY / "pyproject.toml", source.root)
    source.git("add", "--all")
    source.git("commit", "-qm", "Add the source")
    expected = {name for name in source.git("ls-files").split() if name.startswith(SOURCE)}

    # The new environment borrows this one's dependencies, but not its editable Relay, so that no network is needed.
    venv.create(tmp_path / "env", symlinks=True)
    site = next((tmp_path / "env").glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--quiet")
    target = f"git+file://{source.root}"
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *offline, source.root, cwd=tmp_path)
        target = next(tmp_path.glob("relay_supervisor-*.whl"))
    run(tmp_path / "env/bin/python", "-m", "pip", "install", *offline, "--ignore-installed", target, cwd=tmp_path)
    shutil.rmtree(source.root)

    assert [name for name in expected if not (site / "relay" / name).exists()] == []
    assert not (site / "supervisor").exists()
    assert "Champion: round 5" in run(tmp_path / "env/bin/relay", "demo", cwd=tmp_path)


def test_no_two_classes_share_a_name():
    source = "\n".join(path.read_text() for folder in SOURCE for path in (REPOSITORY / folder).rglob("*.py"))
    names = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
