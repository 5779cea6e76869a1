"""A clone builds and installs into folders of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from relay.supervisor.process import toolchains
from relay.supervisor.process.runner import Runner
from tests.confined import plant

SITE = "python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'"


def clone(tmp_path, name):
    return plant(tmp_path / name / toolchains.CLONE_MARK, str(tmp_path / "users")).parent.parent


def test_an_active_environment_serves_each_clone_and_takes_no_install(tmp_path, monkeypatch):
    users = tmp_path / "users/an env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", users], check=True)
    [packages] = users.glob("lib/*/site-packages")
    plant(packages / "library.py", "")
    plant(packages / "editable.pth", f"{tmp_path}/users/src\n")
    start = f"#!/bin/sh\n'''exec' \"{users}/bin/python\" \"$0\" \"$@\"\n' '''\n"
    plant(users / "bin/tool", f"{start}import library, added, own; print(added.BY, own.OF)").chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", str(users))
    monkeypatch.setenv("PATH", f"{users}/bin:{os.environ['PATH']}")
    for name in ("users", "one", "two"):
        plant(tmp_path / name / "src/own.py", f"OF = {name!r}")
    before = sorted(packages.glob("*.p*"))

    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:

        def run(name, command):
            return runner.command(command, clone(tmp_path, name), timeout=60, label="test")

        assert run("one", f'echo BY = 1 > "$({SITE})/added.py"; tool').stdout == "1 one\n"
        assert "No module named 'added'" in run("two", '. "$VIRTUAL_ENV/bin/activate"; tool').stderr
    assert sorted(packages.glob("*.p*")) == before


def test_conda_is_not_pointed_at_the_users_environment_and_its_libraries_are_still_found(tmp_path):
    for path in ("conda-meta/history", "lib/libz.so", "include/zlib.h"):
        plant(tmp_path / "conda" / path)
    env, folder = {"CONDA_PREFIX": str(tmp_path / "conda")}, clone(tmp_path, "one")

    toolchains.prepare(folder, env)

    prefix = Path(toolchains.variables(folder, env)["CONDA_PREFIX"])
    assert prefix.is_relative_to(folder) and not (prefix / "conda-meta").exists()
    assert (prefix / "lib/libz.so").exists() and (prefix / "include/zlib.h").exists()


@pytest.mark.parametrize(
    ("configs", "moved"),
    [
        ({"rust/config.toml": 'build.target-dir = "/shared"'}, ["CARGO_BUILD_TARGET_DIR"]),
        ({".cargo/config": '\ufeff[build]\r\nbuild-dir = "out"'}, ["CARGO_BUILD_BUILD_DIR"]),
        ({"one/.cargo/config.toml": 'build.target-dir = "../out"'}, ["CARGO_BUILD_TARGET_DIR"]),
        ({"one/.cargo/config.toml": 'build.target-dir = "out"', "rust/config": 'build.target-dir = "/x"'}, []),
        ({"rust/config.toml": "[build", ".cargo/config.toml": "build = 1"}, []),
    ],
)
def test_a_build_folder_in_cargos_config_is_moved_if_it_lies_outside_the_clone(tmp_path, configs, moved):
    for path, text in configs.items():
        plant(tmp_path / path, text)
    changes = toolchains.variables(clone(tmp_path, "one"), {"CARGO_HOME": str(tmp_path / "rust")})
    assert [name for name in changes if name.startswith("CARGO")] == moved


def test_the_users_own_tree_keeps_the_users_folders(tmp_path):
    assert toolchains.variables(tmp_path, {"CARGO_TARGET_DIR": "/shared"}) == {}
