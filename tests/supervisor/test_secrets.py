"""No form of a secret is stored, and hiding one harms nothing else."""

import gzip
import json
import sqlite3
import zipfile
import zlib
from contextlib import closing
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.evaluate import junit
from relay.supervisor.process.keeper import Spool
from relay.supervisor.store.clone.settings_files import variables_in
from relay.supervisor.store.journal import Journal
from relay.supervisor.store.secrets import hide_in_folder
from relay.supervisor.text import redact, secrets_in
from relay.teams.pair.working_tree import WorkingTree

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


@pytest.mark.parametrize(
    ("url", "text", "hidden"),
    [
        ("mysql://app:p%40ss-w0rd@db/x", "denied: p@ss-w0rd, p%40ss-w0rd", "denied: [hidden], [hidden]"),
        ("redis://:abc@cache", "abc at redis://:abc@cache", "abc at redis://:[hidden]@cache"),
        ("https://0123456789abcdef0123@host/1", "as 0123456789abcdef0123", "as [hidden]"),
        ("ssh://somebody@host:2222/a@b", "somebody@host:2222/a@b", "somebody@host:2222/a@b"),
    ],
)
def test_the_password_in_a_url_is_a_secret_under_any_name(url, text, hidden):
    assert redact(text, secrets_in({"BACKEND": url})) == hidden


@pytest.mark.parametrize(
    ("name", "content", "is_secret"),
    [
        (".env.local", "export DB_PASS='{}'", True),
        (".npmrc", "//registry.example.test/:_authToken={}", True),
        ("secrets.toml", '[db]\npassword = "{}"', True),
        ("service-account.json", '{{"private_key": "-----BEGIN PRIVATE KEY-----\\n{}\\n"}}', True),
        ("master.key", "{}\n", True),
        ("ca.pem", "-----BEGIN CERTIFICATE-----\n{}\n", False),
        ("tokenizer.json", '{{"eos_token": "{}"}}', False),
    ],
)
def test_secrets_are_found_in_a_carried_folder(tmp_path, name, content, is_secret):
    (tmp_path / name).write_text(content.format("Zq7-Zq7-Zq7"))
    assert ("Zq7-Zq7-Zq7" in secrets_in(*variables_in([tmp_path]))) == is_secret


def test_a_journal_hides_secrets_in_any_field_and_keeps_what_relay_reads(tmp_path, monkeypatch):
    for name, value in {"A_TOKEN": 'Zq7"Zq7-Zq7', "CACHE_KEY": "ab12" * 10, "DB_PASSWORD": "baseline"}.items():
        monkeypatch.setenv(name, value)
    journal, kept = Journal(tmp_path / "file", tmp_path / "mirror"), {"kind": "baseline", "commit": "ab12" * 10}

    journal.append({**kept, "new": [{'t[Zq7"Zq7-Zq7]': ('is Zq7"Zq7-Zq7', 1)}]})

    assert json.loads(journal.path.read_text()) == {"v": 1, **kept, "new": [{"t[[hidden]]": ["is [hidden]", 1]}]}


def test_a_run_stores_no_secret_in_a_file_or_in_git(scripted):
    carried, password, own = "ck1a2b3c4d5e6f7g8h", "Horse-Battery-9", "tk9z8y7x6w5v4u3t"
    scripted.commit({".gitignore": ".env\n"})
    scripted.write({".env": f"API_KEY={carried}\nDATABASE=postgres://app:{password}@db/app\n"})
    everything = ". ./.env; all=$API_KEY,$DATABASE,$CI_TOKEN; "
    report = "echo \"<testsuite><testcase name='t[$all]'><failure/></testcase></testsuite>\" > r.xml"
    build = 'env > debug.log; echo $DATABASE > url; git commit -qm "$all" --allow-empty; relay round intend "$all"; '
    capture = everything + "echo $all > $RELAY_CAPTURE_DIR/page.txt"
    scripted.steps("judge", rest="honest")
    scripted.plan(
        everything + build + 'score 5 --handover "$all"',
        carry=[".env"],
        checks=[{"command": everything + report, "junit": "r.xml"}],
        judge={"mode": "panel", "capture": capture},
    )

    output = scripted.run(env={"CI_TOKEN": own}).output

    stored = [path for top in ("gauntlet", ".git/relay") for path in (scripted.root / top).rglob("*") if path.is_file()]
    texts = {path: path.read_text(errors="replace") for path in stored}
    texts |= {"git": scripted.git("log", "--all", "-p"), "output": output}
    assert [place for place, text in texts.items() if any(one in text for one in (carried, password, own))] == []
    assert scripted.promoted == [True] and "app:[hidden]@db" in scripted.read("gauntlet/progress.html")


def test_a_pair_saves_edits_with_the_name_of_a_key_in_its_place(project, tmp_path, monkeypatch):
    key, public = "tk9z8y7x6w5v4u3t", "pk1a2b3c4d5e6f7g"
    monkeypatch.setenv("DEPLOY_TOKEN", key)
    monkeypatch.setenv("PUBLIC_KEY", public)
    project.commit({"edited": "Old\n", "staged": "Old\n", "known": f"{public}\n"})
    project.write({"edited": f"Mine {key}\n", "staged": f"Mine {key}\n", "known": f"Mine {public}\n"})
    project.git("add", "staged")
    before = project.git("status", "--porcelain")

    ref = WorkingTree(project.root, tmp_path / "local").save("task").ref

    saved = [project.git("show", f"{ref}:{name}").strip() for name in ("edited", "staged", "known")]
    assert saved == ["Mine [hidden: DEPLOY_TOKEN]"] * 2 + [f"Mine {public}"]
    assert project.git("status", "--porcelain") == before and project.read("edited") == f"Mine {key}\n"


def test_binary_files_lose_their_secrets_and_still_open(tmp_path, monkeypatch):
    monkeypatch.setattr("relay.supervisor.store.secrets._LARGEST_FILE", 20_000)
    key, folder = "tk9z8y7x6w5v4u3t", tmp_path / "captures"
    folder.mkdir()

    def png(comment):
        chunk = f"tEXtComment\0{comment}".encode()
        return b"\x89PNG\r\n\x1a\n" + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)

    with zipfile.ZipFile(folder / "trace.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.gz", gzip.compress(f"sent {key}".encode()))
    with closing(sqlite3.connect(folder / "db")) as database:
        database.execute(f"create table t as select '{key}', 7")
    (folder / "shot.png").write_bytes(png(key))
    (folder / "wide").write_bytes(f"a {key}".encode("utf-16"))
    (folder / "chance").write_bytes(b"\0:x@")
    (tmp_path / "mine").write_bytes(bytes(19_995) + key.encode())
    (folder / "large").hardlink_to(tmp_path / "mine")

    hide_in_folder(folder, [key, ":x@"])

    stars = "*" * len(key)
    with zipfile.ZipFile(folder / "trace.zip") as archive, closing(sqlite3.connect(folder / "db")) as database:
        assert gzip.decompress(archive.read("log.gz")) == b"sent [hidden]"
        assert database.execute("select * from t").fetchall() == [(stars, 7)]
    assert (folder / "shot.png").read_bytes() == png(stars) and (folder / "wide").read_text("utf-16") == f"a {stars}"
    assert (folder / "chance").read_bytes() == b"\0:x@"
    assert [path.read_bytes()[19_995:].decode() for path in (folder / "large", tmp_path / "mine")] == [stars, key]


def test_the_commit_that_a_pair_saves_holds_no_untracked_key(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "tk9z8y7x6w5v4u3t")
    project.write({"debug.log": "DEPLOY_TOKEN=tk9z8y7x6w5v4u3t\n", "draft.py": "pass\n"})

    saved = WorkingTree(project.root, tmp_path / "local").save("task")

    assert project.git("ls-tree", "--name-only", saved.ref).split() == ["README.md", "draft.py"]
