"""What holds of every CLI's launch. tests/harnesses/ shows that the real programs obey it."""

import json
import os
from pathlib import Path

import pytest

from relay.supervisor.harness.base import HookCommands
from relay.supervisor.harness.registry import CLIS, detect
from tests.supervisor.harness.captured import put, request_for
from tests.support import CODING_CLIS

HOOKS = HookCommands(["hook", "start"], ["hook", "guard"], ["hook", "gate"])


def launch(cli, settings=None, **request):
    return CLIS[cli].launch(request_for(cli, settings, **request))


@pytest.mark.parametrize("cli", CODING_CLIS)
def test_a_launch_writes_nothing_and_plans_files_only_in_its_own_folder(cli):
    put(".gemini/oauth_creds.json", "{}")
    before = sorted(Path.home().rglob("*"))

    planned = launch(cli, hooks=HOOKS)

    assert sorted(Path.home().rglob("*")) == before
    assert all(path.is_relative_to(Path.home() / "scratch") for path in (*planned.files, *planned.links))
    assert "Do it." not in " ".join(planned.argv)


@pytest.mark.parametrize("cli", CODING_CLIS)
def test_the_harness_section_reaches_the_command_line(cli):
    argv = launch(cli, {"command": ["npx", "other"], "model": "the-model", "args": ["--extra", "word"]}).argv

    assert argv[:2] == ["npx", "other"] and cli not in argv
    assert argv[argv.index("--model") + 1] == "the-model"
    assert argv[argv.index("--extra") + 1] == "word"


@pytest.mark.parametrize("cli", CODING_CLIS)
def test_each_harmful_variable_is_dropped_or_overridden(cli):
    harmful = dict.fromkeys(CLIS[cli].FACTS.harmful, "1")

    planned = launch(cli, env=harmful)

    assert all(name in planned.drop or planned.env[name] == "0" for name in harmful)
    assert not set(planned.drop) & set(CLIS[cli].FACTS.billing)


def test_claude_gets_what_is_left_of_the_dollar_cap():
    argv = launch("claude", budget_usd=1.25).argv

    assert float(argv[argv.index("--max-budget-usd") + 1]) == 1.25


@pytest.mark.parametrize("args", [["-s", "danger-full-access"], ["--sandbox=danger-full-access"], ["--yolo"]])
def test_a_codex_builder_can_leave_the_sandbox_and_a_judge_cannot(args):
    builder, judge = (" ".join(launch("codex", {"args": args}, access=access).argv) for access in ("write", "read"))

    assert " ".join(args) in builder and "default_permissions" not in builder
    assert args[-1] not in judge and "--sandbox read-only" in judge


def test_gemini_keeps_the_users_login_and_settings_and_not_their_memory():
    theirs = {"security": {"auth": {"selectedType": "oauth-personal"}}, "model": {"name": "gemini-x"}}
    put(".gemini/settings.json", json.dumps({**theirs, "hooksConfig": {"enabled": False}}))
    put(".gemini/oauth_creds.json", "{}")
    put(".gemini/GEMINI.md", "Remembered.")

    planned = launch("gemini", hooks=HOOKS)

    own = Path(planned.env["GEMINI_CLI_HOME"], ".gemini")
    settings = json.loads(planned.files[own / "settings.json"])
    assert planned.links == {own / "oauth_creds.json": Path.home() / ".gemini/oauth_creds.json"}
    assert (settings["security"]["auth"], settings["model"]["name"]) == (theirs["security"]["auth"], "gemini-x")
    assert settings["hooksConfig"]["enabled"] is True


def test_grok_gets_a_prompt_unchanged_unless_it_names_a_file():
    put("work/notes.txt", "")

    prompt = launch("grok", prompt="Use @pytest.fixture, @scope/name and @notes.txt").prompt

    assert prompt == "Use @pytest.fixture, @scope/name and @\\notes.txt"


def test_detect_finds_the_first_installed_cli():
    assert detect() is None
    for name in ("opencode", "codex"):
        put(f"bin/{name}", "#!/bin/sh\n")
        os.chmod(Path.home() / "bin" / name, 0o755)

    assert detect() == "codex"
