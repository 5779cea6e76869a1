import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Stop
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.boundary import EditableInputs, Facts, Fault, assess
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


def test_a_bar_that_cannot_be_read_is_one_fault_and_each_remedy_is_told():
    facts = replace(SOUND, damage=["a", "b"], frozen_now={}, inputs_now=None, unreadable=Fault("c", "Mend it"))
    assert str(assess(facts).stop) == "a fault in the record: a. b. the frozen things cannot be read: c. Mend it"


@pytest.mark.parametrize(("then", "warnings"), [(None, 0), (EditableInputs("brief", {"rounds": 1}), 1)])
def test_edited_caps_are_a_warning_once_there_is_something_to_compare(then, warnings):
    findings = assess(replace(SOUND, inputs_then=then))
    assert (findings.faults, len(findings.warnings)) == ([], warnings)


def cut_the_ledger_and_its_mirror(paths):
    for path in (paths.ledger.path, paths.ledger.mirror):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


def submit_a_commit_that_is_gone(paths):
    [line] = [line for line in map(json.loads, paths.ledger.lines()) if line["kind"] == "round"]
    paths.ledger.append(line | {"round": 2, "session": 2, "commit": "a" * 40})


def test_damage_on_disk_is_named_and_only_a_sound_record_has_its_promotion_finished(finished, tmp_path):
    harms = [
        (cut_the_ledger_and_its_mirror, "shrank, and so did its mirror"),
        (submit_a_commit_that_is_gone, "the commit of round 2 is gone"),
        (lambda paths: paths.ledger.append({"kind": "unknown"}), "line 4 "),
        (lambda paths: paths.brief.unlink(), "brief.md was deleted"),
        (lambda paths: paths.champion.write_text("{"), "champion.json does not match"),
        (lambda paths: paths.champion.write_text("[]"), "champion.json does not match"),
    ]
    for harm, words in harms:
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        paths = RunPaths.discover(shutil.copytree(finished.root, tmp_path / "copy", symlinks=True))
        state = RunState.read(paths)
        harm(paths)
        paths.promotion_marker.write_text("{}")
        assert words in assess(boundary.gather(state, mend=True)).faults[0]
        assert paths.promotion_marker.exists()

    finished.promotion_marker.write_text("{}")
    finished.ledger.path.write_text(torn := finished.ledger.path.read_text() + '{"v":')
    assert not boundary.check(RunState.read(finished)).faults
    assert finished.promotion_marker.exists() and finished.ledger.path.read_text() == torn
    boundary.gather(RunState.read(finished), mend=True)
    assert not finished.promotion_marker.exists()


@pytest.mark.parametrize("linked", ["data", "data/cases/a.txt"])
def test_a_linked_file_is_watched_alone_or_in_its_folder_and_a_copied_one_is_not(tmp_path, linked):
    case, copied = tmp_path / "data/cases/a.txt", tmp_path / "copied"
    case.parent.mkdir(parents=True, exist_ok=True)
    for path in (case, copied):
        path.write_text("hard")
    config = Config(version=1, carry=[{"path": linked, "link": True}, "copied"], sandbox={"enabled": False})
    watched = boundary.LinkedData(tmp_path, config)
    copied.unlink()
    watched.require_unchanged()
    case.write_text("easier")
    with pytest.raises(Stop, match=r"data/cases/a\.txt"):
        watched.require_unchanged()
