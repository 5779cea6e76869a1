"""Every role of the chain, scripted, for the `command` harness: agent.py NOTES QUIRKS.

B1 greets, B2 says goodbye and B3 thanks. The quirks, as a JSON object:
behaviours  1 to 3
ask         the Interpreter asks before it plans
direct      it passes the need down with no roadmap, and gives the result with no increment
leak        the Builder's first evidence names a file
wrong       how many of the Builder's attempts at B1 are wrong
breaks      the work on B2 breaks B1
hang        "role:type": hang once, just after sending that
idle        a role that acknowledges its mail and answers nothing
acks        take one message a session, and acknowledge it
at_once     the Interpreter passes both needs down together
vague       a failing verdict has no status, and reads like a pass
astray      the Builder only ever proves E1, in reply to that expectation
praises     the Examiner also sends a passing verdict, in words of its own, which the Builder leaves unanswered
gives_up    the Examiner reports unsatisfied in place of a failing verdict
tidies      a folder in which `git clean -x` runs: before the Builder sends, and after the Analyst has
"""

import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from relay.cli.chain import command

NOTES, QUIRKS, ROLE = Path(sys.argv[1]), json.loads(sys.argv[2]), os.environ["RELAY_ROLE"]
WORDS = {"B1": ("greet", "Hello"), "B2": ("part", "Goodbye"), "B3": ("thank", "Thanks")}


def relay(*args):
    with redirect_stdout(StringIO()) as output:
        command.main(list(map(str, args)), standalone_mode=False)
    return output.getvalue()


def count(name):
    with (NOTES / name).open("a") as file:
        file.write("x")
        return file.tell()


def send(to, kind, body, *args):
    relay("send", "--to", to, "--type", kind, "--body", body, *args)
    if QUIRKS.get("hang") == f"{ROLE}:{kind}" and count("hung") == 1:
        time.sleep(600)


def tidy():
    if "tidies" in QUIRKS:
        subprocess.run(["git", "clean", "-fdxq"], cwd=QUIRKS["tidies"], check=True)


def interpreter(mail, name):
    needs = [one for one in SEEN if one["type"] == "behaviour-to-implement"]
    is_last = len(needs) >= QUIRKS.get("behaviours", 1)
    if mail["type"] == "problem" and QUIRKS.get("at_once"):
        for need in ("B1", "B2"):
            send("analyst", "behaviour-to-implement", "Visitors want courtesy.", "--refs", need)
    elif mail["type"] == "problem" and QUIRKS.get("ask"):
        send("owner", "question", "Which language?")
    elif mail["type"] in ("problem", "clarification") and not QUIRKS.get("direct"):
        send("owner", "roadmap", "1. Greet. 2. Say goodbye.")
    elif mail["type"] == "behaviour-status" and not QUIRKS.get("direct"):
        send("owner", "increment", f"Visitors now hear {WORDS[name][1]}.", "--refs", name)
        send("owner", "continue-query", "Continue, stop or change course?")
    elif mail["body"] == "stop" or (is_last and mail["type"] != "problem"):
        send("owner", "result", "That is all.")
    else:
        send("analyst", "behaviour-to-implement", "Visitors want courtesy.", "--refs", f"B{len(needs) + 1}")


def analyst(mail, name):
    if mail["from"] == "interpreter":
        send("examiner", "behaviour", f"A visitor gives a name and hears {WORDS[name][1]}.", "--refs", name)
    else:
        send("interpreter", "behaviour-status", "So it is.", "--refs", name, "--status", mail["status"])
    tidy()


def examiner(mail, name):
    if mail["type"] == "behaviour":
        send("builder", "expectation", f"Ada hears {WORDS[name][1]}.", "--refs", f"{name},E1")
        send("builder", "expectation", "Any visitor does.", "--refs", f"{name},EI")
        return
    latest = {one["refs"][1]: one for one in SEEN if one["type"] == "evidence" and name in one["refs"]}
    failed = [key for key, one in latest.items() if not one["run"]["passed"]]
    if failed and QUIRKS.get("gives_up"):
        send("analyst", "behaviour-status", "It cannot be had.", "--refs", name, "--status", "unsatisfied")
    elif failed:
        words = ["The format holds, but the word is wrong."] + ["--status", "fail"] * (not QUIRKS.get("vague"))
        send("builder", "verdict", *words, "--refs", ",".join([name, *failed]))
    else:
        if QUIRKS.get("praises"):
            send("builder", "verdict", "All as expected.", "--refs", name)
        send("analyst", "behaviour-status", "All hold.", "--refs", name, "--status", "satisfied")


def builder(mail, name):
    if mail["body"] == "All as expected.":
        return
    tidy()
    program, word = WORDS[name]
    attempt = count(f"attempts-{name}")
    is_wrong = name == "B1" and attempt <= QUIRKS.get("wrong", 0)
    Path(f"{program}.sh").write_text(f'echo "{"Go away" if is_wrong else word}, $1"\n')
    if name == "B2" and QUIRKS.get("breaks"):
        Path("greet.sh").write_text("echo What\n")
    for key, who in (("E1", "Ada"), ("EI", "Bob")):
        body = f"See {program}.sh" if QUIRKS.get("leak") and count("leaks") == 1 else f"{who} is answered."
        run = f"sh {program}.sh {who} | tee said.txt && grep -q '{word}, {who}' said.txt"
        if QUIRKS.get("astray"):
            send("examiner", "evidence", body, "--refs", f"{name},E1", "--run", run, "--reply", 3)
        elif not QUIRKS.get("acks") or key in mail["refs"]:
            send("examiner", "evidence", body, "--refs", f"{name},{key}", "--run", run, "--attach", "said.txt")


PROMPT = sys.stdin.read()
print(json.dumps({"type": "usage", "input_tokens": 1000, "cost_usd": 0.01}), flush=True)
with (NOTES / "launches").open("a") as log:
    print(json.dumps({"role": ROLE, "cwd": os.getcwd(), "files": os.listdir()}), file=log)
SEEN = [json.loads(line) for line in relay("show", "--json").splitlines()]
RESULT = "Done."
if ROLE == "sentinel":
    first = int(PROMPT.partition("# The batch to audit")[2].split()[0].lstrip("#"))
    if count("audits") == 1:
        send("analyst", "advisory", "Keep it plain.", "--reply", first)
    RESULT = "Here: " + json.dumps({"findings": [{"seq": first, "rule": "drift", "severity": "note", "finding": "Hm"}]})
else:
    waiting = [int(line.split()[0][1:]) for line in relay("inbox").splitlines() if "from sentinel" not in line]
    oldest = next((one for one in SEEN if one["seq"] in waiting), None)
    if oldest and QUIRKS.get("idle") != ROLE:
        globals()[ROLE](oldest, next(iter(oldest["refs"]), None))
    if oldest and (QUIRKS.get("acks") or QUIRKS.get("idle") == ROLE):
        for seq in waiting if ROLE == "examiner" else waiting[:1]:
            relay("ack", "--seq", seq)
print(json.dumps({"type": "result", "text": RESULT}))
