from statistics import median

from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.budget.brake import affordable, brake, deadline
from relay.supervisor.budget.spend import Cost, Median, RoleTotals
from relay.supervisor.config.models import Caps

amounts = st.integers(0, 1000)
limits = st.none() | st.integers(1, 1000)
costs = st.builds(Cost, amounts, amounts, amounts.map(lambda hours: hours * 3600))
caps = st.builds(Caps, tokens=limits, usd=limits, hours=limits)


@given(caps, costs, costs)
def test_work_starts_exactly_when_every_cap_has_room_for_it(caps, spent, need):
    meters = [(caps.tokens, "tokens"), (caps.usd, "usd"), (caps.hours and caps.hours * 3600, "seconds")]
    fits = all(cap is None or cap - getattr(spent, name) >= max(getattr(need, name), 1) for cap, name in meters)
    assert (brake(caps, spent, need) is None) == fits


@given(caps, costs, costs, costs)
def test_spending_more_never_releases_the_brake(caps, spent, more, need):
    assert not brake(caps, spent, need) or brake(caps, spent + more, need)


@given(st.integers(1, 1000), amounts, st.integers(1, 100))
def test_the_forecast_is_what_the_brake_then_allows(cap, spent, each):
    limit, steps = Caps(tokens=cap), 0
    while not brake(limit, Cost(spent + steps * each), Cost(each)):
        steps += 1
    assert affordable(limit, Cost(spent), Cost(each)) == steps


@given(st.lists(amounts, min_size=1), amounts)
def test_the_running_median(values, extra):
    running = Median()
    for value in values:
        running.add(value)
    assert (running.value(), running.value(extra)) == (median(values), median([*values, extra]))


def test_the_deadline_follows_the_ledger():
    def minutes(*finished, missed=None):
        role = RoleTotals(missed_deadline=missed and missed * 60)
        for value in finished:
            role.finished_seconds.add(value * 60)
        return deadline(None, role) / 60

    assert [minutes(), minutes(1, 1, 1), minutes(5, 10, 100), minutes(200)] == [60, 15, 30, 240]
    assert [minutes(1), minutes(1, 1), minutes(30)] == [60, 60, 90]
    assert [minutes(missed=60), minutes(10, 10, 10, missed=30), minutes(missed=200)] == [90, 45, 240]
    assert deadline(7, RoleTotals(missed_deadline=7)) == 7


def test_without_a_cap_there_is_no_forecast():
    assert affordable(Caps(tokens=None, usd=None, hours=None), Cost(1, 1, 1), Cost(1, 1, 1)) is None


def test_a_cap_that_is_used_up_stops_even_work_of_unknown_cost():
    assert "is reached" in brake(Caps(tokens=10), Cost(10), Cost())
