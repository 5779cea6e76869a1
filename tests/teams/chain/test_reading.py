"""show, trace, a role's prompt and the replay."""

import html
import json
import os
import re
import subprocess

from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles import briefing
from tests.supervisor.report.test_browser import FLAGS, find_chromium

HOSTILE = "</script><script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">"
PROBE = """<iframe src="replay.html" style="width: 360px"></iframe><pre id="found"></pre><script>
onload = () => {
  const page = frames[0].document, get = (id) => page.getElementById(id);
  const shown = () => [...page.querySelectorAll("details:not([hidden])")].map((row) => row.id);
  const found = { title: page.title, images: page.images.length, all: shown() };
  get("back").click();
  found.back = shown();
  found.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  get("filter").value = "analyst b1";
  get("filter").dispatchEvent(new Event("input"));
  found.filtered = shown();
  document.getElementById("found").textContent = JSON.stringify(found);
};
</script>"""


def seqs(chain, *args):
    return [json.loads(line)["seq"] for line in chain(*args, "--json").splitlines()]


def test_show_filters(original):
    assert original("show").startswith("#0 owner > interpreter [problem]\n    I want a greeting\n#1 ")
    assert seqs(original, "show", "--role", "Analyst") == [2, 3]
    assert seqs(original, "show", "--type", "roadmap") == [1]
    assert seqs(original, "show", "--ref", "b1", "--role", "examiner") == [3]


def test_trace_follows_refs_and_order_where_nothing_replies_and_ids_repeat(original):
    original.send("owner>interpreter", "roadmap-verdict", "approve")
    for name in ("B1", "B2"):
        if name == "B2":
            original.send("interpreter>analyst", "behaviour-to-implement", "Part", "--refs", name)
            original.send("analyst>examiner", "behaviour", "Part", "--refs", name)
        for key in ("E1", "E2"):
            original.send("examiner>builder", "expectation", "It holds.", "--refs", key)
    original.send("builder>examiner", "evidence", "Seen.", "--refs", "E1")
    original.send("builder>examiner", "evidence", "Seen.", "--refs", "B1,E2")
    assert seqs(original, "trace", 11) == [0, 1, 4, 7, 8, 9, 11]
    assert seqs(original, "trace", 12) == seqs(original, "trace", 6) == [0, 2, 3, 6, 12]
    assert seqs(original, "trace", 0) == list(range(13))
    assert "neither a seq" in original("trace", 99, code=1)


def test_a_prompt_stays_bounded_keeps_the_problem_and_can_be_replaced(chain):
    def prompt(count):
        chatter = [Message("interpreter", "owner", "question", "Why? " * 400, seq=seq) for seq in range(1, count)]
        mail = Message("owner", "interpreter", "clarification", "Because. " * 2000 + "End.", seq=count)
        state = ChainState([Message("owner", "interpreter", "problem", "The wish", seq=0), *chatter, mail])
        return briefing.for_role(Mailboxes(ChainPaths(chain.root)), state, [mail], [])

    assert len(prompt(5000)) < len(prompt(100)) + 200
    assert "The wish" in prompt(5000) and "Because. End." in prompt(5000)
    (chain.root / "prompts").mkdir()
    (chain.root / "prompts/Interpreter.md").write_text("Speak {{ French }}.")
    assert prompt(2).startswith("Speak {{ French }}.")


def test_the_replay_in_a_browser(chain, tmp_path):
    chain.send("owner>interpreter", "problem", HOSTILE, "--refs", '"><img src=x>')
    chain.specify()
    chain.prove("B1,E1", "echo '<img src=x>'")
    chain("replay", "--output", tmp_path / "replay.html")
    (tmp_path / "probe.html").write_text(PROBE)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    argv = [
        find_chromium(),
        *FLAGS,
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
        f"file://{tmp_path}/probe.html",
    ]
    dom = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    found = json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.DOTALL)[1]))
    assert found["title"].startswith(HOSTILE) and found["images"] == found["overflow"] == 0
    assert (len(found["all"]), len(found["back"]), found["filtered"]) == (5, 4, ["m1", "m2"])


def test_text_that_the_terminal_cannot_encode_is_shown_with_stand_ins(project, chain):
    chain.send("owner>interpreter", "problem", "Tick \u2713 it")
    assert "Tick ? it" in project.relay("chain", "show", env={"PYTHONIOENCODING": "latin-1"}).output


def test_a_body_that_the_original_stored_as_true_opens(original):
    ledger = original.root / "ledger.jsonl"
    ledger.write_text(ledger.read_text().replace('"1. greet"', "true"))
    original.send("owner>interpreter", "roadmap-verdict", "What?")
    assert "[roadmap]\n    true" in original("show") and original("verify").startswith("OK: 5")
