"""A project that starts from nothing gets its setup and checks from its rounds."""

import json
import shlex
import shutil

import pytest

from relay.supervisor.config.load import parse_config
from relay.supervisor.evaluate import detect
from relay.supervisor.store.git import Git
from tests.backlog import BUILD, item, plan, review


def writes(files):
    return "".join(f"printf %s {shlex.quote(text)} > {name}; " for name, text in files.items())


@pytest.mark.skipif(not shutil.which("npm"), reason="it needs npm")
def test_the_first_manifest_is_installed_for_its_own_round_and_a_second_stack_is_added(scripted):
    package = {"scripts": {"test": "node check.js"}, "dependencies": {"greet": "file:greet"}}
    node = {"package.json": json.dumps(package), "check.js": "require('greet')", ".gitignore": "node_modules\n"}
    node |= {"greet/package.json": '{"name": "greet", "version": "1.0.0"}', "greet/index.js": ""}
    steps = "mkdir greet; " + writes(node) + BUILD, "rm package.json; " + BUILD, writes({"go.mod": "module m"}) + BUILD
    todo = item("a", verify="test -e node_modules/greet") + item("b")
    plan(scripted, todo, *steps, detect=True, reviews=[review(True)] * 2)
    said = scripted.run().stdout

    assert scripted.promoted == [True, False, True] and "`npm test`" in scripted.reasons[1]
    assert [list(line["checks"]) for line in scripted.ledger("detection")] == [["node"], ["node", "go"]]
    assert "Detected the setup: npm install" in said and "`npm test`" in scripted.prompt(2)


def test_a_round_that_was_queued_behind_the_first_manifest_is_held_to_its_check(scripted):
    first = writes({"Makefile": "test:\n\ttest ! -e broken\n"}) + BUILD
    second = "await judged; touch broken; " + BUILD + "; mark submitted"
    ledger = scripted.root / "gauntlet" / "ledger.jsonl"
    waits = f'touch {scripted.agent}/judged.mark; until grep -q \'"id": *"b"\' {ledger}; do sleep 0.1; done'
    todo = item("a", verify=f"test -f a.txt && {waits}") + item("b")
    step = f'if [ "$RELAY_TASK" = a ]; then {first}; else {second}; fi'
    plan(scripted, todo, rest=step, detect=True, parallel=2, caps={"rounds": 2})
    scripted.steps("reviewer", rest=review(True))
    scripted.run()

    assert scripted.promoted == [True, False] and "`make test`" in scripted.reasons[1]


def test_a_commit_is_read_as_init_reads_the_tree_and_a_stated_setup_stands(project):
    project.relay("init", "--goal", "A shop.", "--harness", "stand-in")
    data = json.loads(project.read("relay.json"))
    assert data["detect"] and not data["checks"]

    project.commit({"web/package.json": '{"dependencies": {"a": "1"}}', "web/yarn.lock": ""})
    project.write({"web/package.json": "{}"})
    git, commit = Git.discover(project.root), project.git("rev-parse", "HEAD").strip()

    def setup(**settings):
        return detect.recipe(parse_config(data | settings, "relay.json"), git, commit).setup

    assert setup(directory="web") == "yarn install --frozen-lockfile"
    assert [setup(), setup(directory="web", detect=False), setup(directory="web", setup="own")] == [None, None, "own"]
