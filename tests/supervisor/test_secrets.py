"""No form of a secret is stored, and hiding one harms nothing else."""

import json
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.evaluate import junit
from relay.supervisor.process.spool import Spool
from relay.supervisor.text import redact, secrets_in

CORE = "Zq7"
SECRETS = st.lists(st.sampled_from([CORE, '"', "\\", "\n", "é", "😀", "<", "&", "/", "\t", " x"]), max_size=6).map(
    lambda middle: f"{CORE}-{''.join(middle)}-{CORE}"
)
PRINTERS = [
    str,
    json.dumps,
    lambda secret: json.dumps({"output": json.dumps({"key": secret})}, ensure_ascii=False),
    lambda secret: json.dumps(repr({"key": secret})),
    lambda secret: json.dumps(secret).replace("<", "\\u003c").replace("&", "\\u0026"),
    lambda secret: f"test_login[{secret.encode('unicode_escape').decode()}]",
    lambda secret: f"https://example.com/?key={quote(secret, safe='')}",
]


@given(SECRETS, st.sampled_from(PRINTERS), st.integers(1, 9))
def test_a_secret_is_hidden_however_it_is_printed_and_the_chunks_fall(tmp_path_factory, secret, printer, size):
    path, secrets = tmp_path_factory.mktemp("spool") / "stream", secrets_in({"APP_SECRET": secret})
    text = f"before\n{printer(secret)}\nafter\n"
    data, store = text.encode(), Spool(path, secrets)

    passed = b"".join(store.take(data[at : at + size]) for at in range(0, len(data), size)) + store.close()

    assert passed == path.read_bytes() == redact(text, secrets).encode()
    assert CORE.encode() not in passed and passed.startswith(b"before\n") and passed.endswith(b"\nafter\n")


@given(SECRETS)
def test_an_event_that_held_a_secret_can_still_be_read(secret):
    event = json.dumps({"text": secret, "input_tokens": 5})
    assert json.loads(redact(event, secrets_in({"APP_SECRET": secret}))) == {"text": "[hidden]", "input_tokens": 5}


def test_a_secret_is_hidden_in_xml_and_line_by_line():
    secrets = secrets_in({"A_TOKEN": "one<two&three", "SSH_KEY": "first-line-of-it\nsecond-line-of-it\n"})
    assert redact(quoteattr("t[one<two&three]"), secrets) == '"t[[hidden]]"'
    assert redact("E  first-line-of-it\nE  second-line-of-it", secrets) == "E  [hidden]\nE  [hidden]"


def test_output_that_only_begins_like_a_secret_is_kept(tmp_path):
    store = Spool(tmp_path / "stream", secrets_in({"APP_SECRET": "abc\ndefghi"}))
    assert store.take(b"abc\n") + store.close() == b"abc\n" == (tmp_path / "stream").read_bytes()


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("See db/postgres/init.sql, postgres.conf, lib/postgres and test_postgres_pool.", None),
        ("Start docker-postgres, not postgresql.", None),
        ("POSTGRES_PASSWORD=postgres", "POSTGRES_PASSWORD=[hidden]"),
        ("postgres://app:postgres@db/app", "postgres://app:[hidden]@db/app"),
        ('"It is:\\npostgres." mysql -ppostgres', '"It is:\\n[hidden]." mysql -p[hidden]'),
    ],
)
def test_a_secret_that_is_a_common_word_stays_in_paths_and_names(text, hidden):
    assert redact(text, secrets_in({"POSTGRES_PASSWORD": "postgres"})) == (hidden or text)


def report_of(folder, secret, outcome=""):
    (folder / "r.xml").write_text(
        f"<testsuite><testcase name={quoteattr(f't[{secret}]')}>{outcome}</testcase></testsuite>"
    )
    return junit.read(folder / "r.xml", folder)


@given(SECRETS)
def test_a_secret_in_a_tests_name_is_hidden(tmp_path_factory, secret):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("APP_SECRET", secret)
        assert report_of(tmp_path_factory.mktemp("junit"), secret).tests == {"t[[hidden]]": "pass"}


def test_a_test_is_the_same_one_whether_or_not_its_name_was_hidden_at_that_start(tmp_path, monkeypatch):
    shown = report_of(tmp_path, "postgres")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    hidden = report_of(tmp_path, "postgres", "<failure/>")

    assert junit.align(hidden, shown) == {"t[postgres]": "fail"}
    assert junit.align(shown, hidden) == {"t[[hidden]]": "pass"}
