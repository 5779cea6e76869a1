import io
from pathlib import Path

import pytest

from relay.supervisor.store.journal import MAX_LINE_BYTES, Journal, parse_line


@pytest.fixture
def journal(tmp_path):
    made = Journal(tmp_path / "log.jsonl", tmp_path / "mirror/log.jsonl")
    for number in range(3):
        made.append({"number": number, "text": "é"})
    return made


def test_an_append_cut_at_any_byte_leaves_the_old_lines_or_the_new(journal):
    old, line = journal.path.read_bytes(), b'{"v":1,"number":3}'
    in_mirror = [(line[:cut], b"") for cut in range(len(line))]
    in_file = [(line, (line + b"\n")[:cut]) for cut in range(len(line) + 2)]
    for mirrored, written in in_mirror + in_file:
        journal.mirror.write_bytes(old + mirrored)
        journal.path.write_bytes(old + written)
        assert not journal.compare().is_damaged and b"".join(journal.lines()) == old

        journal.settle()
        expected = old + line + b"\n" if mirrored == line else old
        assert journal.path.read_bytes() == journal.mirror.read_bytes() == expected


def test_a_line_that_is_finished_while_it_is_read_is_not_read_in_two(journal, monkeypatch):
    old = journal.mirror.read_bytes()

    class Growing(io.BytesIO):
        def readline(self, limit):
            line = super().readline(limit)
            if line and not line.endswith(b"\n"):
                self.seek(-self.write(b"\n"), io.SEEK_CUR)
            return line

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_: Growing(old + b'{"v":1,"number":3}'))
        lines = list(journal.lines())
    assert b"".join(lines) == old


@pytest.mark.parametrize(
    ("edit", "state"),
    [
        (lambda lines: lines[:-1], "shrank"),
        (lambda lines: [], "shrank"),
        (lambda lines: [lines[0], lines[1][:5]], "shrank"),
        (lambda lines: lines[1:], "rewritten"),
        (lambda lines: [lines[0], lines[1].replace(b":1,", b":2,"), lines[2]], "rewritten"),
        (lambda lines: [*lines, lines[0]], "foreign"),
    ],
)
def test_an_edit_is_damage_and_settling_does_not_hide_it(journal, edit, state):
    edited = b"".join(edit(journal.path.read_bytes().splitlines(keepends=True)))
    journal.path.write_bytes(edited)
    assert journal.settle().state == journal.compare().state == state
    assert journal.path.read_bytes() == edited


def test_an_append_after_a_torn_line_starts_a_line_of_its_own_and_keeps_the_fragment(journal):
    journal.path.write_bytes(journal.path.read_bytes() + b'{"half')
    journal.append({"number": 3})
    assert [parse_line(line)["number"] for line in journal.path.read_bytes().splitlines()] == [0, 1, 2, 3]
    assert journal.mirror.with_suffix(".torn").read_bytes() == b'{"half\n'


def test_a_line_past_the_limit_is_neither_written_nor_read(journal):
    with pytest.raises(ValueError, match="limit"):
        journal.append({"text": "x" * MAX_LINE_BYTES})
    assert len(list(journal.lines())) == 3
    with pytest.raises(ValueError, match="not JSON"):
        parse_line(b"[" * 100_000)
