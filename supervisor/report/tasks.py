"""A backlog as the reports show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relay.supervisor import text

STATES = ("done", "running", "parked", "blocked", "dropped", "todo")
ASKS = "it needs you: "
"""Opens the remark on a task that is parked with a question."""
_REVIEWED = 120


@dataclass(frozen=True)
class TaskView:
    id: str
    title: str
    state: str
    after: Sequence[str] = ()
    remark: str = ""
    """Its proof, why it is parked, or what blocks it."""
    work: str = ""
    """The ref that holds a parked or dropped task's work."""
    commit: str = ""
    tokens: int = 0
    usd: float | None = None
    verify: str = ""
    untrusted_verify: str = ""
    """A command in an issue, which does not run."""


@dataclass(frozen=True)
class TasksView:
    name: str
    """The list's file."""
    counts: Mapping[str, int]
    """By state."""
    tasks: Sequence[TaskView]
    """In file order. Of a long list it may hold only those that matter now."""
    tokens_to_finish: int | None = None
    usd_to_finish: float | None = None
    removed: Sequence[TaskView] = ()
    """Done in this run, and since taken off the list or renamed."""
    acceptance: str = ""
    """A clause on whether a tester has tried the whole. Blank before the run starts."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def having(self, state: str) -> list[TaskView]:
        return [task for task in self.tasks if task.state == state]


def counts(view: TasksView) -> str:
    """Such as "3 of 8 done, 1 running, 4 left"."""
    others = [f"{view.counts[state]} {state.replace('todo', 'left')}" for state in STATES[1:] if view.counts[state]]
    return ", ".join([f"{view.counts['done']} of {view.total} done", *others])


def tally(view: TasksView) -> str:
    return "; ".join(filter(None, [counts(view), estimate(view)]))


def estimate(view: TasksView) -> str:
    return f"about {text.cost(view.tokens_to_finish, view.usd_to_finish)} to finish" if view.tokens_to_finish else ""


def describe(task: TaskView) -> str:
    work = f" Its work is in {task.work}." if task.work else ""
    return f"{task.id} ({task.title})" + (f": {sentence(task.remark)}{work}" if task.remark else "")


def sentence(remark: str) -> str:
    return remark if remark.endswith((".", "?", "!")) else f"{remark}."


def overview(view: TasksView | None) -> list[tuple[str, str]]:
    """Rows for STATUS.md and `relay status`."""
    if not view:
        return []
    rows = [(state.title(), describe(task)) for state in ("running", "parked") for task in view.having(state)[:5]]
    return [("Tasks", tally(view)), *rows]


def for_review(view: TasksView) -> str:
    """For pull-request.md, whose length GitHub limits."""
    rows = [["Task", "Proof", "Commit", "Cost"], ["---"] * 4]
    done = [task for task in (*view.removed, *view.tasks) if task.commit]
    rows += [
        [f"{one.id}: {one.title}", one.remark, one.commit[:12], text.cost(one.tokens, one.usd)]
        for one in done[:_REVIEWED]
    ]
    table = "\n".join(f"| {' | '.join(text.markdown(cell, 140) for cell in row)} |" for row in rows)
    stuck = [*view.having("parked"), *view.having("blocked"), *view.having("dropped")]
    listed = "\n".join(f"- {task.state.title()}: {text.markdown(describe(task), 400)}" for task in stuck[:20])
    more = "`relay tasks` lists the rest." if done[_REVIEWED:] or stuck[20:] else ""
    return "\n\n".join(
        filter(None, [f"{text.markdown(view.name)}: {tally(view)}.", table if done else "", listed, more])
    )


def commands(task: TaskView) -> list[str]:
    """Whole and line by line, with hidden characters spelt out, since the user decides by this what may run."""
    lead = "Verify: " if task.verify else f"Not run until `relay tasks trust {task.id}`: "
    lines = (task.verify or task.untrusted_verify).strip().split("\n")
    shown = ["".join(one if one.isprintable() else ascii(one)[1:-1] for one in line) for line in lines if line]
    return [lead + shown[0], *(f"  {line}" for line in shown[1:])] if shown else []


def tasks_object(view: TasksView) -> dict[str, object]:
    """For `relay status --json` and the notify command. Scripts rely on these names."""
    return {**view.counts, "tokens_to_finish": view.tokens_to_finish, "usd_to_finish": view.usd_to_finish}
