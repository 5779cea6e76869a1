"""The backlog."""

import json
import re

from relay.doctor.base import Check, Context, Finding, passed, skipped, warned
from relay.supervisor.init import repository
from relay.supervisor.ratchet.backlog import ATTEMPTS
from relay.supervisor.text import counted, some

_VERIFY = re.compile(r"\bverify[*_]{0,2}:", re.I)


def _tasks(context: Context) -> Finding:
    if not (context.config.tasks and (backlog := context.state.tasks)):
        return skipped("There is no task list.")
    task_list, progress = backlog.task_list, backlog.progress()
    left = [task for task in task_list.tasks if not progress.is_done(task)]
    proofs = sum(bool(task.verify) for task in left)
    detail = (
        f"{backlog.name} ({task_list.format}) has {counted(len(task_list.tasks), 'task')}, {len(left)} of them open: "
        f"{proofs} with a proof, and {len(left) - proofs} that will need a reviewer."
    )
    if backlog.name not in context.tracked:
        detail += " git does not track it, so it stays as it is and the record keeps what is done."
    cap, rounds = context.config.caps.rounds, context.state.history.rounds
    if cap and cap - rounds < len(left):
        fix = f"Set caps.rounds to {rounds + ATTEMPTS * len(left)}, which gives each task its {ATTEMPTS} attempts."
        return warned(f"{detail} The round cap of {cap} ends the run before the list does.", fix)
    if proofs and not (context.config.setup or context.config.checks or context.config.carry):
        guesses = repository.commands(context.git.root, context.config.directory, context.tracked)
        if setup := " && ".join(guess.setup for guess in guesses if guess.setup):
            problem = "The Verify commands run in a clean clone, where nothing is installed."
            return warned(f"{detail} {problem}", f'If they need it, add "setup": {json.dumps(setup)} to relay.json.')
    if unread := [task.id for task in left if not task.verify and _VERIFY.search(task.text)]:
        fix = "To make one a proof, write Verify: `command`, in backticks and with nothing after it on the line."
        return warned(f"{detail} No command could be read from the Verify line of {some(unread)}.", fix)
    return passed(detail)


CHECKS = [Check("tasks", "The task list can be read, and the round cap fits it.", _tasks, ("config", "commit"))]
