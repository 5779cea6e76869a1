"""Frames over real pipes, and files in parcels."""

import os
import random
import stat
from io import BytesIO

import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.remote import channel, parcels
from relay.supervisor.remote.channel import Broken, Channel
from relay.supervisor.remote.messages import Done, Said
from relay.supervisor.remote.parcels import Item, Parcel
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
    data = wire((Said(text=text), BytesIO(content)), (Done(),))
    take = hearing(data)

    first, second = take(), take()

    assert (first.open(Said).text, first.file.read(), second.file.read()) == (text, content, b"")
    assert data.isascii() and max(map(len, data.splitlines())) < channel.MAX_FRAME_BYTES
    with pytest.raises(Broken, match="closed the connection"):
        take()


def test_a_login_banner_is_skipped_and_later_noise_is_not(hearing):
    take = hearing(b"Last login: \xff\nno newline" + wire((Done(),)) + b"stray words\n" + wire((Done(),)))

    assert take().holds(Done)
    with pytest.raises(Broken, match="not Relay's protocol: stray words"):
        take()


def test_a_message_that_is_cut_off_never_arrives(hearing):
    with pytest.raises(Broken):
        hearing(wire((Said(text="x" * 200_000),))[:-5])()


def test_limits_of_size_hold(hearing, monkeypatch):
    with pytest.raises(Broken, match="not Relay's protocol"):
        hearing(b"x" * 2 * channel.MAX_BANNER_BYTES + wire((Done(),)))()
    long = wire((Said(text="x" * 200_000),))
    monkeypatch.setattr(channel, "MAX_MESSAGE_BYTES", 100_000)
    with pytest.raises(RelayError, match="past the limit"):
        wire((Said(text="x" * 200_000),))
    with pytest.raises(Broken, match="past the limit"):
        hearing(long)()


def test_a_parcel_keeps_contents_modes_and_links(tmp_path):
    (source := tmp_path / "source" / "tools").mkdir(parents=True)
    (source / "run").write_text("#!/bin/sh\n")
    (source / "run").chmod(0o750)
    (source / "empty").mkdir()
    (source / "link").symlink_to("run")
    parcel, contents = parcels.pack(source.parent, parcels.survey(source.parent))

    with contents:
        contents.seek(0)
        parcels.unpack(tmp_path / "target", parcel, contents)

    assert parcels.survey(tmp_path / "target") == parcels.survey(source.parent)
    assert (tmp_path / "target/tools/link").read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("name", ["../escaped", "{folder}/escaped", "link/escaped"])
def test_a_parcel_writes_nothing_outside_its_folder(tmp_path, name):
    items = {"link": Item(mode=stat.S_IFLNK, link=str(tmp_path)), name.format(folder=tmp_path): Item(mode=stat.S_IFREG)}

    with pytest.raises(Broken, match="outside its folder"):
        parcels.unpack(tmp_path / "target", Parcel(items=items), BytesIO())

    assert not (tmp_path / "escaped").exists()
