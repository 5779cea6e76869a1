"""Reruns, with scripted results. In a script each word is one run, and each letter one test: p, f, or - for missing."""

import pytest

from relay.supervisor.evaluate.requests import CheckRequest
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult
from relay.supervisor.gates import checks
from relay.supervisor.gates.base import Candidate


def run_of(word):
    if word in ("pass", "fail"):
        return CheckResult(name="c", result=word, exit_code=int(word == "fail"), output=word)
    tests = {f"t{at}": {"p": "pass", "f": "fail"}[letter] for at, letter in enumerate(word) if letter != "-"}
    failed = "f" in word
    return CheckResult(name="c", result="fail" if failed else "pass", exit_code=int(failed), tests=tests, output=word)


class Script:
    """Stands in for the workspace. A script's last word repeats."""

    def __init__(self, **scripts):
        self.scripts = {name: script.split() for name, script in scripts.items()}
        self.asked = []

    def begin_again(self, clone):
        pass

    def check(self, commit, clone, request):
        name = f"{commit}{request.command}"
        self.asked.append(name)
        return run_of(self.scripts[name][min(self.asked.count(name), len(self.scripts[name])) - 1])


def suite(*commands):
    return [CheckRequest(command=command, label=command, timeout_seconds=1) for command in commands]


def candidate(script, **rules):
    return Candidate(None, None, script, "new", "old", None, **rules)


def judged(champion, challenger, again="pass", counts_passes=False):
    old = checks.on_champion(Script(old=champion), suite(""), "old")
    script = Script(old=again, new=challenger)
    ((old, new),) = checks.on_challenger(candidate(script, counts_passes=counts_passes), suite(""), old)
    return new, checks.regression(old, new), (script.asked.count("new"), script.asked.count("old"))


@pytest.mark.parametrize(
    ("script", "result", "runs", "flaked"),
    [
        ("pass", "pass", 1, []),
        ("fail", "fail", 3, []),
        ("fail pass", "pass", 3, [""]),
        ("fail fail pass", "pass", 4, [""]),
        ("fail pass fail", "fail", 6, [""]),
        ("fp pf pp", "pass", 3, ["t0", "t1"]),
    ],
)
def test_a_failure_of_the_champion_is_rerun_before_it_opens_a_gate(script, result, runs, flaked):
    runner = Script(old=script)
    (found,) = checks.on_champion(runner, suite(""), "old")
    assert (found.result, len(runner.asked), found.flaked) == (result, runs, flaked)


@pytest.mark.parametrize(
    ("champion", "challenger", "again", "loses", "runs"),
    [
        ("pass", "pass", "pass", False, (1, 0)),
        ("pass", "fail", "pass", True, (2, 0)),
        ("pass", "fail pass", "pass", False, (6, 0)),
        ("pass", "fail pass pass pass fail pass", "pass", True, (5, 6)),
        ("pass", "fail pass fail", "pass fail", False, (3, 2)),
        ("fail pass", "fail fail fail pass", "fail", False, (4, 1)),
        ("fail pass", "fail", "fail", True, (6, 0)),
        ("fail", "fail", "fail", False, (1, 0)),
        ("pp", "ff pp", "pp", False, (6, 0)),
        ("ppp", "fpp pfp ppp", "ppp", True, (6, 6)),
        ("ppp", "fpp pfp ppp", "ppp ppf", False, (6, 2)),
        ("ppf ppp", "fpp pfp ppp", "ppf", True, (6, 6)),
        ("ppf ppp", "fpp ppf ppp", "ppp", False, (6, 0)),
        ("pp", "fp pp fp", "pf", True, (3, 6)),
        ("pf", "ff pf", "pf", False, (6, 0)),
        ("pp", "p-", "pp", True, (2, 1)),
        ("pp", "ppf", "pp", True, (2, 0)),
    ],
)
def test_a_challenger_loses_to_a_break_or_a_new_flake_and_not_to_luck(champion, challenger, again, loses, runs):
    _, loss, counted = judged(champion, challenger, again)
    assert (loss is not None, counted) == (loses, runs)


def test_a_lucky_pass_mends_nothing_and_one_flake_spoils_no_mending():
    assert judged("pf", "pp pf")[0].tests["t1"] == "fail"
    assert judged("fail", "pass fail")[0].result == "fail"
    assert judged("pf", "pf pp", counts_passes=True)[0].result == "pass"


def test_a_test_whose_name_changes_on_the_champion_too_has_not_vanished():
    assert judged("pp", "p-p", again="p--p")[1] is None
    assert judged("pp", "p-", again="p--p")[1] is not None


def test_a_loss_shows_the_run_that_failed():
    assert judged("pass", "fail pass fail pass")[1].detail == "fail"
    assert judged("pp", "p-", again="pp")[1].detail == "These tests are skipped or missing from the report: t1"


def test_a_rerun_repeats_the_checks_before_it_and_a_loss_spares_those_after():
    script = Script(newa="pass", newb="fail", newc="pass")
    checks.on_challenger(candidate(script), suite("a", "b", "c"), [run_of("pass")] * 3)
    assert script.asked == ["newa", "newb", "newa", "newb"]


@pytest.mark.parametrize(
    ("trouble", "missing"), [({}, ["t1"]), ({"faults": ["f"]}, []), ({"report_problem": "is bad"}, [])]
)
def test_a_missing_test_is_left_to_a_reviewer_only_if_the_report_is_sound(trouble, missing):
    script, found = Script(old="pp"), []
    script.check = lambda commit, *_: run_of("p-").model_copy(update=trouble) if commit == "new" else run_of("pp")
    [pair] = checks.on_challenger(candidate(script), suite(""), [run_of("pp")], found)
    assert found == missing and (checks.regression(*pair) is None) == bool(missing)


def test_a_missing_test_excuses_no_other():
    [pair] = checks.on_challenger(candidate(Script(old="ppp", new="f-p")), suite(""), [run_of("ppp")], [])
    assert checks.regression(*pair).names == ["t0"]


def test_a_mending_takes_three_passes_and_six_for_what_is_known_to_flake():
    assert [judged(champion, "pass")[2][0] for champion in ("fail", "fail pass fail")] == [3, 6]


def test_filling_the_disk_loses_even_where_the_champion_fails():
    full = run_of("fail").model_copy(update={"ending": FILLED_THE_DISK})
    assert checks.regression(run_of("fail"), full) and not checks.regression(full, full)
