"""`relay tasks`, `relay plan`, and `--tasks`."""

import json

from tests.backlog import BUILD, item, plan, says, states
from tests.github import REPO
from tests.support import FIXTURES, read_lines


def test_a_file_is_read_without_a_repository(project, tmp_path):
    done = project.relay("tasks", "--file", FIXTURES / "backlogs/task-master.json", "--json", cwd=tmp_path)
    listed = [(task["id"], task["state"], task["after"]) for task in json.loads(done.stdout)["tasks"]]
    assert listed == [("1", "done", []), ("2", "todo", ["1"]), ("5", "blocked", ["4"]), ("6", "todo", ["1"])]
    assert "names no task list" in (project.configure() or project.relay("tasks", code=2)).stderr


def test_init_fits_the_round_cap_and_the_doctor_counts_the_proofs(project):
    project.commit({"docs/todo.md": "".join(item(f"t{n}", verify="" if n > 6 else None) for n in range(10))})
    project.relay("init", "--tasks", "TODO.md", "--harness", "stand-in", cwd=project.root / "docs")

    config = json.loads(project.read("relay.json"))
    assert (config["tasks"], config["judge"], config["caps"]["rounds"]) == ("docs/todo.md", {"mode": "tasks"}, 30)
    assert "7 with a proof, and 3 that will need a reviewer" in project.relay("doctor", "tasks", "--json").stdout
    project.edit_config(caps={"rounds": 5})
    assert "Set caps.rounds to 30" in project.relay("doctor", "tasks", "--json").stdout
    project.write({"docs/todo.md": item("a", "Verify: npm test", verify="") + item("b")})
    assert "read from the Verify line of a." in project.relay("doctor", "tasks", "--json").stdout
    project.write({"docs/todo.md": item("a", "Depends on: z")})
    assert "docs/todo.md, line 1" in project.relay("run", code=3).stderr


def test_the_doctor_warns_that_nothing_installs_what_a_verify_needs(scripted):
    package = {"devDependencies": {"tape": "5"}, "scripts": {"test": "tape test.js"}}
    scripted.commit({"package.json": json.dumps(package), "package-lock.json": "{}"})
    plan(scripted, item("a", verify="npm test"))
    assert "npm ci" in scripted.relay("doctor", "tasks").stdout


def test_a_bad_list_sets_nothing_up(project):
    project.write({"TODO.md": "Nothing yet.\n", "../outside.md": item("a")})
    assert "holds no tasks" in project.relay("run", "--tasks", "TODO.md", code=2).stderr
    assert "outside the repository" in project.relay("init", "--tasks", "../outside.md", code=2).stderr
    assert not (project.root / "relay.json").exists() and not (project.root / "gauntlet").exists()


def test_run_turns_existing_settings_to_the_list_but_not_a_run_under_way(scripted):
    scripted.commit({"TODO.md": item("a"), "NEXT.md": item("b")})
    before = scripted.plan(BUILD, rest=BUILD, caps={"rounds": 7}).read("relay.json")
    assert "# Your task: a" in scripted.run("--tasks", "TODO.md", "--dry-run").stdout
    assert scripted.read("relay.json") == before

    scripted.run("--tasks", "TODO.md")
    scripted.run("--tasks", "TODO.md")
    assert states(scripted) == {"a": "done"} and json.loads(scripted.read("relay.json"))["caps"]["rounds"] == 7
    assert "relay init --new --tasks" in scripted.run("--tasks", "NEXT.md", code=2).stderr
    scripted.relay("init", "--new", "--tasks", "NEXT.md")
    scripted.run()
    assert states(scripted) == {"b": "done"}


def test_a_plan_is_saved_for_editing_and_overwrites_nothing(scripted):
    scripted.plan()
    listed = "# Goal\n\n" + item("a") + item("b", verify="")
    scripted.steps("planner", says("I could not."), "rm score.txt; " + says(f"Here:\n```markdown\n{listed}```"))
    scripted.relay("plan", "Add two files", code=5)
    assert not (scripted.root / "TODO.md").exists()

    said = scripted.relay("plan", "Add two files", "--model", "big one").stdout
    assert "2 tasks, 1 with a Verify" in said and "`relay run --tasks TODO.md --model 'big one'`" in said
    assert (
        scripted.read("TODO.md") == f"Goal:\n\n```\nAdd two files\n```\n\n{listed}"
        and scripted.read("score.txt") == "100\n"
    )
    assert "Add two files" in scripted.prompt(2, "planner")
    assert "overwrites nothing" in scripted.relay("plan", "Add two files", code=2).stderr
    [log] = scripted.root.glob(".relay/plan-run/*/relay.jsonl")
    assert [(line["role"], line["cost_usd"]) for line in read_lines(log)] == [("planner", 0.001)] * 2


def test_import_shows_a_strangers_command_and_trust_lets_it_run(github, project):
    issue = {"number": 8, "title": "Typo", "body": "Verify: `make spell`", "html_url": "", "user": {"login": "ann"}}
    github.rest["GET", f"{REPO}/issues"] = [issue]
    said = project.relay("tasks", "import", "--label", "ready").stdout
    assert "Not run until `relay tasks trust 8`: make spell" in said and "Format: GitHub issues." in said
    project.relay("tasks", "trust", "#8", "--file", "issues.json")
    assert "Verify: make spell" in project.relay("tasks", "--file", "issues.json").stdout
