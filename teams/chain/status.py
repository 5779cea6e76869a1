"""Where a chain stands, as data and as text."""

from contextlib import suppress
from typing import Any

from relay.supervisor import text
from relay.supervisor.budget.account import Account
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.store.git import Git
from relay.supervisor.store.lock import is_held
from relay.teams.chain.evidence.claims import Recheck
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.display import describe_regression
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.owner import how_to_answer
from relay.teams.chain.roles.sentinel import read_findings
from relay.teams.chain.run import team_of, workflow_of
from relay.teams.driver import load_team_config


def gather(mailboxes: Mailboxes, state: ChainState) -> dict[str, Any]:
    project = mailboxes.paths.project
    with suppress(RelayError):
        project = Git.discover(project).root
    team = team_of(mailboxes.paths, project)
    account = Account(workflow_of(team, state).paths, load_team_config(project, Overrides()))
    inboxes = {role: len(mailboxes.pending(role)) for role in mailboxes.topology.mailbox_roles}
    is_running = is_held(team.workflow().shared.lock)
    if not state.messages:
        condition = "not_started"
    elif state.question:
        condition = "waiting"
    elif is_running:
        condition = "running"
    else:
        condition = "finished" if state.is_stopped or (state.is_over and not any(inboxes.values())) else "paused"
    return {
        "state": condition,
        "dispatcher": is_running,
        "problem": state.problem.body if state.problem else None,
        "question": state.question.as_json() if state.question else None,
        "messages": len(state.messages),
        "inboxes": inboxes,
        "behaviours": [
            {"id": one.id, "state": one.state, "expectations": {e.id: e.state for e in one.expectations.values()}}
            for one in state.behaviours
        ],
        "regressions": Recheck.read(mailboxes.paths).stamp["recheck"]["regressions"],
        "findings": sum(one.severity != "ok" for one in read_findings(mailboxes.paths)),
        "sessions": account.totals.sessions,
        "spend": {"tokens": account.spend.tokens, "usd": account.spend.usd},
    }


def describe(mailboxes: Mailboxes, state: ChainState) -> list[str]:
    data = gather(mailboxes, state)
    condition = {"waiting": "waiting for the Owner", "not_started": "not started"}.get(data["state"], data["state"])
    if data["state"] in ("waiting", "paused") and not data["dispatcher"]:
        condition += "; no dispatcher is running (`relay chain run` starts one)"
    spend = f"{text.tokens(data['spend']['tokens'])} tokens, dollars: {text.dollars(data['spend']['usd'])}"
    rows = [
        ("State", condition),
        ("Problem", data["problem"] or "none yet"),
        ("Ledger", f"{text.counted(data['messages'], 'message')}, {text.counted(data['findings'], 'finding')}"),
        ("Inboxes", ", ".join(f"{role} {count}" for role, count in data["inboxes"].items())),
        ("Spent", f"{text.counted(data['sessions'], 'session')}, {spend}" if data["sessions"] else "nothing"),
    ]
    for one in data["behaviours"]:
        evidence = ", ".join(f"{name} {result}" for name, result in one["expectations"].items())
        rows.append((one["id"] or "Behaviour", one["state"] + (f": {evidence}" if evidence else "")))
    rows += [("Regression", describe_regression(result)) for result in data["regressions"]]
    lines = [f"{name:<11}{text.one_line(value)}" for name, value in rows]
    if state.question:
        lines += ["", *map(display.full, state.awaiting_the_owner()), "", how_to_answer(mailboxes, state.question)]
    return lines
