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
from tests.confined import SECRET, plant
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
        f"""echo '{{"renewed": 1}}' > ~/{login}.new && mv ~/{login}.new ~/{login}""",
    )

    assert seen == json.dumps({"of": name}) * 3 + f"{OWN[name][3]}=key-of-{name}\n"
    assert [json.loads((home / path).read_text()) for path in (settings, hook)] == [{"of": name}] * 2
    assert not added.exists()
    assert json.loads((home / login).read_text()) == {"renewed": 1}
    assert (home / login).stat().st_mode & 0o777 == 0o600


def test_a_login_is_kept_in_step_both_ways_while_the_session_lives(box):
    login = plant(Path(LOGIN).expanduser(), '{"by": "nobody"}')
    script = f"""echo '{{"by": "session"}}' > {LOGIN}; until grep -q user {LOGIN}; do sleep 0.05; done; echo heard"""

    with ThreadPoolExecutor() as pool:
        session = pool.submit(as_cli, box, "claude", script)
        wait_for(lambda: "session" in login.read_text(), "the renewed login")
        login.write_text('{"by": "user"}')
        assert session.result() == "heard\n"
    assert login.read_text() == '{"by": "user"}'


@pytest.mark.parametrize(
    "damage", ["rm {}", ": > {}", "echo '{{}}' > {}", "ln -sf ~/.ssh/key {}", "rm {0}; mkfifo {0}"]
)
def test_a_damaged_login_does_not_replace_the_users(box, damage):
    login = plant(Path(LOGIN).expanduser(), '{"good": 1}')
    plant(Path.home() / ".ssh/key", json.dumps({"key": SECRET}))

    assert as_cli(box, "claude", damage.format(LOGIN)) == ""
    assert login.read_text() == '{"good": 1}'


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
