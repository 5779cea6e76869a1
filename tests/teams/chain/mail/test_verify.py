import json

import pytest

from relay.supervisor.errors import RelayError


def rewrite(chain, change):
    path = chain.root / "ledger.jsonl"
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


def without_hashes(lines):
    return [
        json.dumps({k: v for k, v in json.loads(line).items() if k not in ("hash", "prev")}) + "\n" for line in lines
    ]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda lines: [lines[0].replace("welcome", "unwelcome"), *lines[1:]], "line 1: #0 was edited"),
        (lambda lines: [*lines[:2], lines[2].replace("greets", "frowns")], "line 3: #2 was edited"),
        (lambda lines: [lines[0], lines[2]], "line 2: seq gap"),
        (lambda lines: [lines[1], lines[0], lines[2]], "line 1: seq gap"),
        (lambda lines: lines[:2], "the tail was cut"),
        (lambda lines: [*lines[:2], lines[2][:40]], "the tail was cut"),
        (lambda lines: [], "the tail was cut"),
        (lambda lines: [lines[0], "[]\n", *lines[1:]], "line 2 has no seq"),
        (lambda lines: [*lines, *without_hashes([lines[2].replace('"seq":2', '"seq":3')])], "#3 has no hash"),
        (lambda lines: without_hashes([lines[0].replace("welcome", "x"), *lines[1:]]), "not the ones that head.json"),
    ],
)
def test_tampering_is_caught(chain, change, problem):
    chain.specify()
    rewrite(chain, change)
    assert problem in chain("verify", code=1)


def test_line_ends_blank_lines_and_a_byte_order_mark_are_no_tampering(chain):
    chain.specify()
    rewrite(chain, lambda lines: ["\ufeff", "\r\n\r\n".join(line.strip() for line in lines)])
    chain.send("examiner>builder", "verdict", "Again", "--reply", 0)
    assert chain("verify").startswith("OK: 4 messages")


def test_nothing_is_sent_on_top_of_a_cut_tail_until_it_is_accepted(chain):
    chain.specify()
    chain("ack", "--as", "builder", "--seq", 2)
    rewrite(chain, lambda lines: lines[:2])
    with pytest.raises(RelayError, match="missing from its end"):
        chain.send("examiner>builder", "expectation", "E1: New")
    assert "anchored 2 messages" in chain("rebuild", "--accept")
    chain.send("examiner>builder", "expectation", "E1: New")
    assert chain("verify").startswith("OK: 3") and "New" in chain("inbox", "--as", "builder")


def test_a_lost_anchor_is_reported_and_an_edit_cannot_be_accepted(chain):
    chain.specify()
    (chain.root / "head.json").unlink()
    assert "head.json is missing" in chain("verify", code=1)
    rewrite(chain, lambda lines: [lines[0].replace("welcome", "x"), *lines[1:]])
    assert "cannot be accepted" in chain("rebuild", "--accept", code=1)


def test_the_originals_ledger_verifies_as_far_as_it_can_and_is_sealed_by_a_send(original):
    rewrite(original, lambda lines: [line.replace('"ts":', '"when":') for line in lines])
    before = original.snapshot()
    said = original("verify")
    assert "no hashes" in said and "OK: 4 messages" in said and original.snapshot() == before
    original.send("examiner>builder", "expectation", "E1: Hi")
    assert original("verify").startswith("OK: 5 messages")
    rewrite(original, lambda lines: [lines[0].replace("greeting", "pony"), *lines[1:]])
    assert "one of them was changed" in original("verify", code=1)


def test_a_line_that_breaks_the_topology_fails(original):
    rewrite(original, lambda lines: [lines[0].replace('"interpreter"', '"builder"'), *lines[1:]])
    assert "line 1: topology violation" in original("verify", code=1)
