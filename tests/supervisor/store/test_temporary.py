import subprocess
import sys
import tempfile

import pytest

from relay.supervisor.store.temporary import delete_abandoned, temporary_folder

KILLED = """
import os
from relay.supervisor.store.temporary import temporary_folder
with temporary_folder("compare-") as folder:
    (folder / "read-only").mkdir(0o500)
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def system_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path


def test_a_folder_goes_when_its_block_ends_even_by_an_error(system_folder):
    with pytest.raises(KeyError), temporary_folder() as folder:
        (folder / "file").touch()
        raise KeyError
    assert list(system_folder.iterdir()) == []


def test_only_the_folders_of_dead_processes_are_abandoned(system_folder):
    (system_folder / "relay-notes").mkdir()
    subprocess.run([sys.executable, "-c", KILLED])
    assert list(system_folder.glob("compare-*/read-only"))

    with temporary_folder() as in_use:
        delete_abandoned()
        assert in_use.is_dir()

    assert [path.name for path in system_folder.iterdir()] == ["relay-notes"]
