import os
import stat
import subprocess

import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.store.lock import is_held, locked


def test_durable_writes_sync_the_file_and_then_its_folder(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append("folder" if stat.S_ISDIR(os.fstat(fd).st_mode) else "file")
    )
    files.append(tmp_path / "log", b"1")
    files.append(tmp_path / "log", b"2")
    files.replace(tmp_path / "state", "3")
    assert synced == ["file", "folder", "file", "file", "folder"]


def test_a_failed_replacement_keeps_the_old_content_and_names_the_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    files.replace(tmp_path / "state", "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"/state'"):
        files.replace(tmp_path / "state", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("state", "old")]


def test_a_lock_is_refused_while_held_and_children_do_not_inherit_it(tmp_path):
    path = tmp_path / "lock"
    with locked(path, timeout=0, refusal=""):
        child = subprocess.Popen(["sleep", "600"], close_fds=False)
        assert is_held(path)
        with pytest.raises(RelayError, match="taken"), locked(path, timeout=0, refusal="taken"):
            pass
    is_still_held = is_held(path)
    child.kill()
    child.wait()
    assert not is_still_held
