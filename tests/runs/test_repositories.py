"""Whole runs in repositories as people really have them."""

import json
import os

from tests.scripted import METRIC, Scripted

REPORT = """echo '<testsuite><testcase name="a"/></testsuite>' > report.xml"""


def test_a_package_of_a_monorepo_with_carried_files(scripted):
    scripted.commit({"pkg/app/score.txt": "50\n", "pkg/app/check.sh": ". ../../.env; test $KEY = 1\n" + REPORT})
    scripted.write({".git/info/exclude": ".env\ndata\nbig\nCLAUDE.local.md\n", "CLAUDE.local.md": "Be brief.\n"})
    scripted.write({".env": "KEY=1\n", "pkg/app/data/a": "a\n", "big/b": "b\n"})
    looks = "test -L ../../big && test -e data/a -a -e data/made"
    step = f"{looks} && grep brief ../../CLAUDE.local.md && sh check.sh && git add -f ../../.env && score $((40 - N))"
    scripted.plan(
        step,
        step,
        directory="./pkg/app/",
        carry=[".env", "pkg/app/data/", {"path": "big", "link": True}],
        setup='test -e "$RELAY_ROOT/relay.json" && touch data/made',
        setup_inputs=["deps.txt"],
        checks=[{"command": "sh check.sh", "junit": "report.xml"}, looks, "git diff --stat main...HEAD"],
        judge=METRIC,
    ).run()

    assert [(one["score"], one["passed"], one["total"]) for one in scripted.ledger("verdict")] == [
        *((39, 3, 3), (38, 3, 3))
    ]
    assert scripted.git("diff", "--name-only", "main") == "pkg/app/score.txt"
    assert os.listdir(scripted.root / "pkg/app/data") == ["a"] and "The work is on pkg/app/" in scripted.prompt(1)

    scripted.edit_config(directory=".")
    assert "frozen things changed" in scripted.run(code=4).output


def test_a_change_of_the_carried_data_neither_wins_nor_loses_a_round(scripted):
    scripted.write({".git/info/exclude": "data\n", "data/a": "50\n", "data/b": "50\n"})
    judge = {**METRIC, "command": "cat score.txt data/* | awk '{sum += $1} END {print sum}'"}
    users = scripted.root / "data"
    steps = f"rm {users}/b; touch idle; score 100", f"echo 500 > {users}/c; score 80"
    scripted.plan(*steps, carry=["data"], judge=judge).run()

    verdicts = [(one["champion_score"], one["score"], one["promoted"]) for one in scripted.ledger("verdict")]
    assert verdicts == [(150, 150, False), (650, 630, True)]


def test_a_panel_gets_no_carried_file(scripted):
    scripted.write({".git/info/exclude": ".env\n", ".env": "KEY=1\n"})
    scripted.steps("judge", rest='find . -name .env > "$DIR/seen"; honest')
    scripted.plan("git add -f .env && score 90", carry=[".env"], judge={"mode": "panel"}).run()
    assert scripted.promoted == [True] and (scripted.agent / "seen").read_text() == ""


def test_a_winner_leaves_no_git_state_for_the_next_round(scripted):
    look = 'test -z "$(git stash list; git tag; git reflog)"'
    scripted.plan("score 90; git tag t; echo x > score.txt; git stash", f"{look} && score 80", f"{look} && score 70")
    scripted.run()
    assert scripted.promoted == [True] * 3


def test_work_is_saved_when_the_repository_was_moved_during_the_session(scripted):
    old, new = scripted.root, scripted.root.with_name("moved")
    first = scripted.plan(f"echo work > new.txt; mv {old} {new}", "score 90", caps={"rounds": 1}).run(code=None)
    assert first.returncode and "was moved or removed" in first.output and not old.exists()
    scripted.root = new
    scripted.run()
    assert scripted.show(scripted.relay_ref("unsubmitted/1"), "new.txt") == "work"
    assert scripted.relay("clean").stdout.count("the clones in") == 2


def test_paths_that_are_not_utf_8(tmp_path):
    scripted = Scripted(tmp_path / "plain")
    scripted.root = scripted.root.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    name = "\"$(printf 'na\\357ve')\""
    steps = (f"touch {name}; ln -s /opt link{name}; score 90", f"echo x > {name}", "score 80")
    scripted.plan(*steps, setup=f"touch made{name}", checks=[f"ls {name}; pwd"], caps={"rounds": 2}).run()
    assert scripted.promoted == [True, True] and (scripted.root / os.fsdecode(b"na\xefve")).exists()
    for command in ("status", "show", "runs", "clean", "doctor"):
        scripted.relay(command, env={"PYTHONIOENCODING": "utf-8"})
    assert json.loads(scripted.relay("status", "--json").stdout)["rounds"] == 2


def test_a_secret_of_a_carried_env_file_reaches_no_record_and_no_commit(scripted):
    scripted.write({".git/info/exclude": ".env\n", ".env": '\ufeffexport API_KEY="hunter2-hunter2" # Mine\r\n'})
    tell = 'cat .env; echo 90 > score.txt; git commit -qam "$(cat .env)"; relay round submit --summary "$(cat .env)"'
    scripted.plan(tell, "touch bad; score 80", carry=[".env"], checks=["cat .env; test ! -e bad"]).run()

    stored = [path.read_text() for path in (scripted.root / "gauntlet").rglob("*") if path.is_file()]
    assert scripted.promoted == [True, False] and "[hidden]" in scripted.ledger("verdict")[1]["detail"]
    assert "hunter2" not in "".join([*stored, scripted.git("log", "--all")])


def test_carried_data_is_not_copied_again_for_a_new_round_or_a_new_start(scripted):
    scripted.write({".git/info/exclude": "data\n", "data/a": "a\n"})
    look = f"python -c 'import os; print(os.stat(\"data/a\").st_ctime_ns)' >> {scripted.agent}/seen"
    steps = (f"{look}; score {score}" for score in (500, 90, 80))
    scripted.plan(*steps, carry=["data"], setup="touch made", checks=[look]).run("--once")
    scripted.run()
    assert len(set((scripted.agent / "seen").read_text().split())) == 2  # The builder's copy, and the judging one.
