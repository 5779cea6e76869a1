"""Lists and shell snippets for scripted backlog runs. The task `a` is done when the file `a.txt` exists."""

import json

BUILD = 'usage 1000 0.1; echo built > "$RELAY_TASK.txt"; submit'
ALREADY_MET = "usage 1000 0.1; submit --no-change"


def item(name, *lines, verify=None):
    """`verify=""` leaves the proof out."""
    command = f"test -f {name}.txt" if verify is None else verify
    lines = [*lines, f"Verify: `{command}`"] if command else lines
    return f"- [ ] {name}\n" + "".join(f"  {line}\n" for line in lines)


def says(text):
    return f"usage 10 0.001; printf '%s\\n' '{json.dumps({'type': 'result', 'text': text})}'"


def review(done, gap=""):
    return says(json.dumps({"done": done, "gap": gap}))


def plan(scripted, todo, *steps, rest=BUILD, reviews=(), tracked=True, **config):
    """A reviewer says no once `reviews` are used up."""
    (scripted.commit if tracked else scripted.write)({"TODO.md": todo})
    config["caps"] = {"rounds": 30, **config.get("caps", {})}
    scripted.plan(*steps, rest=rest, **{"judge": {}, "tasks": "TODO.md", **config})
    scripted.steps("reviewer", *reviews, rest=review(False, "no"))
    return scripted


def tasks(project):
    return {task["id"]: task for task in json.loads(project.relay("tasks", "--json").stdout)["tasks"]}


def states(project):
    return {name: task["state"] for name, task in tasks(project).items()}


def roles(project):
    return [line["role"] for line in project.sessions]
