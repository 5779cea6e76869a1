"""Where a chain stands, as data and as text."""

from contextlib import suppress
from typing import Any

from relay.supervisor import text
from relay.supervisor.budget.account import Account
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.store.git import Git
from relay.supervisor.store.lock import is_held
from relay.teams.chain.evidence.claims import Recheck, describe_regression
from relay.teams.chain.mail.mailboxes import Post
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.state import Story
from relay.teams.chain.roles.owner import how_to_answer
from relay.teams.chain.roles.sentinel import read_findings
from relay.teams.chain.run import team_of, workflow_of
from relay.teams.driver import load_team_config


def gather(post: Post, story: Story) -> dict[str, Any]:
    project = post.folder.project
    with suppress(RelayError):
        project = Git.discover(project).root
    team = team_of(post.folder, project)
    account = Account(workflow_of(team, story).paths, load_team_config(project, Overrides()))
    inboxes = {role: len(post.pending(role)) for role in post.topology.mailbox_roles}
    is_running = is_held(team.workflow().shared.lock)
    if not story.messages:
        state = "not_started"
    elif story.question:
        state = "waiting"
    elif is_running:
        state = "running"
    else:
        state = "finished" if story.is_stopped or (story.is_over and not any(inboxes.values())) else "paused"
    return {
        "state": state,
        "dispatcher": is_running,
        "problem": story.problem.body if story.problem else None,
        "question": story.question.as_json() if story.question else None,
        "messages": len(story.messages),
        "inboxes": inboxes,
        "behaviours": [
            {"id": one.id, "state": one.state, "expectations": {e.id: e.state for e in one.expectations.values()}}
            for one in story.behaviours
        ],
        "regressions": Recheck.read(post.folder).stamp["recheck"]["regressions"],
        "findings": sum(one.severity != "ok" for one in read_findings(post.folder)),
        "sessions": account.totals.sessions,
        "spend": {"tokens": account.spend.tokens, "usd": account.spend.usd},
    }


def describe(post: Post, story: Story) -> list[str]:
    data = gather(post, story)
    state = {"waiting": "waiting for the Owner", "not_started": "not started"}.get(data["state"], data["state"])
    if data["state"] in ("waiting", "paused") and not data["dispatcher"]:
        state += "; no dispatcher is running (`relay chain run` starts one)"
    spend = f"{text.tokens(data['spend']['tokens'])} tokens, dollars: {text.dollars(data['spend']['usd'])}"
    rows = [
        ("State", state),
        ("Problem", data["problem"] or "none yet"),
        ("Ledger", f"{text.counted(data['messages'], 'message')}, {text.counted(data['findings'], 'finding')}"),
        ("Inboxes", ", ".join(f"{role} {count}" for role, count in data["inboxes"].items())),
        ("Spent", f"{text.counted(data['sessions'], 'session')}, {spend}" if data["sessions"] else "nothing"),
    ]
    for one in data["behaviours"]:
        proofs = ", ".join(f"{name} {proof}" for name, proof in one["expectations"].items())
        rows.append((one["id"] or "Behaviour", one["state"] + (f": {proofs}" if proofs else "")))
    rows += [("Regression", describe_regression(result)) for result in data["regressions"]]
    lines = [f"{name:<11}{text.one_line(value)}" for name, value in rows]
    if story.question:
        lines += ["", *map(display.full, story.awaiting_the_owner()), "", how_to_answer(post, story.question)]
    return lines
