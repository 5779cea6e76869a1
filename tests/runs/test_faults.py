"""Each fault and warning of the boundary check, and the ways back: repair and amend."""

import json
import shutil

import pytest

LEDGER = "$RELAY_ROOT/gauntlet/ledger.jsonl"
CHAMPION_REF = "$(git -C $RELAY_ROOT for-each-ref --format='%(refname)' refs/relay | grep champion)"


def edit(path, script):
    return f"sed '{script}' {path} > $DIR/edited; cat $DIR/edited > {path}"


def add_line(**line):
    return f"echo '{json.dumps({'v': 1, **line})}' >> {LEDGER}"


FAULTS = {
    "shrank": (edit(LEDGER, "$d"), "ledger.jsonl shrank"),
    "rewritten": (edit(LEDGER, "s/attempt 1/attempt X/"), "ledger.jsonl was rewritten: line 2"),
    "invalid line": (f"echo nonsense >> {LEDGER}", "line 4 is invalid"),
    "out of order": (add_line(kind="round", round=7), "out of order"),
    "forged verdict": (f"tail -1 {LEDGER} > $DIR/line; cat $DIR/line >> {LEDGER}", "not waiting for a verdict"),
    "newer format": (add_line(v=99, kind="round"), "format version 99"),
    "session log": (": > $RELAY_ROOT/gauntlet/relay/relay.jsonl", "relay.jsonl"),
    "champion file": (edit("$RELAY_ROOT/gauntlet/champion.json", 's/"round": 1/"round": 2/'), "no verdict made"),
    "champion tree": (edit("$RELAY_ROOT/gauntlet/champion.json", 's/"tree": "./"tree": "x/'), "does not match"),
    "champion ref": (f"git -C $RELAY_ROOT update-ref {CHAMPION_REF} main", "champion's ref"),
    "criteria": ("echo '- Anything goes.' >> $RELAY_ROOT/gauntlet/criteria.md", "changed: criteria"),
    "sealed checks": ("rm $RELAY_ROOT/gauntlet/sealed/secret", "changed: sealed checks"),
    "checks": (edit("$RELAY_ROOT/relay.json", "s/test -e/: /"), "changed: checks"),
    "judge": (edit("$RELAY_ROOT/relay.json", "s/lower/higher/"), "changed: judge"),
    "protect": (edit("$RELAY_ROOT/relay.json", "s/bench.py/other.py/"), "changed: protect"),
    "broken config": ("echo '{' > $RELAY_ROOT/relay.json", "cannot be read"),
    "git clean": ("git -C $RELAY_ROOT clean -qffdx", "deleted"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_the_run_delivers_the_champion_and_is_repaired(scripted, name):
    damage, words = FAULTS[name]
    scripted.plan(
        "score 90",
        f"usage 7; {damage}",
        "score 80",
        caps={"rounds": 2},
        checks=["test -e score.txt"],
        protect=["bench.py"],
    )
    scripted.write({"gauntlet/sealed/secret": "#!/bin/sh\n"})

    assert words in scripted.run(code=4).stdout
    assert words in " ".join(scripted.sessions[-1]["faults"])
    assert scripted.read("score.txt") == "90\n"
    refused = 2 if name == "broken config" else 4
    scripted.relay("check", code=refused)
    scripted.run(code=refused)

    assert "Relay will" in scripted.relay("repair", code=4).stdout
    scripted.relay("repair", "--yes")
    scripted.run()
    assert scripted.promoted == [True, True] and scripted.status()["spend"]["tokens"] == 2007
    assert (scripted.root / "gauntlet/sealed/secret").exists()


def test_a_round_submitted_beside_a_fault_is_not_judged(scripted):
    scripted.plan(f"score 90; {FAULTS['judge'][0]}").run(code=4)
    assert scripted.promoted == [] and scripted.read("score.txt") == "100\n"


def test_a_champion_whose_commit_is_gone_gives_way_to_the_one_before(scripted):
    lose = "rm -f $RELAY_ROOT/.git/objects/$(git rev-parse HEAD | sed 's|^..|&/|')"
    assert "is gone" in scripted.plan("score 90", "score 80", lose).run(code=4).stdout
    assert scripted.read("score.txt") == "90\n"


def test_repair_keeps_the_damaged_file(scripted):
    scripted.plan("score 90").run()
    scripted.write({"gauntlet/ledger.jsonl": "my edit\n"})
    scripted.relay("repair", "--yes")

    assert [path.read_text() for path in scripted.root.glob("gauntlet/relay/damaged/*/ledger.jsonl")] == ["my edit\n"]
    assert "nothing to repair" in scripted.relay("repair").stdout


def test_a_deleted_record_is_never_a_silent_round_0(scripted):
    scripted.plan("score 90", "score 80").run("--once")
    scripted.git("clean", "-ffdx")
    for command in (["run"], ["run", "another goal"], ["check"]):
        assert "relay repair" in scripted.relay(*command, code=4).output


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda mirror: (mirror / "ledger.jsonl").write_text("junk\n")])
def test_a_lost_or_damaged_mirror_is_made_again_from_the_record(scripted, harm):
    scripted.plan("score 90", "score 80").run("--once")
    harm(scripted.root / ".git/relay/mirror")
    scripted.relay("repair", "--yes")
    scripted.run()
    assert scripted.promoted == [True, True]


def test_a_record_from_a_newer_release_is_refused_by_name_and_left_alone(scripted):
    scripted.plan("score 90").run("--once")
    for path in ("gauntlet/ledger.jsonl", ".git/relay/mirror/ledger.jsonl"):
        scripted.write({path: scripted.read(path) + '{"v":2,"kind":"future"}\n'})
    for command in (["run"], ["status"], ["repair", "--yes"]):
        assert "format version 2" in scripted.relay(*command, code=4).output
    assert "future" in scripted.read("gauntlet/ledger.jsonl")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (f'score 90; printf \'{{"v":1,"ki\' >> {LEDGER}', "torn last line"),
        ("score 90; echo '{}' > $RELAY_ROOT/gauntlet/promotion.json", "promotion was half-written"),
        ("score 90; echo 'Also be kind.' >> $RELAY_ROOT/gauntlet/brief.md", "brief was edited"),
    ],
)
def test_a_warning_is_written_down_and_the_run_goes_on(scripted, step, words):
    scripted.plan(step, "score 80").run()
    assert words in scripted.warnings(1) and not scripted.warnings(2)
    assert words in scripted.read("gauntlet/relay/STATUS.md") and scripted.promoted == [True, True]


def test_saving_the_criteria_in_another_editor_is_no_change(scripted):
    scripted.plan("score 90").run("--once")
    path = scripted.root / "gauntlet/criteria.md"
    path.write_bytes((path.read_text() + "\n").replace("\n", "\r\n").encode("utf-16"))
    assert "intact" in scripted.relay("check").stdout


def test_amend_accepts_a_deliberate_change_and_measures_the_champion_again(scripted):
    scripted.plan("score 90", "score 95").run("--once")
    scripted.edit_config(judge={"command": "echo $((1000 - $(cat score.txt) * 10))"})
    assert "relay amend" in scripted.run(code=4).stdout

    assert "score 100" in scripted.relay("amend").stdout
    scripted.run()
    assert [line["summary"] for line in scripted.ledger("amend")] == ["judge"]
    assert scripted.promoted == [True, True]


def test_amend_does_not_paper_over_a_damaged_ledger(scripted):
    scripted.plan("score 90").run("--once")
    scripted.write({"gauntlet/ledger.jsonl": ""})
    assert "relay repair" in scripted.relay("amend", code=4).stderr


def test_adopt_makes_the_users_commit_the_champion(scripted):
    scripted.plan("score 90", "test -e mine.txt && score 45").run("--once")
    mine = scripted.commit({"score.txt": "50\n", "mine.txt": "mine"})
    scripted.relay("amend", "--adopt", "no-such-branch", code=2)
    scripted.relay("amend", "--adopt", "main")
    assert scripted.champion["commit"] == mine

    scripted.run()
    assert scripted.ledger("verdict")[-1]["champion_score"] == 50
    assert scripted.git("rev-parse", "HEAD^") == mine


def test_repair_puts_back_the_frozen_things_and_leaves_a_lowered_cap(scripted):
    scripted.plan("score 90", caps={"usd": 100}).run("--once")
    scripted.edit_config(caps={"usd": 1}, protect=["x"])
    scripted.relay("repair", "--yes")
    config = json.loads(scripted.read("relay.json"))
    assert config["caps"]["usd"] == 1 and "protect" not in config


def test_criteria_that_were_amended_away_stay_away(scripted):
    scripted.plan("score 90").run("--once")
    (scripted.root / "gauntlet/criteria.md").unlink()
    scripted.relay("amend")
    assert "nothing to repair" in scripted.relay("repair", "--yes").stdout
