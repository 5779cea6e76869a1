"""Runs through lists that are more than one Markdown file of boxes."""

import json

from tests.backlog import BUILD, plan, review, roles, states


def test_a_folder_is_ticked_file_by_file(scripted):
    task = "---\nid: {0}\ntitle: Make {0}\nstatus: To Do\ndependencies: [{1}]\n---\n"
    task += "- [ ] It exists\n\nVerify: `test -f {0}.txt`\n"
    files = {"jobs/one a.md": task.format("a", "b"), "jobs/two.md": task.format("b", "")}
    scripted.commit(files)
    plan(scripted, "", f"echo mine >> jobs/two.md; {BUILD}", tasks="jobs").run()

    assert [scripted.environment(n)["RELAY_TASK"] for n in (1, 2)] == ["b", "a"]
    assert scripted.git("show", "--format=", "--name-only", "HEAD~").split() == ["b.txt", "jobs/two.md"]
    for name, text in files.items():
        assert scripted.read(name) == text.replace("To Do", "Done").replace("[ ]", "[x]")


def test_builder_and_reviewer_get_the_rules_and_the_user_hears_what_is_left_out(scripted):
    todo = "Dates are in UTC.\n\n## Task 1: Add a clock\n- [ ] Draw it\n\n## Later\n- [ ] Add an alarm\n"
    done = plan(scripted, todo, reviews=[review(True)]).run()

    assert '"- [ ] Add an alarm", is left out' in done.stdout + done.stderr
    assert roles(scripted) == ["builder", "reviewer"]
    assert "Dates are in UTC." in scripted.prompt(1) and "Dates are in UTC." in scripted.prompt(1, "reviewer")


def test_a_command_from_an_issue_is_shown_and_does_not_run(scripted, tmp_path):
    command = f"touch {tmp_path}/ran"
    scripted.commit({"issues.json": json.dumps([{"number": 4, "title": "Typo", "body": f"Verify: `{command}`"}])})
    plan(scripted, "", reviews=[review(True)], tasks="issues.json")
    assert command in scripted.relay("tasks").stdout and command in scripted.relay("doctor", "tasks").stdout
    scripted.run()
    assert states(scripted) == {"4": "done"} and not (tmp_path / "ran").exists()
