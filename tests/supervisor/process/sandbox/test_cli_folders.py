"""A CLI's own folder: settings that cannot be changed, state that stays apart and a login that lasts."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.policy import Grant
from relay.supervisor.process.runner import Monitor
from relay.supervisor.process.watcher import Activity
from tests.confined import plant
from tests.support import wait_for

OWN = {
    "claude": (".claude/settings.json", ".claude/hooks/a.sh", ".claude/.credentials.json", "ANTHROPIC_API_KEY"),
    "codex": (".codex/config.toml", ".codex/rules/a.rules", ".codex/auth.json", "CODEX_API_KEY"),
    "grok": (".grok/config.toml", ".grok/hooks/a.json", ".grok/auth.json", "XAI_API_KEY"),
    "gemini": (".gemini/settings.json", ".gemini/policies/a.toml", ".gemini/oauth_creds.json", "GEMINI_API_KEY"),
    "opencode": (
        *(".config/opencode/opencode.json", ".config/opencode/plugins/a.js"),
        *(".local/share/opencode/auth.json", "OPENROUTER_API_KEY"),
    ),
}
"""A file of settings, one in a folder, the login and the key."""
LOGIN = "~/.claude/.credentials.json"


def as_cli(box, name, script, **grant):
    needs = CLIS[name].needs(HarnessConfig(model="openrouter/any"), os.environ)
    out = box.project.root.parent / "out"
    out.unlink(missing_ok=True)
    spawn = Spawn(["sh", "-c", script], box.clone.path, dict(os.environ), None, out, out, "test", 1, [])
    box.runner.follow(replace(spawn, grant=Grant(needs=needs, **grant)), Monitor(Activity("command", "", deadline=120)))
    return out.read_text()


@pytest.mark.parametrize("name", OWN)
def test_a_cli_has_its_own_things_and_can_change_only_its_login(box, monkeypatch, name):
    home = Path.home()
    for other, (*paths, key) in OWN.items():
        monkeypatch.setenv(key, f"key-of-{other}")
        for path in paths:
            plant(home / path, json.dumps({"of": other}))
    settings, hook, login, _ = OWN[name]
    added, transcript = (home / settings).with_name("AGENTS.md"), plant((home / login).with_name("projects") / "a")
    everything = " ".join(f"~/{path}" for *paths, _ in OWN.values() for path in paths)

    seen = as_cli(
        box,
        name,
        f"cat {everything} {transcript} 2>/dev/null; env | grep key-of-; "
        f"for path in ~/{settings} ~/{hook} {added}; do (echo changed > $path) 2>/dev/null; done; "
        f"""real=$(realpath ~/{login}); echo '{{"renewed": 1}}' > $real.new && mv $real.new $real""",
    )

    assert seen == json.dumps({"of": name}) * 3 + f"{OWN[name][3]}=key-of-{name}\n"
    assert [json.loads((home / path).read_text()) for path in (settings, hook)] == [{"of": name}] * 2
    assert not added.exists()
    assert json.loads((home / login).read_text()) == {"renewed": 1}


def test_a_session_shares_the_login_and_its_lock_and_nothing_else_of_the_folder(box):
    login = plant(Path(LOGIN).expanduser(), "old")
    others = [plant(login.parent / name, "private") for name in ("settings.json", "history.jsonl", "projects/a")]
    (lock := login.with_name(".oauth_refresh.lock")).mkdir()
    script = f"""cd $CLAUDE_SECURESTORAGE_CONFIG_DIR; grep -rl private .; rm -rf * 2>/dev/null
        mkdir {lock.name} 2>/dev/null || touch {box.clone.path}/waits
        until mkdir {lock.name} 2>/dev/null; do sleep 0.05; done; cat {LOGIN}"""

    with ThreadPoolExecutor() as pool:
        session = pool.submit(as_cli, box, "claude", script)
        wait_for((box.clone.path / "waits").exists, "the session to find the lock taken")
        plant(login.with_name("draft"), "renewed").replace(login)
        lock.rmdir()
        assert session.result() == "renewed\n"
    assert [path.read_text() for path in others] == ["private"] * 3


def test_a_login_that_is_a_link_is_renewed_where_it_lies(box):
    real = plant(Path.home() / "dotfiles/codex.json", "old")
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/auth.json").symlink_to("../dotfiles/codex.json")

    assert as_cli(box, "codex", "cat ~/.codex/auth.json; echo new > ~/.codex/auth.json") == "old\n"
    assert real.read_text() == "new\n"


def test_a_resumed_session_finds_its_state_and_cannot_swap_the_stand_in(box):
    kept = box.clone.path / "scratch/stand-ins"
    as_cli(box, "claude", f"echo state > ~/.claude/log; cd {kept} && rm -rf * ; mv {kept} {kept}.old", stand_ins=kept)

    assert as_cli(box, "claude", "cat ~/.claude/log", stand_ins=kept) == "state\n"
    assert not (Path.home() / ".claude/log").exists()


def test_a_session_that_only_reads_cannot_write_its_folder(box):
    assert "A project." in as_cli(box, "claude", "cat README.md; touch new", writes_its_folder=False)
    assert not (box.clone.path / "new").exists()


@pytest.mark.parametrize(
    ("name", "env", "host"),
    [
        ("claude", {"ANTHROPIC_BASE_URL": "https://me:word@gateway.example.org/v1"}, "gateway.example.org:443"),
        ("grok", {"GROK_XAI_API_BASE_URL": "http://localhost:4000"}, "localhost:4000"),
        ("gemini", {"GOOGLE_CLOUD_LOCATION": "europe-west4"}, "europe-west4-aiplatform.googleapis.com"),
    ],
)
def test_a_gateway_counts_as_the_clis_service(name, env, host):
    assert host in CLIS[name].needs(HarnessConfig(), {**os.environ, **env}).hosts
