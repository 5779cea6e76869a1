import json

import pytest

from relay.supervisor.config.load import Overrides, load_config
from relay.supervisor.errors import RelayError
from relay.supervisor.text import parse_tokens
from tests.support import REPOSITORY

SAMPLE = json.dumps({"version": 1, "harness": {"name": "grok"}, "caps": {"tokens": "5M"}, "checks": ["é"]}, indent=2)


def load(folder, content, name="relay.json"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(folder)


def test_everything_but_the_version_has_a_default(tmp_path):
    config = load(tmp_path, '{"version": 1}')
    assert (config.harness.name, config.harness.max_turns, config.judge.kind) == ("claude", 200, "panel")
    assert list(config.caps.model_dump().values()) == [20, 200_000_000, None, None, 5]


def test_relays_own_configuration_loads():
    assert load_config(REPOSITORY).checks


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (SAMPLE.encode("utf-8-sig"), "relay.json"),
        (SAMPLE.encode("utf-16"), "relay.json"),
        ("\n" + SAMPLE.replace("\n", "\r\n\r\n"), "relay.json"),
        (SAMPLE.replace("grok", "Grok").replace("caps", "CAPS").replace("5M", "5m"), "Relay.JSON"),
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(tmp_path, content, name):
    config = load(tmp_path, content, name)
    assert (config.harness.name, config.caps.tokens, config.checks[0].command) == ("grok", 5_000_000, "é")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"version": 1, "caps": {"round": 3}}', 'unknown key "caps.round". Did you mean "rounds"'),
        ('{"version": 1, "max_turns": 3}', 'belongs under "harness"'),
        ('{"version": 1, "checks": [{"comand": "x"}]}', 'Did you mean "command"'),
        ("{}", 'Add "version": 1'),
        ('{"version": 2}', "format version 2"),
        ('{"version": 1,}', "Remove the comma"),
        ('{"version": 1 // one\n}', "no comments"),
        ("{\u201cversion\u201d: 1}", "straight double quotes"),
        ('{"version": 1, "caps": {"usd": 1, "usd": null}}', "appears twice"),
        ('{"version": 1, "caps": {"usd": 1, "USD": null}}', "letter case"),
        ('{"version": 1, "caps": {"usd": NaN}}', "NaN"),
        ('{"version": 1, "caps": {"usd": 1e999}}', "caps.usd"),
        ('{"version": 1, "caps": {"rounds": 0}}', "caps.rounds"),
        ('{"version": 1, "caps": {"rounds": true}}', "caps.rounds"),
        ('{"version": 1, "caps": {"tokens": "lots"}}', "5M"),
        ('{"version": 1, "harness": {"name": "command"}}', "needs a program"),
        ('{"version": 1, "judge": {"mode": "metric"}}', "needs a command"),
        ('{"version": 1, "judge": {"command": "x", "pattern": "("}}', "regular expression"),
        ('{"version": 1, "protect": ["../x"]}', "relative to the repository"),
        ('{"version": 1, "setup": "a\\u0000"}', "NUL"),
        ("", "is empty"),
        ("[]", "JSON object"),
        (b'{"version": 1, "setup": "\xe9"}', "Save it as UTF-8"),
        pytest.param("[" * 500_000, "nested deeper", id="deep"),
        pytest.param(" " * 2**21, "larger than the limit", id="large"),
    ],
)
def test_a_bad_file_is_named_with_the_cause_and_the_fix(tmp_path, content, words):
    with pytest.raises(RelayError) as caught:
        load(tmp_path, content)
    assert words in str(caught.value) and "relay.json" in str(caught.value) and caught.value.code == 2


def test_an_error_never_repeats_a_value(tmp_path):
    with pytest.raises(RelayError) as caught:
        load(tmp_path, '{"version": 1, "harness": {"env": {"KEY": ["a-secret"]}, "args": "a-secret"}}')
    assert "a-secret" not in str(caught.value)


def test_another_harness_by_flag_drops_the_settings_made_for_the_first(tmp_path):
    config = load(tmp_path, '{"version": 1, "harness": {"model": "opus", "args": ["--x"], "max_turns": 9}}')
    other = Overrides("grok", None, {"rounds": 3}).apply(config)
    assert (other.harness.model, other.harness.args, other.harness.max_turns, other.caps.rounds) == (None, [], 9, 3)
    assert Overrides("claude").apply(config) == config


def test_a_whole_number_may_be_written_with_a_point(tmp_path):
    caps = load(tmp_path, '{"version": 1, "caps": {"rounds": 7.0, "tokens": 2e6}}').caps
    assert (caps.rounds, caps.tokens) == (7, 2_000_000)


def test_token_amounts():
    assert [parse_tokens(text) for text in ("5M", "200k", "1.5m", " 7 ", "1,000")] == [5e6, 2e5, 1.5e6, 7, 1000]
    for text in ("", "-5", "0", "1.5", "5MB", "1,5M", "nan"):
        with pytest.raises(ValueError, match="token amount"):
            parse_tokens(text)
