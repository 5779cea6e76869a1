import os

from relay.supervisor import upgrade
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.inbox import NoteRequest
from relay.supervisor.store.state_folder import state_directory


def test_a_folder_in_the_platforms_own_place_moves_and_its_old_paths_still_lead_there(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade, "user_state_path", lambda name: tmp_path / "Application Support" / name)
    old, new = tmp_path / "Application Support/relay/teams/pair-1", state_directory() / "teams/pair-1"
    for folder, name in ((old, "session.json"), (new, "other")):
        folder.mkdir(parents=True)
        (folder / name).write_text(name)

    upgrade.move_state_folder(new)
    upgrade.move_state_folder(new)
    assert os.listdir(new) == ["session.json"] and (old / "session.json").samefile(new / "session.json")
    assert len(list(new.parent.glob("pair-1.*/other"))) == 1


def test_a_move_of_requests_that_was_cut_short_doubles_none_and_keeps_what_it_cannot_read(tmp_path):
    paths = EnginePaths(tmp_path, tmp_path, tmp_path)
    old = {"notes/17-ab.md": "Hurry", "retries/a.json": '{"key": "k", "after_session": 2}', "retries/b.json": "{"}
    for _ in range(2):
        for name, text in old.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        upgrade.move_requests(paths)
    paths.inbox.put(NoteRequest(text="Later"))

    retry, *notes = paths.inbox.waiting().values()
    assert (retry.key, [note.text for note in notes]) == ("k", ["Hurry", "Later"])
    assert os.listdir(tmp_path / "retries") == ["b.json"]
