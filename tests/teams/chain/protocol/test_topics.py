"""Ids are known by their place in the conversation, also in ledgers that the original tool wrote."""

import json
from dataclasses import replace

import pytest

from relay.teams.chain.evidence import lineage
from relay.teams.chain.protocol import audit_rules, roadmap, wording
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import ChainState
from tests.teams.chain.support import Chain

EDGES = {
    "problem": "owner>interpreter",
    "decision": "owner>interpreter",
    "feedback": "owner>interpreter",
    "roadmap": "interpreter>owner",
    "increment": "interpreter>owner",
    "behaviour-to-implement": "interpreter>analyst",
    "behaviour": "analyst>examiner",
    "expectation": "examiner>builder",
    "evidence": "builder>examiner",
    "verdict": "examiner>builder",
    "behaviour-status": "examiner>analyst",
}
NEED = "behaviour-to-implement"
# No replies, every need at once, and evidence and verdicts that name only an expectation, in a shorter spelling.
AS_THE_ORIGINAL_WRITES = [
    ("problem", ""),
    (NEED, "1.1"),
    (NEED, "1.2"),
    (NEED, "1.3"),
    ("behaviour", "1.1"),
    ("expectation", "1.1,E1"),
    ("expectation", "1.1,E2"),
    ("evidence", "E1"),
    ("evidence", "E2"),
    ("verdict", "E1", "satisfied: a bill with no date is rejected."),
    ("verdict", "E2", "unsatisfied: the sum is wrong."),
    ("evidence", "E2"),
    ("verdict", "E2", "satisfied: it adds up."),
    ("behaviour-status", "1.1", "satisfied after 2 round(s)"),
    ("behaviour", "1.2"),
    ("expectation", "1.2,EX-1"),
    ("evidence", "E1"),
]


def message(kind, refs="", body="So it is."):
    return Message(*EDGES.get(kind, kind).split(">"), kind, body, tuple(filter(None, refs.split(","))))


def conversation(*lines):
    return ChainState(replace(message(*line), seq=seq) for seq, line in enumerate(lines))


def shape(state):
    return [(one.id, list(one.expectations)) for one in state.behaviours]


@pytest.mark.parametrize(
    ("need", "expectation", "body", "expected"),
    [
        ("2.1", "2.1,EX-1", "It holds.", ("2.1", ["EX-1"])),
        ("login", "LOGIN,empty-name,EI", "empty-name: Refused.\nEI: All of it.", ("login", ["empty-name", "EI"])),
        ("1", "1,2,3", "It holds.", ("1", ["2", "3"])),
        ("b1,TICKET-7", "B1,TICKET-7,EX-1", "It holds.", ("B1", ["EX-1"])),
        ("B1", "B1,E1,greeting", "It holds.", ("B1", ["E1"])),
        ("2.1", "2.1", "EX-1: One.\nEX-2: Two.", ("2.1", ["EX-1", "EX-2"])),
    ],
)
def test_ids_are_whatever_the_roles_chose(need, expectation, body, expected):
    assert shape(conversation((NEED, need), ("behaviour", need), ("expectation", expectation, body))) == [expected]


def test_a_need_with_no_id_takes_the_analysts():
    assert shape(conversation((NEED, ""), ("behaviour", "sum"), ("expectation", "a"))) == [("sum", ["a"])]


def test_evidence_that_names_only_an_expectation_goes_where_it_is_awaited():
    opened = [(NEED, "a"), (NEED, "b"), ("expectation", "a,E1,E2"), ("expectation", "b,E1"), (NEED, "c")]
    state = conversation(*opened, ("evidence", "E1"), ("evidence", "E2"), ("evidence", "E1"))
    assert [state.behaviour_of(one).id for one in state.messages[5:]] == ["b", "a", "a"]


def test_satisfied_needs_evidence_under_any_ids(chain):
    chain.specify("2.1", "EX-1: It greets.\nEX-2: Integration: a visitor is greeted.")
    chain.send("interpreter>analyst", NEED, "More.", "--refs", "2.2")
    chain.prove("EX-1")
    assert "2.1 cannot be reported as satisfied: EX-2 has no executed evidence" in chain.report("2.1", code=1)
    chain.prove("2.1,ex-2")
    assert "no expectations" in chain.report("2.2", code=1) and "no expectations" in chain.report("2.9", code=1)
    chain.report("2.1")


def test_a_ledger_of_the_original_is_read_rightly_and_left_as_it_is(tmp_path):
    chain = Chain(tmp_path / ".relay")
    chain.root.mkdir()
    lines = [json.dumps(one.as_json()) for one in conversation(*AS_THE_ORIGINAL_WRITES).messages]
    (chain.root / "ledger.jsonl").write_text("\n".join(lines) + "\n")

    def seqs(*args):
        return [json.loads(line)["seq"] for line in chain(*args, "--json").splitlines()]

    behaviours = json.loads(chain("status", "--json"))["behaviours"]
    assert [(one["id"], one["state"]) for one in behaviours] == [("1.1", "satisfied"), ("1.2", "open"), ("1.3", "open")]
    assert "E1, E2 accepted as narrated" in chain("status") and "$0.00" not in chain("status")
    assert seqs("show", "--ref", "1.2,EX-1") == [15, 16]
    assert seqs("trace", 16) == seqs("trace", "1.2") == [0, 2, 14, 15, 16]
    assert "narrated-evidence" in chain("audit") and "mismatched-id" not in chain("audit")
    assert chain("inbox", "--as", "examiner").startswith("#16 ")
    assert "EX-1 narrated" in chain("replay", "-o", tmp_path / "replay.html") + (tmp_path / "replay.html").read_text()
    assert [path.name for path in chain.root.rglob("*")] == ["ledger.jsonl"]


@pytest.mark.parametrize(
    ("body", "stops"), [("stop", True), (" Stop. ", True), ("Stop listing paid invoices", False), ("Don't stop", False)]
)
def test_only_the_bare_word_stops(body, stops):
    assert wording.says_stop(message("decision", "", body)) == stops


@pytest.mark.parametrize(
    "plan",
    ["1. Greet. 2. Part. 3. Thank.", "Plan:\n**1. Greet.**\n   1. A detail\n2) Part.\n3. Thank.\n\n1. I assume so."],
)
def test_increments_move_the_work_through_the_roadmap(plan):
    lines = [("roadmap", "", plan), ("increment",), ("feedback", "", "Louder."), ("increment",), ("increment", "3")]
    steps = roadmap.progress(conversation(*lines).messages)
    assert [(one.text, one.is_done) for one in steps] == [("Greet.", True), ("Part.", False), ("Thank.", True)]


def test_one_leak_is_one_finding_however_far_it_travels():
    said = "Run greet_user.py to see it."
    state = conversation(
        (NEED, "B1", "Keep it in Redis."),
        ("behaviour", "B1", "It is kept in Redis."),
        ("evidence", "B1", said),
        ("evidence", "B1", said),
        ("behaviour-status", "B1", said),
        ("analyst>interpreter", "B1", said),
    )
    leaks = [(one.seq, one.rule) for one in audit_rules.examine(state, state.messages) if one.rule.endswith("ward")]
    assert leaks == [(0, "solution-term-downward"), (2, "file-name-upward")]


def test_a_report_on_a_whole_iteration_is_no_wrong_id_and_its_increment_rests_on_every_behaviour():
    steps = [(NEED, "*"), ("behaviour", "*"), ("expectation", "*,E1,EI"), ("evidence", "E1"), ("evidence", "EI")]
    steps.append(("behaviour-status", "*"))
    work = [(kind, refs.replace("*", name)) for name in ("1.1", "1.2") for kind, refs in steps]
    state = conversation(("problem", ""), ("feedback", "1"), *work)
    summary = Message("analyst", "interpreter", "behaviour-status", "Both are satisfied.", ("1",), seq=14)
    state.extend([summary, increment := replace(message("increment", "1"), seq=15)])
    assert not list(audit_rules.examine(state, [summary]))
    assert [one.seq for one in lineage.trace(state, [increment])] == list(range(16))
