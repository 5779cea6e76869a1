import pytest

from relay.supervisor.evaluate.results import ComparedResult, Score
from relay.supervisor.ratchet.judge.measure.suite import table_apart
from relay.supervisor.report import results


def row(against, before, after, interval=None, name="load", unit="ns"):
    change = after / before - 1 if before else None
    return ComparedResult(
        name=name, against=against, before=before, after=after, change=change, interval=interval, unit=unit
    )


def test_a_time_gets_a_handy_unit_and_a_change_within_the_noise_is_a_tilde():
    assert results.cells(row("a", 2_000_400, 900_000, (-0.6, -0.5)))[1:5] == (
        "2 ms",
        "0.9 ms",
        "-55.0%",
        "-60.0% to -50.0%",
    )
    assert results.cells(row("a", 100, 101, (-0.01, 0.03), unit="kB"))[1:4] == ("100 kB", "101 kB", "~")


def test_changes_multiply_although_the_machine_has_slowed_down_between_the_rounds():
    wins = [("b", [row("a", 100, 50, (-0.55, -0.45))]), ("sync", []), ("c", [row("sync", 80, 40, (-0.55, -0.45))])]
    [trend] = results.trends(wins)
    assert (trend.overall.change, trend.values) == (-0.75, [100, 50, 25])
    assert trend.overall.interval == pytest.approx((-0.783, -0.712), abs=0.001)


def test_an_amendment_starts_anew_and_a_value_from_zero_has_no_share():
    assert results.trends([("b", [row("a", 9, 8)]), ("d", [row("amended", 4, 2)])])[0].values == [4, 2]
    [trend] = results.trends([("b", [row("a", 0, 1)]), ("c", [row("b", 1, 2)])])
    assert (trend.overall.change, trend.values) == (None, [0, 1, 2])


def test_a_noisy_value_that_was_measured_by_itself_is_shown_with_no_change():
    won = "b", [row("a", 100, 50, (-0.55, -0.45))]
    dropped = (
        "c",
        table_apart("b", Score(results={"load": 50}, unit="ns"), Score(results={"load": 90}, unit="ns"), "lower"),
    )
    assert "| load | 100 ns | 90 ns |  |  |" in (table := results.for_review(results.trends([won, dropped])))
    assert "measured by itself" in table
    assert not results.trends([won, ("c", table_apart("b", Score(), Score(results={"load": 9}), "lower"))])


def test_a_name_stays_text_in_the_pull_request():
    line = results.for_review(results.trends([("b", [row("a", 2, 1, name="a|b <img>")])])).split("\n")[2]
    assert line.replace("\\|", "").count("|") == 8 and " <img>" not in line
