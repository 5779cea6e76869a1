import pytest

from relay.supervisor.budget.account import Account
from relay.supervisor.budget.reservations import Budget
from relay.supervisor.budget.spend import Cost
from relay.supervisor.config.models import Caps, Config
from relay.supervisor.store.engine_paths import EnginePaths


@pytest.fixture
def account(tmp_path):
    return Account(EnginePaths(tmp_path, tmp_path, tmp_path), Config(version=1, caps=Caps(tokens=1000, usd=12.0)))


def test_live_sessions_get_numbers_of_their_own_and_one_that_never_started_gives_its_back(account):
    budget = Budget(account)
    assert [budget.reserve("builder").session for _ in range(3)] == [1, 2, 3]
    budget.release(2)
    assert [budget.reserve("builder").session for _ in range(2)] == [2, 4]


def test_a_usual_session_is_reserved_before_it_has_spent_anything(account):
    account.totals.roles["builder"].tokens.add(400)
    budget = Budget(account)
    budget.reserve("builder")
    assert budget.has_room("builder")
    budget.reserve("builder")
    assert not budget.has_room("builder")


def test_what_the_others_spend_is_not_left_for_this_one(account):
    budget = Budget(account)
    one, other = budget.reserve("builder"), budget.reserve("builder")
    one.spent, other.spent = Cost(100, 1), Cost(700, 2)
    assert (budget.left_for(one).tokens, budget.left_for(one).usd) == (300, 10)


def test_clis_that_keep_their_own_budget_share_the_dollars(account):
    budget = Budget(account)
    leases = [budget.reserve("builder", takes_budget=True, sharers=sharers) for sharers in (4, 3, 2)]
    streaming = budget.reserve("builder")

    assert [lease.budget_usd for lease in leases] == [3, 3, 3]
    assert budget.left_for(streaming).usd == 3
    assert budget.reserve("builder", takes_budget=True).budget_usd == 3 and not budget.has_room("builder")


def test_a_share_is_not_so_small_that_every_session_is_cut_short(account):
    account.totals.roles["builder"].usd.add(4)
    assert Budget(account).reserve("builder", takes_budget=True, sharers=8).budget_usd == 6


def test_the_first_session_of_a_role_gets_enough_for_the_dearest_other(account):
    account.totals.roles["builder"].usd.add(2)
    assert Budget(account).reserve("reviewer", takes_budget=True, sharers=32).budget_usd == 3
