"""Whatever a CLI prints or logs, no parser raises, miscounts or grows without bound."""

import json
import pickle
import tomllib
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay.supervisor.harness.base import Tokens
from relay.supervisor.harness.launching import read_settings, toml
from relay.supervisor.harness.reading import LogTail, ReplyTotals
from relay.supervisor.harness.refusals import reset_time
from relay.supervisor.harness.registry import CLIS
from tests.supervisor.harness.captured import CAPTURES, SESSION_ID, events, put, replay, request_for

ODD = [None, True, -1, 1e400, 10**30, 0.5, "", "x", "\ud800\0*[", [], [None], [[]], {}, {"type": []}]
TEXT = st.text(st.characters(codec="utf-8"), max_size=12)
PLAIN = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
THREAD = events("codex", "sigterm")[0]["thread_id"]
LOGS = {
    "claude": f".claude/projects/p/{SESSION_ID}.jsonl",
    "codex": f".codex/sessions/1/1/1/rollout-1-{THREAD}.jsonl",
    "gemini": "scratch/home/.gemini/tmp/p/chats/s.jsonl",
    "copilot": f"scratch/copilot/session-state/{SESSION_ID}/events.jsonl",
    "opencode": "scratch/plugin-log.jsonl",
}
NOON = datetime(2026, 12, 25, 12, tzinfo=UTC).timestamp()


def damaged(value, chance):
    if chance.random() < 0.08:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items()}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("cli", CLIS)
@settings(max_examples=60)
@given(chance=st.randoms(use_true_random=True))
def test_a_reader_takes_any_value_in_any_field(cli, chance):
    captures = sorted(path.stem for path in (CAPTURES / cli).iterdir())
    real = [event for name in chance.sample(captures, 3) for event in events(cli, name)]
    stream = [{key: damaged(value, chance) for key, value in event.items()} for event in real]
    put(LOGS.get(cli, "scratch/failure.json"), "".join(f"{json.dumps(event)}\n" for event in stream))

    progress = replay(cli, [{"type": "thread.started", "thread_id": THREAD}, *stream], chance.choice([0, 1, -9, None]))

    assert all(isinstance(bucket, int) and bucket >= 0 for bucket in astuple(progress.tokens))
    assert progress.cost_usd is None or progress.cost_usd >= 0
    assert all(isinstance(text, str) for text in (progress.result, progress.action, *progress.denied))
    assert all(isinstance(CLIS[cli].describe(event), str | None) for event in stream)


@pytest.mark.parametrize(
    ("cli", "capture", "name"),
    [
        ("claude", "perm_default", "_00"),
        ("grok", "sigterm", "call_"),
        ("codex", "sigterm", "item_"),
        ("gemini", "sigterm", "command_179"),
        ("opencode", "permission-rejected", "prt_"),
    ],
)
def test_a_readers_memory_stops_growing(cli, capture, name):
    reader, text = CLIS[cli].reader(request_for(cli)), json.dumps(events(cli, capture))
    sizes = []
    for start in (10_000, 20_000):
        for number in range(start, start + 1100):
            for event in json.loads(text.replace(name, f"{name}{number}")):
                reader.feed(event)
        sizes.append(len(pickle.dumps(reader)))

    assert sizes[1] <= sizes[0] + 100


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 99))))
def test_a_reply_that_is_reported_again_counts_once_at_its_largest(reports):
    tally = ReplyTotals()
    for reply, output in reports:
        tally.add(reply, Tokens(output=output))

    largest = dict(sorted(reports))
    assert (tally.replies, tally.tokens) == (len(largest), Tokens(output=sum(largest.values())))


@given(st.lists(st.dictionaries(TEXT, TEXT, min_size=1, max_size=2), max_size=3), st.integers(7, 60))
def test_a_log_gives_each_line_once_however_it_is_written(lines, step):
    content = b"".join(b"{\xff no\n" + json.dumps(line, ensure_ascii=False).encode() + b"\n" for line in lines)
    path = Path.home() / "log"
    tail, seen = LogTail(path), []
    for size in range(0, len(content) + step, step):
        path.write_bytes(content[:size])
        seen += tail.read(b"{")

    assert seen == lines


def test_a_huge_line_in_a_log_is_skipped():
    put("log", json.dumps({"a": "x" * 20_000_000}) + '\n{"a": 1}\n')

    assert list(LogTail(Path.home() / "log").read(b'"a"')) == [{"a": 1}]


@given(PLAIN)
def test_toml_reads_back(value):
    assert tomllib.loads(f"value = {toml(value)}") == {"value": value}


@given(PLAIN)
def test_settings_may_have_a_bom_comments_and_a_last_comma(value):
    put("settings.json", f'\ufeff// a "note\r\n{{"url": "http://x/*", /* b */ "value": {json.dumps(value)},\r\n}}')

    assert read_settings(Path.home() / "settings.json") == {"url": "http://x/*", "value": value}


@pytest.mark.parametrize(
    ("message", "hours"),
    [
        ("You've hit your limit · resets 3pm (UTC)", 3),
        ("resets 12:30am (UTC)", 12.5),
        ("resets 11am (UTC)", 23),
        ("resets 12pm (UTC)", 0),
        ("resets 3pm (America/New_York)", 8),
        ("resets Dec 27, 7pm (UTC)", 55),
        ("resets Jan 1 at 12pm (UTC)", 168),
        ("Your quota will reset after 2h30m0s.", 2.5),
        ("Please retry in 1800.0s", 0.5),
        ("try again in 1 day 2 hours", 26),
    ],
)
def test_reset_times(message, hours):
    assert reset_time(message, NOON) == NOON + hours * 3600


@given(
    st.from_regex(r"resets (Feb \d\d, (\d{4} )?)?\d\d?(:\d\d)?[ap]m( \([\w/+-]{1,9}\))?", fullmatch=True)
    | st.from_regex(r"retry in (\d{1,12}[dhms]){1,5}", fullmatch=True)
    | st.text()
)
def test_any_message_gives_a_time_or_none(message):
    assert isinstance(reset_time(message, NOON), float | None)
