import json
import shutil

import pytest

from relay.supervisor.errors import Exit, RelayError
from relay.teams.pair import briefing
from relay.teams.pair.store import find_root
from tests.support import read_lines
from tests.teams.pair.support import Pair

OLD_TASK = "70caeb99-0831-4b44-944a-685f4f31182b"


def rewind(pair, status, iteration, by, dropped):
    """The original's sample as it was some moves earlier."""
    for path in sorted(pair.store.exchanges.iterdir())[-dropped:]:
        path.unlink()
    state = pair.state | {"status": status, "iteration": iteration, "lastActionBy": by}
    (pair.path / "state.json").write_text(json.dumps(state))


@pytest.mark.parametrize("damage", [b"", b'{"status": "wai', b"[]", b"\0" * 90, b'{"status": "completed"}', None])
def test_a_damaged_state_is_rebuilt_from_the_log(pair, damage):
    pair.until_review()
    before, path = pair.files(), pair.path / "state.json"
    path.unlink() if damage is None else path.write_bytes(damage)
    assert pair.store.read().state.status == "waiting_for_architect"
    assert pair.files() == before


def test_editing_the_state_approves_nothing(pair):
    pair.until_review("FAILED")
    true = pair.state
    forged = true | {"status": "completed", "iteration": 2, "updatedAt": true["updatedAt"] + 5}
    (pair.path / "state.json").write_text(json.dumps(forged))
    assert pair.store.read().state.status == "waiting_for_architect"
    assert pair.state == true


def test_what_a_power_cut_empties_is_derived_again(pair):
    pair.until_review()
    pair.approve()
    pair.until_review()
    before = pair.files()
    for name in before.keys() - {"pair.jsonl", "state.json"}:
        (pair.path / name).write_bytes(b"")
    pair.store.mend()
    assert pair.files() == before


def test_everything_comes_back_from_the_log_alone(pair):
    for _ in range(30):
        pair.until_review()
        pair.approve()
    before = pair.files()
    shutil.rmtree(pair.store.exchanges)
    (pair.path / "tasks.jsonl").unlink()
    (pair.path / "state.json").unlink()
    pair.store.read()
    assert pair.files() == before


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    ],
)
def test_files_saved_by_an_editor_carry_on(pair, resave):
    pair.until_review()
    for name in ("pair.jsonl", "tasks.jsonl", "state.json"):
        (pair.path / name).write_bytes(resave((pair.path / name).read_bytes()))
    pair.approve()
    pair.plan()
    pair.store.mend()
    assert [event.kind for event in pair.store.moves()] == ["plan", "directive", "report", "directive", "plan"]
    assert (pair.path / "tasks.jsonl").read_bytes().count(b"createdAt") == 2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (">>>>>>> theirs", "line 2 is invalid: it is not JSON"),
        ('{"v":2}\n', "upgrade Relay"),
        ('{"v":1,"kind":"report","taskId":"../x"}\n', "line 2 is invalid: taskId"),
        ("{" + "x" * 2**21, "longer than the limit"),
    ],
    ids=["conflict", "newer", "steering id", "huge"],
)
def test_a_bad_log_line_is_named_and_kept(pair, line, reason):
    pair.plan()
    with pair.store.log.open("a") as log:
        log.write(line)
    before = pair.files()
    with pytest.raises(RelayError, match=reason) as raised:
        pair.plan()
    assert raised.value.code == Exit.FAULT
    assert pair.files() == before


def test_the_largest_message_fits_a_line_and_arrives_whole(pair):
    pair.plan("é" * 1000)
    pair.direct("\x01" * 100_000)
    assert briefing.context(pair.store, "engineer")["lastExchangeContent"] == "\x01" * 100_000


def test_a_move_reads_nothing_of_earlier_tasks(pair):
    pair.until_review()
    pair.approve()
    pair.store.log.write_bytes(b"unreadable\n" + pair.store.log.read_bytes().splitlines(keepends=True)[-1])
    pair.until_review()
    assert "Done." in briefing.prompt(pair.store, "architect")


def test_a_prompt_keeps_the_first_directive_and_the_latest_exchanges(pair):
    pair.plan()
    for number in range(1, 7):
        pair.direct(f"directive {number}")
        pair.report(f"report {number}")
    prompt = briefing.prompt(pair.store, "architect")
    assert [number for number in range(1, 7) if f"directive {number}" in prompt] == [1, 5, 6]
    assert f".relay/exchanges/{pair.task}-*.md" in prompt


def test_the_originals_folder_opens_untouched_and_takes_a_new_task(inherited):
    before = inherited.files()
    assert briefing.context(inherited.store, "architect")["lastExchangeContent"] == "Approved.\n"
    assert inherited.files() == before
    inherited.until_review()
    after = inherited.files()
    assert all(after[name].startswith(data) for name, data in before.items() if name != "state.json")
    assert [event.decision for event in inherited.store.history(OLD_TASK)][1::2] == ["REJECT", "REJECT", "APPROVE"]
    inherited.store.mend()
    assert inherited.files() == after


def test_the_originals_open_task_carries_on(inherited):
    rewind(inherited, "waiting_for_architect", 2, "engineer", dropped=1)
    assert inherited.approve().exchange == f"{OLD_TASK}-003-architect-feat-x.md"
    assert len(read_lines(inherited.store.log)) == 6


def test_the_originals_damaged_state_is_rebuilt_from_its_files(inherited, caplog):
    rewind(inherited, "waiting_for_architect", 2, "engineer", dropped=1)
    true = inherited.state
    (inherited.path / "state.json").write_text('{"sta')
    inherited.store.read()
    assert inherited.state | {"updatedAt": 0} == true | {"updatedAt": 0}
    assert (inherited.path / "pair-run/state.json.damaged").read_text() == '{"sta' and "was damaged" in caplog.text


def test_a_move_that_the_original_makes_in_between_is_adopted(pair):
    pair.plan()
    pair.direct()
    (pair.store.exchanges / f"{pair.task}-001-engineer-feat-x.md").write_text("By the original.")
    moved = {"status": "waiting_for_architect", "lastActionBy": "engineer", "updatedAt": pair.state["updatedAt"] + 1}
    (pair.path / "state.json").write_text(json.dumps(pair.state | moved))
    pair.approve()
    assert [line["content"] for line in read_lines(pair.store.log)][1:] == ["Do it.", "By the original.", "Good."]


def test_a_secret_stays_out_of_the_files(pair, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "dummy-value-123")
    pair = Pair(pair.root)
    pair.configure("echo $SERVICE_API_KEY dummy-value-123; false")
    pair.plan("dummy-value-123", "Use dummy-value-123")
    pair.direct("Use dummy-value-123")
    assert pair.report("Used dummy-value-123").checks[0].output == "[hidden] [hidden]"
    assert "dummy-value-123" not in repr(pair.files())


def test_the_root_is_the_nearest_marked_folder_below_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (deep := tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / ".relay").mkdir()
    assert find_root(deep) == deep
    (tmp_path / "a/b/.git").mkdir()
    assert find_root(deep) == tmp_path / "a/b"
    (tmp_path / "a/.relay").mkdir()
    assert find_root(deep) == tmp_path / "a"
