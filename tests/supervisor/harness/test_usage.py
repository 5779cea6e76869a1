"""Usage that cannot be read is unknown, and never zero."""

import json
import re

import pytest

from relay.supervisor.budget.spend import Totals
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.session.charge import draft_line
from relay.supervisor.session.spec import Outcome, Ticket
from tests.supervisor.harness.captured import SESSION_ID, events, put, replay
from tests.support import CODING_CLIS

FIGURE = re.compile(r'("(?:\w*(?:_tokens|Tokens)|input|output|reasoning|read|write|total|cached)": )\d+')
COMMAND = {"settings": {"command": ["agent"]}}


def charged(cli, progress, tmp_path):
    names = {"role": "builder", "harness": cli, "model": None, "session_id": "", "cwd": tmp_path, "scratch": tmp_path}
    ticket = Ticket(session=1, started=0, deadline=1, prompt_bytes=4000, context={}, pid=1, **names)
    return draft_line(Outcome(ticket, HarnessConfig(), progress, 0, None), True, Totals(), 0)


@pytest.mark.parametrize("figure", ['"5000"', "-500", "NaN", "1e14", "true", "0"])
@pytest.mark.parametrize("cli", CODING_CLIS)
def test_a_clis_unreadable_figures_are_charged_as_an_estimate(cli, figure, tmp_path):
    text = FIGURE.sub(rf"\g<1>{figure}", json.dumps(events(cli, "success")))

    # Copilot's figures are in its log, whose lines the capture holds too.
    log = "".join(f"{json.dumps(event)}\n" for event in json.loads(text))
    put(f"scratch/copilot/session-state/{SESSION_ID}/events.jsonl", log)

    line = charged(cli, replay(cli, json.loads(text)), tmp_path)

    assert line.tokens.total == 1000 or (figure == "0" and line.cost_usd)
    assert line.cost_usd != 0


def test_what_could_be_read_counts_beside_the_estimate(tmp_path):
    usage = [{"type": "usage", "input_tokens": 70, "cost_usd": 3}, {"type": "usage", "prompt_tokens": 900}]

    line = charged("command", replay("command", usage, **COMMAND), tmp_path)

    assert (line.tokens.total, line.cost_usd, line.spend_basis) == (1070, 3, "estimated")
    assert "could not be read" in line.warnings[0]


@pytest.mark.parametrize("usd", ["0.5", -1, 1798200000])
def test_absurd_dollars_are_unknown(usd, tmp_path):
    progress = replay("command", [{"type": "usage", "input_tokens": 70, "cost_usd": usd}], **COMMAND)
    assert (progress.tokens.total, progress.cost_usd) == (70, None)


def test_a_program_may_say_that_it_spent_nothing(tmp_path):
    line = charged("command", replay("command", [{"type": "usage", "input_tokens": 0}], **COMMAND), tmp_path)
    assert (line.tokens.total, line.spend_basis) == (0, "reported")
