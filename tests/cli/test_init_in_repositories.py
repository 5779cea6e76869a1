"""`relay init` in a monorepo, after an earlier run, and for an agent of the user's own."""

import json


def settings(project):
    return json.loads(project.read("relay.json"))


def test_in_a_package_it_scopes_the_run_and_suggests_what_to_carry(project):
    package = json.dumps({"scripts": {"test": "./test.sh"}, "dependencies": {"a": "1"}})
    project.commit({"pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "go.mod": "", ".gitignore": ".env\n*.csv\n"})
    project.commit({"web/package.json": package, "web/src/a.js": "", "web/data/README": "", "api/go.mod": ""})
    project.write({".env": "", "web/data/big.csv": "", "api/.env": ""})
    shown = project.relay("init", "--goal", "Faster.", cwd=project.root / "web/src").stdout

    assert [settings(project)[key] for key in ("directory", "setup", "checks")] == [
        *("web", "pnpm install --frozen-lockfile", ["pnpm test"])
    ]
    assert f"in {project.root}, the root" in shown and '"carry": [".env", "web/data/"]' in shown

    project.relay("init", "--new", "--goal", "Smaller.", cwd=project.root / "api")
    assert [settings(project)[key] for key in ("directory", "setup", "checks")] == [
        "api",
        None,
        [{"command": "go test -v ./...", "junit": "-"}],
    ]


def test_a_folder_that_is_no_package_scopes_nothing(project):
    project.commit({"docs/index.md": ""})
    project.relay("init", "--goal", "Faster.", cwd=project.root / "docs")
    assert "directory" not in settings(project)


def test_new_applies_its_flags_and_keeps_the_rest(project):
    judge = {"command": "cat old", "target": 3, "timeout_seconds": 60}
    project.configure(harness={"name": "codex", "model": "old", "max_turns": 7}, judge=judge, protect=["tests/"])
    shown = project.relay("init", "--new", "--goal", "Pass.", "--judge", "checks", "--harness", "claude").stdout

    assert settings(project) == {
        "version": 1,
        "harness": {"name": "claude", "max_turns": 7},
        "judge": {"mode": "checks", "stop_when_passing": True, "timeout_seconds": 60},
        "protect": ["tests/"],
    }
    assert "Changed in relay.json: harness, judge." in shown


def test_the_command_harness_is_set_up_from_the_command_line(project):
    assert "--command" in project.relay("init", "--harness", "command", code=2).stderr
    assert "closing quotation" in project.relay("init", "--command", "sh 'agent", code=2).stderr
    project.write({"my agent.sh": "echo 1 > score.txt; relay round submit --summary lower\n"})
    project.relay(
        *("init", "--goal", "Lower.", "--harness", "command", "--command", "sh 'my agent.sh'", "--judge", "checks")
    )
    project.edit_config(caps={"tokens": None, "usd": None}, checks=["test -e score.txt"])
    project.relay("run", "--once")
    assert project.champion["round"] == 1
