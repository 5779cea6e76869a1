"""A short list runs to its end through each real CLI: one task by its proof, and one by a reviewer."""

import json

from tests.backlog import item, roles, states
from tests.harnesses.runs import as_recorded, configure
from tests.harnesses.script import Read, Say, Shell


def test_a_list_runs_to_its_end(cli, model, project):
    todo = item("proved") + item("reviewed", verify="")
    project.commit({"TODO.md": todo})
    configure(project, cli, judge={"acceptance": 0}, tasks="TODO.md")

    def direct(session):
        if "You decide whether one task is done" in session.prompt:
            yield Read("reviewed.txt")
            yield Say(json.dumps({"done": "made-for-reviewed" in session.last, "gap": ""}))
        else:
            yield Shell('echo "made-for-$RELAY_TASK" > "$RELAY_TASK.txt" && relay round submit --summary Made')

    model.direct(direct)
    project.relay("run")

    assert states(project) == {"proved": "done", "reviewed": "done"}
    assert roles(project) == ["builder", "builder", "reviewer"]
    assert project.read("TODO.md") == todo.replace("[ ]", "[x]")
    assert [line["tokens"] for line in project.sessions] == [as_recorded(one.served) for one in model.sessions]
