from relay.supervisor.config.load import Overrides, parse_config
from relay.supervisor.ratchet.builder.job import RoundPlan
from relay.supervisor.ratchet.builder.roster import Roster, builder_names
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.session.engine import LOGIN_SECONDS

CONFIG = parse_config({"version": 1, "Builders": ["Codex", {"name": "grok", "fallback": ["gemini"]}, "codex"]}, "test")


def test_slots_take_the_builders_in_turn_and_start_apart():
    roster, building = Roster(CONFIG, side_by_side=True), {}
    for slot in range(1, 5):
        harness = roster.preferred(History(), building)
        building[slot] = RoundPlan(slot, slot, harness, {}, slot, roster.started(harness, now=slot))
    assert [plan.builder for plan in building.values()] == ["codex", "grok", "codex #2", "codex"]
    assert [one.name for one in building[2].harness.fallback] == ["gemini", "codex", "codex"]
    assert (roster.stagger(4), roster.stagger(4 + LOGIN_SECONDS)) == (LOGIN_SECONDS, 0)


def test_the_first_builder_is_the_default_harness_and_a_flag_replaces_the_list():
    assert builder_names(CONFIG.builders) == ["codex", "grok", "codex #2"]
    assert {one.name for one in CONFIG.harnesses} == {"codex", "grok", "gemini"}
    assert [one.name for one in Overrides(harness="claude").apply(CONFIG).builder_harnesses] == ["claude"]
