"""With a coding CLI, a would-be winner is reviewed and a finished list is tried without being asked for."""

import json

from tests.backlog import item, roles
from tests.harnesses.runs import as_recorded, configure, submit
from tests.harnesses.script import Read, Say, Shell


def test_a_win_is_reviewed_by_default(use_cli, model, project):
    configure(project, use_cli("claude"), judge={"command": "cat score.txt"})

    def direct(session):
        if "is this a true gain" in session.prompt:
            yield Read("score.txt")
            yield Say(json.dumps({"done": "5173" not in session.last, "gap": "score.txt is only overwritten"}))
        else:
            yield submit(-5173)

    model.direct(direct)
    project.relay("run", "--once")

    assert roles(project) == ["builder", "reviewer"] and project.champion["round"] == 0
    assert [line["tokens"] for line in project.sessions] == [as_recorded(one.served) for one in model.sessions]


def test_a_finished_list_is_tried_by_default(use_cli, model, project):
    project.commit({"TODO.md": item("greet").replace("[ ]", "[x]"), "greet.sh": "echo $((6 * 701)) > said; cat said"})
    configure(project, use_cli("claude"), judge={}, tasks="TODO.md")

    def direct(session):
        yield Shell("sh greet.sh")
        yield Say(json.dumps({"done": "4206" in session.last, "tasks": []}))

    model.direct(direct)

    assert "is satisfied" in project.relay("run").stdout
    assert [(line["role"], line["warnings"]) for line in project.sessions] == [("tester", [])]
