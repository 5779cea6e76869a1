"""The commands of judge.same, on the commit that rounds are compared with."""

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.doctor.project import commands
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates import same
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.text import one_line


def _same(context: Context) -> Finding:
    if not context.config.judge.same:
        return skipped("There is no judge.same.")
    evaluator = context.once(commands.evaluator)
    commit = context.state.history.original if context.paths.has_run else context.champion

    def look() -> Finding:
        workspace = workspace_for(context.paths, context.config, evaluator)
        return worst(_probe(workspace, commit, command) for command in context.config.judge.same)

    try:
        return evaluator.on_one_machine(look)
    except SetupFailed as failure:
        detail = f"setup {failure.result.ending} on commit {commit[:12]}, which judge.same compares rounds with."
        return failed(detail, 'Make "setup" work on that commit too.')


def _probe(workspace: Workspace, commit: str, command: str) -> Finding:
    name = f"`{one_line(command, 120)}`"
    for seed in same.fresh_seeds():
        first = same.run(workspace, commit, "one", command, seed)
        if first.exit_code is None or (first.exit_code and not first.printed):
            said = one_line(first.errors.rpartition("\n")[2])
            detail = f"{name} {first.ending} with RELAY_SEED={seed}, and left no output to compare. {said}"
            return failed(detail.strip(), "Make it work in a clean clone, and commit what it needs.")
        if first != (second := same.run(workspace, commit, "two", command, seed)):
            where, shown = same.first_difference(first, second)
            detail = (
                f"{name} differs from itself in {where}, with RELAY_SEED={seed}, so every round would lose.\n{shown}"
            )
            return failed(detail, "Draw all randomness from $RELAY_SEED, sort what has no order, and print no times.")
    if not first.printed:
        return warned(f"{name} prints nothing, so only its exit status is compared.", "Print to standard output.")
    return passed("Each gives the same output twice.")


CHECKS = [Check("same", "Each command of judge.same gives the same output twice.", _same, ("setup",))]
