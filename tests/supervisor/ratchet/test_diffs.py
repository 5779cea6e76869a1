from dataclasses import replace

from relay.supervisor.ratchet.status import diffs
from relay.supervisor.store.git import Git
from tests.supervisor.report.views import make_rounds


def test_diffs_are_cut_hide_secrets_and_go_first_to_what_the_champion_holds(project, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "s3cret-value-42")
    monkeypatch.setattr(diffs, "BUDGET", 20_000)
    project.commit({"a b.sql": "-- old\n"})
    commits = [
        project.commit({"a b.sql": f"key = s3cret-value-42\n{'x' * 3990}s3cret-value-42\n"}),
        project.commit({"small.txt": "lost\n"}),
        project.commit({"data.txt": "a line of data\n" * 5000}),
        "f" * 40,
    ]
    rounds = [replace(one, commit=commit) for one, commit in zip(make_rounds(4)[1:], commits, strict=True)]

    found = diffs.Diffs(Git.discover(project.root)).of(rounds)

    assert list(found) == [commits[0], commits[2]]
    held, large = found.values()
    assert held.lines == ["file a b.sql", "@@ -1 +1,2 @@", "--- old", "+key = [hidden]", "+(a very long line)"]
    assert (large.files, large.added, large.is_cut) == (1, 5000, True) and len(large.lines) < 2000
