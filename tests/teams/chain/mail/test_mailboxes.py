"""Sending, reading and acknowledging."""

import json
import shutil
import subprocess
import sys
from itertools import count

import pytest

from relay.supervisor.errors import RelayError
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.roles.client import RoleClient
from tests.teams.chain.support import KILLED, Chain, die_at_write, in_child

PROBLEM = ("send", "--as", "owner", "--to", "interpreter", "--type", "problem")
SENDER = """
import sys
from pathlib import Path
from relay.teams.chain.roles.client import RoleClient
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.mailboxes import Mailboxes
sys.stdin.read()
for number in range(125):
    client = RoleClient(Mailboxes(ChainPaths(Path(sys.argv[1]))), "owner")
    client.send("interpreter", "feedback", f"{sys.argv[2]} {number}")
"""


def test_a_message_goes_to_the_ledger_and_the_inbox_and_then_to_done(project):
    project.write({"src/a.txt": ""})

    def relay(*args, **options):
        return project.relay("chain", *args, cwd=project.root / "src", **options).stdout

    relay("init")
    assert relay(*PROBLEM, "--body", "--starts with dashes", "--refs", "B1, E2") == "#0 owner > interpreter [problem]\n"
    chain = Chain(project.root / ".relay")
    (line,) = chain.messages()
    assert list(line)[:8] == ["seq", "ts", "from", "to", "type", "body", "refs", "in_reply_to"]
    assert (line["body"], line["refs"], line["in_reply_to"]) == ("--starts with dashes", ["B1", "E2"], None)
    assert json.loads(project.read(".relay/mailbox/interpreter/inbox/0000-owner-problem.json")) == line
    assert chain("inbox", "--as", "interpreter") == "#0 from owner [problem] {B1,E2}: --starts with dashes\n"
    assert json.loads(relay("--root", chain.root, "next", "--as", "Interpreter")) == line
    assert chain("ack", "--as", "interpreter", "--seq", 0) == "acked #0 (interpreter)\n"
    assert (chain.box("inbox"), chain.box("done")) == ([], ["0000-owner-problem.json"])
    assert json.loads(chain("next", "--as", "interpreter")) == {"empty": True}
    refused = project.relay("chain", "ack", "--as", "interpreter", "--seq", 0, code=1)
    assert refused.stderr.startswith("rejected: no pending message #0")


@pytest.mark.parametrize(
    ("edge", "kind", "body", "more", "refusal"),
    [
        ("owner>builder", "problem", "x", (), "topology violation"),
        ("builder>sentinel", "evidence", "x", (), "topology violation"),
        ("owner>interpreter", "verdict", "x", (), "vocabulary violation"),
        ("owner>interpreter", "problem", " \n", (), "the body is empty"),
        ("owner>interpreter", "problem", "x", ("--reply", 999), "a reply to nothing"),
        ("owner>interpreter", "problem", "x", ("--reply", "-1"), "--reply needs"),
        ("owner>interpreter", "problem", "x", ("--body-file", "f"), "the body is given twice"),
        ("owner>interpreter", "problem", "x", ("--status", "pass"), "vocabulary violation"),
        ("owner>interpreter", "problem", "x", ("--run", "true"), "vocabulary violation"),
        ("builder>examiner", "evidence", "x", ("--run", "true", "--attach", "../x"), "the attachment"),
        pytest.param("owner>interpreter", "problem", "x" * 300_000, (), "the body is larger", id="large"),
    ],
)
def test_a_refusal_writes_nothing(chain, edge, kind, body, more, refusal):
    before = chain.snapshot()
    assert chain.send(edge, kind, body, *more, code=1).startswith(f"rejected: {refusal}")
    assert chain.snapshot() == before


def test_a_body_arrives_whole_from_a_file_or_standard_input_and_without_secrets(chain, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame-123")
    (file := tmp_path / "body.txt").write_bytes("Caf\u00e9 $(x)\r\n\x1b[2J\u2028open-sesame-123\r\n".encode("utf-16"))
    chain(*PROBLEM, "--body-file", file)
    chain(*PROBLEM, "-", stdin=file.read_bytes())
    chain(*PROBLEM, stdin=file.read_bytes())
    assert [one["body"] for one in chain.messages()] == ["Caf\u00e9 $(x)\n\x1b[2J\u2028[hidden]"] * 3
    assert "\x1b" not in chain("show") + chain("inbox", "--as", "interpreter")
    assert "does not exist" in chain(*PROBLEM, "--body-file", tmp_path / "none", code=1)


def test_a_launched_role_is_fixed_and_sees_only_its_own_edges(chain, tmp_path):
    chain.send("owner>interpreter", "problem", "Private")
    chain.specify()
    for attempt in ((*PROBLEM, "--body", "x"), ("next", "--as", "analyst"), ("ack", "--as", "analyst", "--seq", 1)):
        assert chain(*attempt, role="builder", code=1).startswith("rejected: role violation")
    for attempt in (("trace", 3), ("audit",), ("status",), ("replay",), ("run",), ("show", "--root", tmp_path)):
        assert chain(*attempt, role="builder", code=1).startswith("rejected: role violation")
    assert [json.loads(line)["seq"] for line in chain("show", "--json", role="builder").splitlines()] == [3]
    assert "reply to nothing" in chain.send("builder>examiner", "evidence", "x", "--reply", 0, role="builder", code=1)
    assert "Private" in chain("show", role="sentinel")


def test_an_edited_topology_decides(chain):
    path = chain.root / "topology.json"
    topology = json.loads(path.read_text())
    topology["allowed"] |= {"QA > Builder": ["Note"], "owner>interpreter": []}
    path.write_bytes(json.dumps(topology, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    chain("init")
    assert chain.send("qa>builder", "note", "Look") == "#0 qa > builder [note]\n"
    assert "vocabulary violation" in chain(*PROBLEM, "--body", "x", code=1)
    path.write_text(json.dumps({**topology, "mailboxRoles": ["../out"]}))
    with pytest.raises(RelayError, match=r'topology\.json: "mailboxRoles" holds'):
        chain("init")


def test_eight_processes_send_a_thousand_messages_without_a_gap(chain):
    argv = [sys.executable, "-c", SENDER, chain.root]
    senders = [subprocess.Popen([*argv, str(name)], stdin=subprocess.PIPE) for name in range(8)]
    for sender in senders:
        sender.stdin.close()
    assert [sender.wait() for sender in senders] == [0] * 8
    messages = chain.messages()
    assert [one["seq"] for one in messages] == list(range(1000))
    assert len({one["body"] for one in messages}) == len(chain.box("inbox")) == 1000
    assert chain("verify").startswith("OK: 1000 messages")
    ledger = Mailboxes(ChainPaths(chain.root)).ledger
    assert [ledger.get(seq).body for seq in range(1000)] == [one["body"] for one in messages]
    assert ledger.get(1000) is None


@pytest.mark.parametrize("start", ["chain", "original"])
def test_a_kill_at_any_write_loses_and_doubles_nothing(start, request, tmp_path):
    source = request.getfixturevalue(start)
    known = len(source.messages())
    for fatal in count():
        chain, moments = Chain(shutil.copytree(source.root, tmp_path / str(fatal))), count()

        def work(chain=chain, fatal=fatal, moments=moments):
            die_at_write(lambda *_: next(moments) == fatal)
            client = RoleClient(Mailboxes(ChainPaths(chain.root)), "examiner")
            client.send("builder", "expectation", "First")
            client.mailboxes.ack("builder", known)

        code = in_child(work)
        assert code in (0, KILLED) and "OK" in chain("verify")
        chain.send("examiner>builder", "expectation", "Second")
        bodies = [one["body"] for one in chain.messages()[known:]]
        assert bodies in (["Second"], ["First", "Second"])
        waiting = chain("inbox", "--as", "builder").splitlines()
        assert len(waiting) + len(chain.box("done", "builder")) == len(bodies)
        assert chain("verify").startswith(f"OK: {known + len(bodies)} message")
        if code == 0:
            break
    assert fatal > 12


def test_mailboxes_are_rebuilt_from_the_ledger(chain):
    chain.specify()
    chain("ack", "--as", "builder", "--seq", 2)
    before = chain.snapshot()
    shutil.rmtree(chain.root / "mailbox")
    assert chain("rebuild") == "restored 3 mailbox files\n" and chain.snapshot() == before
    shutil.rmtree(chain.root / "mailbox")
    assert chain("inbox", "--as", "analyst").startswith("#0") and chain.snapshot() == before


def test_a_mailbox_file_that_the_ledger_does_not_back_is_not_believed(chain):
    chain(*PROBLEM, "--body", "True")
    inbox = chain.root / "mailbox/interpreter/inbox"
    forged = (inbox / "0000-owner-problem.json").read_text().replace("True", "Forged")
    for name in ("0000-owner-problem.json", "0001-owner-problem.json", "notes.json"):
        (inbox / name).write_text(forged)
    assert chain("inbox", "--as", "interpreter") == "#0 from owner [problem]: True\n"


def test_the_originals_folder_opens_and_carries_on_past_a_stale_lock(original):
    (original.root / ".seq.lock").mkdir()
    assert json.loads(original("next", "--as", "examiner"))["seq"] == 3
    assert original.send("examiner>builder", "expectation", "E1: Hi", "--reply", 3).startswith("#4 ")
    assert original.box("done") == ["0002-interpreter-behaviour-to-implement.json"]
    assert len(original.box("inbox")) == 3
