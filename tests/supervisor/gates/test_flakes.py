"""Reruns, with scripted results. In a script each word is one run, and each letter one test: p, f, or - for missing."""

import pytest

from relay.supervisor.evaluate.requests import CheckRequest
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult, Measurement
from relay.supervisor.gates import checks
from relay.supervisor.gates.base import Candidate, GateResults

MISHAPS = {
    "crash": {"report_problem": "was not written"},
    "hang": {"ending": "timed out after 1 s"},
    "full": {"ending": FILLED_THE_DISK},
}


def run_of(word):
    if word in MISHAPS:
        return run_of("fail").model_copy(update=MISHAPS[word])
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
        ("fp pf fp pf", "pass", 4, ["t0", "t1"]),
        ("ff ff pf", "fail", 4, ["t0"]),
        ("fpp pp- ppp", "pass", 3, ["t0"]),
        ("hang", "fail", 2, []),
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
        ("pp", "fp pp fp", "fp", False, (3, 1)),
        ("pp", "fp pp fp", "-p", True, (3, 6)),
        ("fp pp", "fp fp pp", "fp", False, (3, 1)),
        ("pass", "full pass", "pass", True, (1, 0)),
        ("pp", "crash", "pp", True, (2, 1)),
        ("pp", "crash pp", "pp", False, (6, 0)),
        ("pf", "crash pf", "pf", False, (2, 0)),
        ("pf", "crash ff pf", "pf", False, (6, 0)),
        ("pp", "crash fp pp", "pp", True, (2, 0)),
        ("pp", "crash pp crash pp", "pp", True, (3, 6)),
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


@pytest.mark.parametrize(("challenger", "again"), [("p-p", "pp"), ("p-", "crash"), ("p-p p-", "p--p")])
def test_nothing_else_excuses_a_test_that_vanished(challenger, again):
    assert judged("pp", challenger, again)[1].names == ["t1"]


def test_a_crash_of_the_champion_leaves_its_tests_as_gates():
    (found,) = checks.on_champion(Script(old="crash pp"), suite(""), "old")
    assert found.tests == {"t0": "pass", "t1": "pass"}


def test_a_settled_check_is_not_unsettled_by_the_reruns_of_a_later_one():
    old = checks.on_champion(Script(olda="pass fail", oldb="fail"), suite("a", "b"), "old")
    assert [run.result for run in old] == ["pass", "fail"]
    script = Script(newa="fail pass pass pass pass pass fail", newb="fail pass")
    pairs = checks.on_challenger(candidate(script), suite("a", "b"), [run_of("pass")] * 2)
    assert [new.result for _, new in pairs] == ["pass", "pass"]


def weighed(script, visible, sealed, **rules):
    """Of the check `a` and the sealed check `s`, against a base with these results."""
    script.checks, script.sealed_checks = suite("a"), suite("s")
    before, results = Measurement(checks=[run_of(visible)], sealed=[run_of(sealed)]), GateResults()
    loss = checks.weigh_again(Candidate(None, None, script, "new", "old", before, **rules), results)
    return loss and loss.reason, results.missing_tests


def test_runs_are_weighed_again_against_another_base_and_repeated_only_if_that_unsettles_them():
    script, passes = Script(newa="pass", news="fail"), {}
    for _ in range(2):
        assert weighed(script, "pass", "fail", passes=passes) == (None, []) and script.asked == ["newa", "news"]
    assert "1 sealed check" in weighed(script, "pass", "pass", passes=passes)[0]
    assert script.asked == ["newa", "news", "news"]


def test_a_pass_that_was_cut_short_goes_on_without_counting_a_check_twice():
    script, passes = Script(newa="fail", newb="pass"), {}
    checks.on_challenger(candidate(script, passes=passes), suite("a", "b"), [run_of("pass")] * 2)
    pairs = checks.on_challenger(candidate(script, passes=passes), suite("a", "b"), [run_of("fail"), run_of("pass")])
    assert [(new.result, new.flaked) for _, new in pairs] == [("fail", []), ("pass", [])]


@pytest.mark.parametrize(
    ("visible", "sealed", "allowed", "loses", "missing"),
    [("p-", "pp", True, False, ["t1"]), ("p-", "pp", False, True, []), ("pp", "p-", True, True, [])],
)
def test_only_a_visible_test_can_be_left_to_a_reviewer(visible, sealed, allowed, loses, missing):
    script = Script(olda="pp", olds="pp", newa=visible, news=sealed)
    reason, found = weighed(script, "pp", "pp", allows_missing_tests=allowed)
    assert (bool(reason), found) == (loses, missing)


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
    full = run_of("full")
    assert checks.regression(run_of("fail"), full) and not checks.regression(full, full)
