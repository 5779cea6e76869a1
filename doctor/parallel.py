"""What several builders at once need."""

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped
from relay.supervisor.store.git import GitError


def _parallel(context: Context) -> Finding:
    if context.config.parallel == 1:
        return skipped("One builder works at a time.")
    try:
        context.git.merge_trees(context.champion, context.champion)
    except GitError:
        fix = "Install git 2.38 or later, or run one builder at a time."
        return failed("This git cannot merge one builder's round onto another's.", fix)
    return passed(f"git can merge the work of {context.config.parallel} builders.")


CHECKS = [Check("parallel", "git can merge the work of several builders.", _parallel, ("config", "commit"))]
