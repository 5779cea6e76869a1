"""One run of a team as an onlooker sees it: who is at work, and the spend against the caps. Nothing here writes."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from relay.supervisor import text
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.budget.spend import Spend
from relay.supervisor.config.load import Overrides, parse_config
from relay.supervisor.config.models import VERSION, Caps, SandboxConfig
from relay.supervisor.errors import RelayError
from relay.supervisor.report import wording
from relay.supervisor.session.recovery import open_tickets
from relay.supervisor.session.spec import Ticket
from relay.supervisor.workflow.state import SupervisorStatus, Workflow
from relay.teams.settings import cap_flags, load_team_config


@dataclass(frozen=True)
class TeamSummary:
    workflow: Workflow
    status: SupervisorStatus
    sessions: int
    spend: Spend
    """With what the sessions that have no line yet were last seen to have spent."""
    caps: Caps
    cap_sources: dict[str, str]
    working: Sequence[Ticket]
    sandbox: SandboxConfig

    @classmethod
    def read(cls, workflow: Workflow) -> "TeamSummary":
        paths, status = workflow.paths, workflow.status()
        if status.run != workflow.run:
            status = SupervisorStatus(state="stopped" if workflow.has_run else "not_started")
        try:
            config, flags = load_team_config(paths.root, Overrides()), cap_flags(paths, CapFlags())
        except RelayError as error:
            config = parse_config({"version": VERSION, "caps": {"tokens": None}}, "The defaults")
            flags = CapFlags.read(paths)
            warning = ("", f"the caps in relay.json are not shown: {error}")
            status = status.model_copy(update={"warnings": [*status.warnings, warning]})
        config = flags.apply(config)
        # The tickets are read first, because one is removed only after its line is written.
        tickets, account = open_tickets(paths), Account(paths, config)
        tickets = [one for one in tickets if one.session not in account.totals.numbers]
        spend = account.spend
        for one in tickets:
            usd = spend.usd if one.cost_usd is None else (spend.usd or 0) + one.cost_usd
            seconds = one.run_seconds + (time.time() - one.started if status.is_live else one.seconds)
            hours = max(spend.hours, seconds / 3600)
            spend = replace(spend, tokens=spend.tokens + one.tokens.total, usd=usd, hours=hours)
        sessions = account.totals.sessions + len(tickets)
        working = tickets if status.is_live else []
        caps, sandbox = status.caps_in_force(config.caps), status.sandbox_in_force(config.sandbox)
        return cls(workflow, status, sessions, spend, caps, flags.sources(caps), working, sandbox)

    @property
    def activity(self) -> str:
        """What the supervisor is doing, or why there is none."""
        status = self.status
        if self.working:
            return "; ".join(map(_at_work, self.working))
        if status.state == "waiting":
            until = f", until {text.local_time(status.waiting_until)}" if status.waiting_until else ""
            return f"Relay is waiting for {status.reason}{until}"
        if status.is_live:
            return "Relay is at work between two sessions"
        return f"nobody ({status.reason})" if status.reason else "nobody"

    def rows(self) -> list[tuple[str, str]]:
        spend, caps = self.spend, self.caps
        usd = text.dollars(spend.usd if self.sessions else 0)
        basis = f" ({spend.usd_basis})" if spend.usd and spend.usd_basis != "reported" else ""
        return [
            ("Working", self.activity),
            ("Sessions", str(self.sessions)),
            ("Tokens", _against(text.tokens(spend.tokens), text.tokens(caps.tokens) if caps.tokens else None)),
            ("Dollars", _against(usd, text.dollars(caps.usd) if caps.usd else None) + basis),
            ("Time", _against(_hours(spend.hours), _hours(caps.hours) if caps.hours else None)),
            ("Caps", caps.describe(self.cap_sources, with_rounds=False)),
            ("Sandbox", wording.sandbox(self.sandbox)),
            *(("Warning", warning) for _, warning in self.status.warnings),
        ]

    def as_json(self) -> dict[str, object]:
        return {
            "sessions": self.sessions,
            "spend": asdict(self.spend),
            "caps": self.caps.model_dump(include={"tokens", "usd", "hours"}),
            "cap_sources": {cap: self.cap_sources[cap] for cap in ("tokens", "usd", "hours")},
            "sandbox": self.sandbox.model_dump(include={"enabled", "network"}),
            "working": [one.role for one in self.working],
        }


def _at_work(ticket: Ticket) -> str:
    elapsed = text.duration(max(0, time.time() - ticket.started))
    return f"the {ticket.role.title()}, in session {ticket.session}, for {elapsed} so far"


def _against(used: str, cap: str | None) -> str:
    return f"{used} of {cap}" if cap else f"{used}, no cap"


def _hours(hours: float) -> str:
    return text.duration(hours * 3600)
