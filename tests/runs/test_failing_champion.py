"""What the user and the builder are told of checks that the champion fails."""

import shutil

PYTEST = {"command": "python -m pytest -q -p no:cacheprovider --junitxml=report.xml", "junit": "report.xml"}


def test_a_check_that_gates_nothing_starts_no_run_unless_it_may_fail_and_is_then_announced(scripted):
    scripted.commit({".gitignore": ".env\n", "t.sh": ". ./.env\n"})
    scripted.plan("score 90", checks=["sh t.sh"]).write({".env": ""})
    refusal = scripted.run(code=3).output
    assert "It names .env" in refusal and "may_fail" in refusal and not scripted.ledger()

    scripted.edit_config(checks=[{"command": "sh t.sh", "may_fail": True}])
    start, _, end = scripted.run().stdout.partition("Started session 1")

    for shown in (start, end, scripted.read("gauntlet/relay/STATUS.md")):
        assert shown.count("gates nothing") == 1 and "sh t.sh" in shown and "It names .env" in shown


def test_only_mending_is_progress_and_the_handover_names_what_fails(scripted):
    scripted.commit({"tests/test_it.py": "import os\ndef test_wanted(): assert os.path.exists('done')\n"})
    steps = ["echo 'def test_easy(): pass' > test_easy.py; submit", "echo '[pytest]' > pytest.ini; touch done; submit"]
    judge = {"mode": "checks", "stop_when_passing": True}
    shown = scripted.plan(*steps, judge=judge, checks=[PYTEST], protect=["tests/"]).run().stdout

    assert scripted.promoted == [False, False] and "Warning" not in shown
    assert "mends nothing" in scripted.reasons[0] and "runner's configuration" in scripted.reasons[1]
    assert "test_wanted" in scripted.prompt(1).partition("## What the champion fails")[2]
    assert "round 1, which was not promoted: the changes that they describe are not in" in scripted.prompt(2)
    assert not [word for word in ("margin", "--promote", "judges,") if word in scripted.prompt(1)]


def test_a_measurement_that_is_lost_is_taken_again_with_a_warning_if_it_is_lower(scripted):
    scripted.plan("score 90", "score 80", checks=[f"test ! -e {scripted.agent}/down"]).run("--once")
    (scripted.agent / "down").touch()
    for folder in ("measurements", "mirror/measurements"):
        shutil.rmtree(scripted.root / ".git/relay" / folder)
    assert "now passes 0 checks where it passed 1" in scripted.run().stdout
    assert "They came with round" not in scripted.prompt(2)


def test_50000_tests_leave_the_ledgers_lines_and_the_prompt_short(scripted):
    case = '<testcase classname=\\"pkg.module\\" name=\\"test_number_&\\">%s<\\/testcase>'
    check = f'(echo "<testsuite>"; seq 50000 | sed "s/.*/{case % "$(cat outcome)"}/"; echo "</testsuite>") > r.xml'
    scripted.commit({"outcome": ""})
    scripted.plan("echo '<failure\\/>' > outcome; score 5", "score 90", checks=[{"command": check, "junit": "r.xml"}])
    scripted.run()

    assert scripted.promoted == [False, True] and scripted.reasons[0].startswith("it fails 50000 tests")
    assert max(map(len, scripted.read("gauntlet/ledger.jsonl").splitlines())) < 5000
    assert len(scripted.prompt(2)) < 10_000
