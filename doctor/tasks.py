"""The backlog."""

import json
import re
from dataclasses import replace

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.supervisor.evaluate import suggest
from relay.supervisor.gates.base import is_list
from relay.supervisor.ratchet.backlog import ATTEMPTS, Backlog, task_view
from relay.supervisor.report.tasks import commands
from relay.supervisor.text import counted, some

_MOST_OMISSIONS = 10
_VERIFY = re.compile(r"\bverify[*_]{0,2}:(?! `\S*[./]\S*`$)", re.I | re.M)


def _tasks(context: Context) -> Finding:
    if not (context.config.tasks and (backlog := context.state.tasks)):
        return skipped("There is no task list.")
    omissions = backlog.task_list.omissions
    more = [f"`relay tasks` names {len(rest)} more."] if (rest := omissions[_MOST_OMISSIONS:]) else []
    fix = "If that is work for this run, write it as the other tasks are written."
    left_out = [warned("\n".join([*omissions[:_MOST_OMISSIONS], *more]), fix)] if omissions else []
    found = _summary(context, backlog)
    return worst([replace(found, status="warn"), *left_out]) if left_out and found.status != "fail" else found


def _summary(context: Context, backlog: Backlog) -> Finding:
    task_list, progress = backlog.task_list, backlog.progress()
    left = [task for task in task_list.tasks if not progress.is_done(task)]
    if stuck := next((task for task in left if task.obstacle), None):
        return failed(f"{backlog.name}, task {stuck.id}: {stuck.obstacle}.", "Move the command into a script.")
    proofs = sum(bool(task.verify) for task in left)
    detail = (
        f"{backlog.name} ({task_list.format}) has {counted(len(task_list.tasks), 'task')}, {len(left)} of them open: "
        f"{proofs} with a proof, and {len(left) - proofs} that will need a reviewer."
    )
    if not any(is_list(path, backlog.name) for path in context.tracked):
        detail += " git does not track it, so it stays as it is and the record keeps what is done."
    finished = [task for task in task_list.tasks if task.key in progress.done]
    shown = [(task.id, commands(task_view(backlog, task, "todo"))) for task in (*finished, *left)]
    detail += "".join(f"\n{name}: " + "\n".join(lines) for name, lines in shown if lines)
    cap, rounds = context.config.caps.rounds, context.state.history.rounds
    if cap and cap - rounds < len(left):
        fix = f"Set caps.rounds to {rounds + ATTEMPTS * len(left)}, which gives each task its {ATTEMPTS} attempts."
        return warned(f"{detail}\nThe round cap of {cap} ends the run before the list does.", fix)
    config = context.config
    if proofs and not (config.setup or config.checks or config.carry or config.detect):
        guesses = suggest.commands(context.git.root, context.config.directory, context.tracked)
        if setup := suggest.setup_of(guesses):
            problem = "The Verify commands run in a clean clone, where nothing is installed."
            return warned(f"{detail}\n{problem}", f'If they need it, add "setup": {json.dumps(setup)} to relay.json.')
    if unread := [task.id for task in left if not (task.verify or task.untrusted_verify) and _VERIFY.search(task.text)]:
        fix = "To make one a proof, write Verify: `command`, in backticks and with nothing after it on the line."
        return warned(f"{detail}\nNo command could be read from the Verify line of {some(unread)}.", fix)
    return passed(detail)


CHECKS = [Check("tasks", "The task list can be read, and the round cap fits it.", _tasks, ("config", "commit"))]
