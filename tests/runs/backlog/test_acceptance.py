"""A tester tries the whole of a finished list."""

import json
import signal
from pathlib import Path

import pytest

from relay.supervisor.config.load import parse_config
from relay.supervisor.ratchet import tester
from relay.supervisor.ratchet.record.bar import config_digests
from tests.backlog import BUILD, item, plan, review, roles, says, states

SEARCH = {"title": "Search finds nothing", "text": "I typed a word.", "verify": "true"}


def finds(*tasks, notes=()):
    return says(json.dumps({"done": not tasks, "tasks": tasks, "notes": notes}))


def test_what_a_tester_finds_is_built_and_a_fresh_one_ends_the_run(scripted):
    todo = "Goal:\n\n```\nA library for herbalists.\n```\n\n" + item("a")
    plan(scripted, todo, judge={"acceptance": 3}, setup="touch installed", reviews=[review(True)])
    first = "test -f installed -a -f a.txt || exit; touch litter; rm a.txt; pwd > $DIR/cwd; " + finds(SEARCH)
    second = "test -f a.txt -a ! -e litter || exit; " + finds(notes=["I had no printer."])
    scripted.steps("tester", says('{"done": false}'), first, second)
    said = scripted.run().stdout

    assert roles(scripted) == ["builder", "tester", "tester", "builder", "reviewer", "tester"]
    assert states(scripted) == {"a": "done", "tester.1": "done"}
    assert "It passed before the change too" in scripted.prompt(1, "reviewer") and "I typed a word." in scripted.prompt(
        2
    )
    assert all("herbalists" in scripted.prompt(1, role) for role in ("builder", "reviewer", "tester"))
    assert "is satisfied" in said and "I had no printer." in said
    assert scripted.read("TODO.md") == todo.replace("[ ]", "[x]") and "litter" not in scripted.git("ls-files")
    assert not Path((scripted.agent / "cwd").read_text().strip()).exists()

    scripted.run()
    assert len(scripted.sessions) == 6


def test_a_run_whose_passes_are_used_up_exits_8_until_a_further_one_is_satisfied(scripted):
    plan(scripted, item("a"), judge={"acceptance": 1}, caps={"rounds": 1}, reviews=[review(True)])
    scripted.steps("tester", finds(SEARCH), "hang", finds())
    assert "Search finds nothing" in scripted.run(code=8).stdout
    assert states(scripted) == {"a": "done", "tester.1": "todo"}
    assert "1 thing missing: Search finds nothing" in scripted.read("gauntlet/pull-request.md")

    said = scripted.run("--max-rounds", "5", code=8).stdout
    assert "No tester has tried what was built since" in said and "raise judge.acceptance" in said

    scripted.write({"relay.json": scripted.read("relay.json").replace('"acceptance": 1', '"acceptance": 2')})
    scripted.interrupt_at(number=signal.SIGKILL)
    scripted.run()
    assert roles(scripted) == ["builder", "tester", "builder", "reviewer", "tester", "tester"]


def test_no_tester_starts_after_a_stop_and_none_is_claimed_when_it_is_off(scripted):
    plan(scripted, item("a"), BUILD + '; relay stop > "$DIR/said"', judge={"acceptance": 2})
    assert "no tester has tried this champion" in scripted.run(code=8).stdout

    scripted.write({"relay.json": scripted.read("relay.json").replace('"acceptance": 2', '"acceptance": 0')})
    assert "the whole was not tried" in scripted.run().stdout
    assert roles(scripted) == ["builder"]


@pytest.mark.parametrize(
    ("answer", "titles"),
    [
        ({"done": True}, []),
        ({"done": True, "tasks": [{"title": "But\nthis"}]}, ["But this"]),
        ({"done": False, "tasks": ["In words", 7, {"text": "No title"}]}, ["In words", "No title"]),
        ({"done": False, "tasks": [{"title": "x"}] * 50}, ["x"] * tester.MOST_TASKS),
        ({"done": True, "tasks": "several"}, None),
        ({"done": False, "tasks": []}, None),
        ({"done": "true"}, None),
    ],
)
def test_only_a_plain_yes_satisfies(answer, titles):
    report = tester.read_report(f"I tried it.\n{json.dumps(answer)}", "commit")
    assert (report and [task.title for task in report.tasks]) == titles


@pytest.mark.parametrize(
    ("settings", "passes"),
    [
        ({}, 3),
        ({"tasks": None}, 0),
        ({"harness": {"name": "command", "command": ["x"]}}, 0),
        ({"executor": "slurm"}, 0),
        ({"executor": "slurm", "sandbox": {}}, 3),
        ({"judge": {"executor": "slurm"}}, 3),
        ({"judge": {"acceptance": 0}}, 0),
        ({"executor": "slurm", "judge": {"acceptance": 1}}, 1),
    ],
)
def test_it_is_on_with_a_coding_cli_and_changes_no_digest(settings, passes):
    config = parse_config({"version": 1, "tasks": "TODO.md", **settings}, "relay.json")
    other = config.model_copy(update={"judge": config.judge.model_copy(update={"acceptance": 9})})
    assert config.tester_passes == passes and config_digests(config) == config_digests(other)
    assert ("outside your executor" in config.why_no_tester) == (settings == {"executor": "slurm"})
