"""No work starts on a roadmap that the Owner has not approved."""

import pytest

from relay.teams.chain.dispatcher import next_mail
from relay.teams.chain.mail.ledger import ChainLedger
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol import wording
from relay.teams.chain.protocol.message import NEED, Message
from relay.teams.chain.protocol.state import ChainState

YES = ["approve", "Approved.", "yes", "OK, go ahead", "Looks good, no changes", "I approve", "go"]
NO = ["No", "reject", "Not approved", "Yes, but start with 2", "ok?", "Go back to the first plan", "I don't approve"]


@pytest.mark.parametrize("answer", YES + NO)
def test_only_a_plain_yes_approves(answer):
    assert wording.says_approve(Message("owner", "interpreter", "roadmap-verdict", answer)) == (answer in YES)


def test_a_need_waits_for_the_approval_of_the_latest_roadmap(chain):
    def need(code):
        return chain.send("interpreter>analyst", NEED, "Visitors feel welcome", "--refs", "B1", code=code)

    chain.send("owner>interpreter", "problem", "Greet people")
    chain.send("interpreter>owner", "roadmap", "1. Wave.")
    assert "has not answered" in need(1)
    chain.send("owner>interpreter", "roadmap-verdict", "Use words.")
    chain.send("interpreter>owner", "question", "In English?")
    chain.send("owner>interpreter", "clarification", "yes")
    assert "did not approve" in need(1)
    chain.send("interpreter>owner", "roadmap", "1. Say hello.")
    chain.send("owner>interpreter", "roadmap-verdict", "approve")
    need(0)
    assert chain("audit").startswith("0 findings")


def test_work_with_no_roadmap_is_one_finding_and_waits_once_there_is_one(chain):
    chain.send("owner>interpreter", "problem", "Greet people")
    for name in ("B1", "B2"):
        chain.send("interpreter>analyst", NEED, "Visitors feel welcome", "--refs", name)
    assert chain("audit").count("missing-roadmap") == 1
    chain.send("interpreter>owner", "roadmap", "1. Wave.")
    chain.send("interpreter>owner", "question", "In English?")
    chain.send("owner>interpreter", "clarification", "yes")
    state = ChainState(ChainLedger(ChainPaths(chain.root)))
    assert next_mail(state, [state.messages[1:3]]) == []


def test_a_ledger_whose_work_began_before_the_answer_opens_with_a_finding(original):
    assert "unapproved-roadmap" in original("audit") and "OK: 4" in original("verify")
