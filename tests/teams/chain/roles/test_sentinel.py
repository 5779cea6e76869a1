import pytest

from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.sentinel import Sentinel
from tests.support import read_lines


def rules(chain):
    chain("audit")
    return [(one["seq"], one["rule"]) for one in read_lines(chain.root / "audit/findings.jsonl")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("I changed src/greeter.py.", ["file-name-upward"]),
        ("Now greet_user does it.", ["identifier-upward"]),
        ("It calls render() in the GreetingService.", ["identifier-upward"]),
        ("Like so:\ndef greet(name):\n    pass", ["code-upward"]),
        ("A visitor (e.g. Ada, on an iPhone) sees 1.5 and/or more at example.com. Import works.", []),
        ("The report.json and the user_id that were asked for are there.", []),
    ],
)
def test_implementation_detail_may_not_travel_upward(chain, body, expected):
    chain.send("owner>interpreter", "problem", "Write report.json with each user_id. I use main.py and Redis.")
    chain.send("analyst>interpreter", "question", body)
    assert rules(chain) == [(1, rule) for rule in expected]


def test_a_solution_term_may_travel_down_only_once_the_owner_has_fixed_it(chain):
    need = ("interpreter>analyst", "behaviour-to-implement", "Keep the visits in PostgreSQL, and react quickly.")
    chain.send(*need)
    chain.send("owner>interpreter", "clarification", "It must be postgresql.")
    chain.send(*need)
    assert rules(chain) == [(0, "solution-term-downward")]
    assert '"PostgreSQL"' in chain("audit")


def test_ids_evidence_and_the_integration_expectation(chain):
    chain.specify(expectations="E1: It greets.")
    chain.send("builder>examiner", "evidence", "Trust me | <b>", "--refs", "B1,E1")
    chain.send("examiner>builder", "verdict", "No.", "--refs", "B1,E7")
    chain.send("examiner>builder", "verdict", "No.", "--refs", "B9")
    chain.specify("B2")
    chain.send("examiner>builder", "verdict", "No.", "--refs", "B2", "--reply", 3)
    expected = [(2, "missing-integration-expectation"), (3, "narrated-evidence")]
    assert rules(chain) == [*expected, (4, "mismatched-id"), (5, "mismatched-id"), (9, "mismatched-id")]
    finding = read_lines(chain.root / "audit/findings.jsonl")[0]
    assert list(finding) == ["seq", "edge", "rule", "severity", "quote", "finding", "suggestion"]
    assert r"Trust me \| &lt;b>" in (chain.root / "audit/report.md").read_text()


def test_a_warning_is_sent_once_and_never_about_the_answer_to_one(chain):
    chain.send("analyst>interpreter", "question", "Is main.py right?")
    assert len(rules(chain)) == 1 and not chain.messages("warning")
    chain("audit", "--warn")
    chain.send("analyst>interpreter", "question", "Sorry. Is main.py right?", "--reply", 1)
    chain("audit", "--warn")
    assert [(one["to"], one["in_reply_to"]) for one in chain.messages("warning")] == [("analyst", 0)]
    assert rules(chain) == [(0, "file-name-upward"), (2, "file-name-upward")]


def test_looking_at_the_findings_does_not_use_up_their_warnings(chain):
    chain.specify(expectations="E1: It greets.")
    assert "missing-integration-expectation" in chain("audit")
    mailboxes = Mailboxes(ChainPaths(chain.root))
    Sentinel(mailboxes, ChainState(mailboxes.ledger)).first_pass(warn=True)
    assert [one["to"] for one in chain.messages("warning")] == ["examiner"]


def test_reading_writes_nothing_and_nor_does_an_audit_with_nothing_to_add(chain):
    def stamps():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in chain.root.rglob("*")}

    chain.specify()
    chain.send("builder>examiner", "evidence", "Trust me.", "--refs", "B1,E1")
    assert rules(chain) == [(3, "narrated-evidence")]
    before = stamps()
    for command in (["audit"], ["status"], ["show"], ["trace", "B1"], ["verify"], ["inbox", "--as", "examiner"]):
        chain(*command)
    assert stamps() == before
