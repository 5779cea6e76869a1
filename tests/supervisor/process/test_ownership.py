import threading

from relay.supervisor.process import ownership
from relay.supervisor.process.ownership import Process
from relay.supervisor.store import files


def test_a_process_that_starts_while_the_list_is_trimmed_stays_listed(tmp_path, monkeypatch):
    listing, replace = tmp_path / "ownership.md", files.replace
    ownership.enlist(listing, [Process(0, "gone", "old")] * 10_000, "an earlier session")
    other_slot = threading.Thread(target=ownership.enlist, args=(listing, [ownership.myself()], "a new session"))

    def replace_after_the_other_slot(*args, **options):
        other_slot.start()
        other_slot.join(0.2)  # It cannot finish while the list is locked.
        replace(*args, **options)

    monkeypatch.setattr(files, "replace", replace_after_the_other_slot)
    ownership.trim(listing)
    other_slot.join()

    assert listing.stat().st_size < ownership.MAX_BYTES and "a new session" in listing.read_text()
