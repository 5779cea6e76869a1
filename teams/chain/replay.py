"""The ledger as one HTML page that needs nothing else."""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files

from markupsafe import Markup

from relay.supervisor.report.pages import templates
from relay.supervisor.text import one_line
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.verify import verify
from relay.teams.chain.protocol import audit_rules, display
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.sentinel import all_findings


def render(mailboxes: Mailboxes) -> str:
    state = ChainState(mailboxes.ledger)
    findings = defaultdict[int, dict[str, audit_rules.AuditFinding]](dict)
    for one in all_findings(mailboxes.paths, state):
        findings[one.seq][one.rule] = one
    speakers = [role for message in state.messages for role in (message.sender, message.to)]
    lanes = {role: index for index, role in enumerate(dict.fromkeys([*mailboxes.topology.chain, *speakers]))}
    script = (files("relay.teams.chain") / "templates" / "replay.js").read_text(encoding="utf-8")
    return (
        templates("relay.teams.chain")
        .get_template("replay.html")
        .render(
            title=one_line(state.problem.body, 140) if state.problem else "A chain",
            state=state,
            lanes=lanes,
            findings=findings,
            facts=display.facts,
            one_line=one_line,
            verification=verify(mailboxes.paths, mailboxes.topology),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
