from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.boundary import EditableInputs, Facts, assess
from relay.supervisor.ratchet.record.lines import Champion
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState

OLD, NEW = Champion(0, "old", "old tree", None, None, None), Champion(1, "new", "new tree", None, None, None)
SOUND = Facts(
    champions=[OLD, NEW],
    champion_file=NEW.identity,
    champion_ref="new",
    champion_tree="new tree",
    frozen_then={"judge": "1"},
    frozen_now={"judge": "1"},
    inputs_then=EditableInputs("brief", {}),
    inputs_now=EditableInputs("brief", {}),
)
HARMS = {
    "damage": ["ledger.jsonl shrank"],
    "champion_file": {"round": 9},
    "champion_ref": "other",
    "champion_tree": None,
    "lost_challenger": 2,
    "frozen_now": {"judge": "2"},
}
MISHAPS = {
    "torn": ["ledger.jsonl"],
    "is_promoting": True,
    "inputs_now": EditableInputs("edited", {}),
}


@given(st.sets(st.sampled_from(sorted(HARMS))), st.sets(st.sampled_from(sorted(MISHAPS))))
def test_each_harm_is_one_fault_and_no_mishap_hides_or_adds_one(harms, mishaps):
    findings = assess(replace(SOUND, **{name: (HARMS | MISHAPS)[name] for name in harms | mishaps}))
    assert (len(findings.faults), len(findings.warnings)) == (len(harms), len(mishaps))
    assert bool(findings.stop) == bool(harms)


def test_the_champion_before_is_acceptable_only_during_a_promotion():
    behind = replace(SOUND, champion_file=OLD.identity, champion_ref="old")
    assert len(assess(behind).faults) == 2 and not assess(replace(behind, is_promoting=True)).faults


@pytest.fixture
def finished(scripted):
    scripted.plan("score 90").run()
    return RunPaths.discover(scripted.root)


def test_the_last_line_of_each_ledger_torn_at_every_byte_is_a_warning_and_comes_back(finished):
    for path in (finished.ledger.path, finished.engine.log.path):
        whole = path.read_bytes()
        for cut in range(whole.rfind(b"\n", 0, -1) + 2, len(whole)):
            path.write_bytes(whole[:cut])
            findings = assess(boundary.gather(RunState.read(finished), mend=True))
            assert (findings.faults, findings.warnings) == ([], [f"{path.name} had a torn last line"])
            assert path.read_bytes() == whole


def test_any_changed_byte_of_either_ledger_is_a_fault(finished):
    originals = {path: path.read_bytes() for path in (finished.ledger.path, finished.engine.log.path)}

    @given(st.sampled_from(sorted(originals)), st.integers(0, 10**6), st.integers(1, 255))
    def flip(path, where, mask):
        data = bytearray(originals[path])
        data[where % len(data)] ^= mask
        path.write_bytes(data)
        faults = boundary.check(RunState.read(finished)).faults
        path.write_bytes(originals[path])
        assert faults

    flip()


@pytest.mark.parametrize(
    ("champions", "is_promoting", "faults"), [([NEW], True, 0), ([NEW], False, 2), ([OLD, NEW], True, 2)]
)
def test_only_the_first_promotion_may_lack_its_file_and_its_ref(champions, is_promoting, faults):
    facts = replace(SOUND, champions=champions, is_promoting=is_promoting, champion_file=None, champion_ref=None)
    assert len(assess(facts).faults) == faults and assess(replace(facts, champion_ref="other")).faults


def test_with_an_empty_ledger_any_champion_or_session_is_a_fault():
    assert [len(assess(facts).faults) for facts in (Facts(), Facts(sessions=1), Facts(champion_file={}))] == [0, 1, 1]
