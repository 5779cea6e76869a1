"""The supervisor trusts no commit to have left the list alone, and a tick must never conflict with another."""

from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.judge.merging import onto
from relay.supervisor.ratchet.record.lines import Baseline, GivenTask, Submission, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState

TODO = "- [ ] a\n- [ ] b\n"


def test_a_round_that_is_already_ticked_merges_past_its_neighbours_tick(project):
    base = project.commit({"plan/TODO.md": TODO})
    project.configure(tasks="plan/TODO.md")
    state = RunState.read(RunPaths.discover(project.root))
    git, ledger, ticker = state.paths.git, state.ledger, TickedTrees(state.paths.git, state.tasks)

    def made(commit):
        return {"at": "", "summary": "", "commit": commit, "tree": git("rev-parse", f"{commit}^{{tree}}")}

    ledger.append(Baseline(kind="start", run="one", round=0, frozen={}, **made(base)))
    for number, task in enumerate(state.tasks.task_list.tasks, 1):
        commit = project.commit({f"{task.id}.txt": "", "plan/TODO.md": "- [x] all of it\n"})
        project.git("reset", "-q", "--hard", base)
        work = {
            "round": number,
            "session": number,
            "base": base,
            "task": GivenTask.model_validate(task, from_attributes=True),
            **made(commit),
        }
        ledger.append(Submission(kind="round", **work))
    first, second = (onto(ledger.history.champion, git, ledger.history.waiting[number], ticker)[0] for number in (1, 2))
    assert project.git("show", f"{second.commit}:plan/TODO.md") == "- [ ] a\n- [x] b"
    assert onto(ledger.history.champion, git, second, ticker) == (second, [])

    ledger.revise(first)
    ledger.append(Verdict(at="", round=1, commit=first.commit, against=base, promoted=True, reason=""))
    merged, _ = onto(ledger.history.champion, git, second, ticker)
    assert project.git("show", f"{merged.commit}:plan/TODO.md") == "- [x] a\n- [x] b"
    assert git.changed_paths(first.commit, merged.commit) == ["b.txt", "plan/TODO.md"]
