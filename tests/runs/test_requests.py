"""The user's requests, from the inbox to the ledger."""

import pytest

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.store.inbox import NoteRequest
from relay.supervisor.workflow import driver


@pytest.fixture
def ratchet(scripted):
    return workflow(RunPaths.discover(scripted.root))


def test_a_stop_that_comes_as_the_lock_is_taken_is_kept_and_a_used_one_is_not(ratchet, monkeypatch):
    ratchet.ask_to_stop()
    used, hold_lock = ratchet.shared.inbox.stops(), driver.hold_lock

    def with_a_stop(paths):
        ratchet.ask_to_stop()
        return hold_lock(paths)

    monkeypatch.setattr(driver, "hold_lock", with_a_stop)
    with driver.lock(ratchet):
        (kept,) = ratchet.shared.inbox.stops()
    assert kept not in used


def test_a_stop_reaches_a_supervisor_that_has_not_announced_itself_yet(scripted, ratchet):
    with driver.lock(ratchet):
        assert "it will stop" in scripted.relay("stop").stdout
        assert ratchet.shared.inbox.has_stop


def test_requests_to_a_live_run_are_lines_and_its_stop_does_not_hold_up_the_next_start(scripted):
    scripted.plan("mark working; await go; score 90", "score 80")
    process = scripted.start("run")
    scripted.marked("working")
    scripted.relay("note", "Mind the cache.", "s3cret-value-42", env={"APP_TOKEN": "s3cret-value-42"})
    scripted.relay("stop")
    scripted.release("go")
    assert "`relay stop` asked for it" in process.communicate()[0] and scripted.promoted == [True]

    scripted.run()
    assert [line["kind"] for line in scripted.ledger() if "id" in line] == ["note", "stop"]
    assert scripted.ledger("note")[0]["text"] == "Mind the cache. [hidden]"
    assert "Mind the cache." in scripted.prompt(2) and scripted.promoted == [True, True]


def test_a_request_that_a_crash_left_behind_counts_once_and_a_damaged_one_is_set_aside(scripted, ratchet):
    inbox, note = ratchet.shared.inbox, NoteRequest(text="Only once.")
    scripted.plan("score 90", "score 80")
    inbox.put(note)
    scripted.run("--max-rounds", 1)
    inbox.put(note)
    (inbox.folder / "1.note.json").write_text("{")

    assert "cannot be read, and is set aside" in scripted.run().stdout
    assert len(scripted.ledger("note")) == 1 and [path.name for path in inbox.folder.iterdir()] == ["1.note.unreadable"]
    assert "Only once." in scripted.prompt(1) and "Only once." not in scripted.prompt(2)
