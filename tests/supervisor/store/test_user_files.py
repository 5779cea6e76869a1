import pytest

from relay.supervisor.errors import RelayError
from relay.supervisor.harness.launching import read_settings
from relay.supervisor.store.user_files import decode, read_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "é", "Café ☕\r\nau lait\r\n"])
def test_every_byte_order_mark_is_read(encoding, text):
    assert decode(f"\ufeff{text}".encode(encoding), "notes") == text.replace("\r\n", "\n")


@pytest.mark.parametrize("data", ["Café".encode("latin-1"), b"text\0more", b"\0\0\0\0"])
def test_bytes_that_are_no_text_are_refused(data):
    with pytest.raises(RelayError) as caught:
        decode(data, "notes")
    assert caught.value.remedy == "Save it as UTF-8."


def test_a_full_stop_in_a_name_does_not_move_the_remedy(tmp_path):
    (path := tmp_path / "Mr. Smith.json").write_text('{"a. B": 1, "a. B": 2}')
    with pytest.raises(RelayError) as caught:
        read_json(path)
    assert (caught.value.problem, caught.value.remedy) == (f"{path}: the key 'a. B' appears twice.", "Keep one.")
    assert str(caught.value) == f"{path}: the key 'a. B' appears twice. Keep one."


def test_a_clis_settings_may_have_a_comment_after_a_trailing_comma(tmp_path):
    (path := tmp_path / "settings.json").write_text('{"a":1, // note\n}')
    assert read_settings(path) == {"a": 1}
