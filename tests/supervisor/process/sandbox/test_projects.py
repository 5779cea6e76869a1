"""What ordinary projects need of the sandbox, and what it says when it is in their way."""

import os
from pathlib import Path

import pytest

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.process.policy import Grant
from relay.supervisor.process.sandbox import variables
from tests.confined import plant


def test_commits_and_tags_need_no_signing_key(box):
    box.project.git("config", "--global", "include.path", str(signing := Path.home() / "signing"))
    plant(signing, "[commit]\ngpgSign = true\n[tag]\ngpgSign = true\n[gpg]\nprogram = false\n")

    assert box.run("git commit --allow-empty -m Step && git tag -m One v1").passed


def test_an_install_script_can_set_gits_options_for_itself_alone(box):
    config = box.clone.path / ".git/config"
    before = config.read_text()

    assert box.run("git config core.hooksPath .husky && git config core.hooksPath").stdout == ".husky\n"
    assert config.read_text() == before
    for damage in ("sed -i s/core/damaged/ .git/config", "rm .git/config; mkdir .git/config"):
        assert box.run(damage).passed and config.read_text() == before


def test_tools_can_write_their_moved_homes_and_the_users_stay_as_they_are(box, monkeypatch):
    home = Path.home()
    kept = [plant(home / "rust/config.toml"), plant(home / ".local/share/uv/python/cpython-3/bin/python")]
    token = plant(home / "rust/credentials.toml")
    monkeypatch.setenv("CARGO_HOME", str(home / "rust"))
    monkeypatch.setenv("CONDA_EXE", "conda")
    box.configure()
    folders = "$CARGO_HOME/registry $CARGO_HOME/git ~/.local/share/uv/python $UV_TOOL_DIR $COREPACK_HOME"

    assert box.run(f"for one in {folders} $CONDA_PKGS_DIRS ~/.conda; do mkdir -p $one/new || exit; done").passed
    assert all(path.is_relative_to(box.clone.path) for path in home.rglob("new"))
    assert box.readable(*kept, token) == kept and box.written(*kept) == []


def test_java_is_told_of_the_proxy(box, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx1g")
    box.configure(network=[])
    proxy, *options = box.run("echo $https_proxy $JAVA_TOOL_OPTIONS").stdout.split()
    assert {"-Xmx1g", f"-Dhttps.proxyPort={proxy.rpartition(':')[2]}"} <= set(options)


def test_a_failure_that_the_sandbox_caused_names_the_key_that_mends_it(box, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "value")
    draft = plant(box.project.root / "dev.db")
    failures = {
        "touch ~/output": f"({Path.home()}/output); to allow it, add the folder to sandbox.write",
        f"cp {draft} .": f"hides {draft}; to show a path, add it to sandbox.read",
        'test "$DEPLOY_TOKEN"': "withholds DEPLOY_TOKEN; to pass a variable on, add its name to sandbox.env",
    }
    for command, hint in failures.items():
        assert hint in box.run(command).stderr and hint in box.runner.watcher.said[-1]
    assert "sandbox" not in box.run(f"cat {draft}.missing $PWD/README.md/x").stderr.replace(str(draft.parents[1]), "")


@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("zai-coding-plan/a", "ZHIPU_API_KEY"),
        ("fireworks-ai/a", "FIREWORKS_API_KEY"),
        ("new/a", "ODD_API_KEY"),
        (None, "ODD_API_KEY"),
    ],
)
def test_opencode_gets_the_key_of_its_provider_and_no_other(box, model, given):
    catalogue = '{"new": {"env": ["ODD_API_KEY"], "api": "https://new.example.org/v1"}, "b": {"env": ["GITHUB_TOKEN"]}}'
    plant(Path.home() / ".cache/opencode/models.json", catalogue)
    keys = ("ZHIPU_API_KEY", "FIREWORKS_API_KEY", "ODD_API_KEY", "GITHUB_TOKEN")
    env = {"HOME": os.environ["HOME"]} | dict.fromkeys(keys, "value")

    needs = CLIS["opencode"].needs(HarnessConfig(model=model), env)

    assert [key for key in keys if key in variables.confined(env, box.runner.sandbox, Grant(needs=needs))] == [given]
    assert ("new.example.org:443" in needs.hosts) == (given == "ODD_API_KEY")
