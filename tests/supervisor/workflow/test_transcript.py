import tracemalloc

from relay.supervisor.harness.adapters.command import describe
from relay.supervisor.workflow.logs import MAX_LINE_BYTES, SHOWN_CHARACTERS, Transcript


def test_a_line_is_shown_once_and_only_when_it_is_whole(tmp_path):
    transcript = Transcript(tmp_path, describe)
    assert list(transcript.news(is_over=False)) == []
    with (tmp_path / "stream.jsonl").open("wb", buffering=0) as stream:
        stream.write(b'{"type":"text","text":"one"}\n{"type":"text",')
        assert list(transcript.news(is_over=False)) == ["one"]
        stream.write(b'"text":"two"}\n{"type":"noise"}\n{"mine":1}\n[1]\n\xff cut')
    assert list(transcript.news(is_over=True)) == ["two", '{"mine":1}', "[1]", "\ufffd cut"]


def test_a_huge_line_is_cut_in_bounded_memory(tmp_path):
    with (tmp_path / "stream.jsonl").open("wb") as stream:
        stream.writelines([b"[" * MAX_LINE_BYTES] * 10 + [b"\nafter\n"])
    tracemalloc.start()
    lines = list(Transcript(tmp_path, describe).news(is_over=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [len(line) for line in lines] == [SHOWN_CHARACTERS, 5] and peak < 6 * MAX_LINE_BYTES
