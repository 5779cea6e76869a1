"""Frames over real pipes, and files in transfer."""

import os
import random
import stat
from io import BytesIO

import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.remote import channel, transfer
from relay.supervisor.remote.channel import BrokenChannel, Channel
from relay.supervisor.remote.messages import UploadDone, WorkerNotice
from relay.supervisor.remote.transfer import FileBatch, FileInfo
from tests.support import wait_for


def wire(*messages):
    """What a channel writes for these."""
    (source, unused), (reading, sink) = os.pipe(), os.pipe()
    sender = Channel(source, sink)
    for message in messages:
        sender.send(*message)
    sender.close()
    with open(reading, "rb") as written, open(unused, "wb"):
        return written.read()


@pytest.fixture
def hearing(tmp_path):
    opened = []

    def open_on(data):
        (path := tmp_path / str(len(opened))).write_bytes(data)
        opened.append(Channel(os.open(path, os.O_RDONLY), os.open(os.devnull, os.O_WRONLY)))
        return lambda one=opened[-1]: wait_for(one.take, "a message")

    yield open_on
    for one in opened:
        one.close()


def test_a_long_message_and_its_file_arrive_whole_in_short_lines(hearing):
    text, content = "naïve \udcff\n" * 50_000, random.Random(1).randbytes(500_000)
    data = wire((WorkerNotice(text=text), BytesIO(content)), (UploadDone(),))
    take = hearing(data)

    first, second = take(), take()

    assert (first.open(WorkerNotice).text, first.file.read(), second.file.read()) == (text, content, b"")
    assert data.isascii() and max(map(len, data.splitlines())) < channel.MAX_FRAME_BYTES
    with pytest.raises(BrokenChannel, match="closed the connection"):
        take()


def test_a_login_banner_is_skipped_and_later_noise_is_not(hearing):
    take = hearing(b"Last login: \xff\nno newline" + wire((UploadDone(),)) + b"stray words\n" + wire((UploadDone(),)))

    assert take().holds(UploadDone)
    with pytest.raises(BrokenChannel, match="not Relay's protocol: stray words"):
        take()


def test_a_message_that_is_cut_off_never_arrives(hearing):
    with pytest.raises(BrokenChannel):
        hearing(wire((WorkerNotice(text="x" * 200_000),))[:-5])()


def test_limits_of_size_hold(hearing, monkeypatch):
    with pytest.raises(BrokenChannel, match="not Relay's protocol"):
        hearing(b"x" * 2 * channel.MAX_BANNER_BYTES + wire((UploadDone(),)))()
    long = wire((WorkerNotice(text="x" * 200_000),))
    monkeypatch.setattr(channel, "MAX_MESSAGE_BYTES", 100_000)
    with pytest.raises(RelayError, match="past the limit"):
        wire((WorkerNotice(text="x" * 200_000),))
    with pytest.raises(BrokenChannel, match="past the limit"):
        hearing(long)()


def test_a_parcel_keeps_contents_modes_and_links(tmp_path):
    (source := tmp_path / "source" / "tools").mkdir(parents=True)
    (source / "run").write_text("#!/bin/sh\n")
    (source / "run").chmod(0o750)
    (source / "empty").mkdir()
    (source / "link").symlink_to("run")
    parcel, contents = transfer.pack(source.parent, transfer.scan(source.parent))

    with contents:
        contents.seek(0)
        transfer.unpack(tmp_path / "target", parcel, contents)

    assert transfer.scan(tmp_path / "target") == transfer.scan(source.parent)
    assert (tmp_path / "target/tools/link").read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("name", ["../escaped", "{folder}/escaped", "link/escaped"])
def test_a_parcel_writes_nothing_outside_its_folder(tmp_path, name):
    items = {
        "link": FileInfo(mode=stat.S_IFLNK, link=str(tmp_path)),
        name.format(folder=tmp_path): FileInfo(mode=stat.S_IFREG),
    }

    with pytest.raises(BrokenChannel, match="outside its folder"):
        transfer.unpack(tmp_path / "target", FileBatch(items=items), BytesIO())

    assert not (tmp_path / "escaped").exists()
