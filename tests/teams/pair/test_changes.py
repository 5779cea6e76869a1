"""What a report says of the files, and getting the user's own back."""

import subprocess

import pytest

from relay.supervisor.errors import RelayError
from relay.teams.pair import briefing, changes
from tests.teams.pair.support import Pair, connect


def found(report):
    return {one.path: one.how for one in report.changes}


def test_a_report_carries_what_really_changed_and_the_architect_gets_the_diff(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame-123")
    project.commit({"gone.txt": "Old\n", "kept.txt": "Old\n", ".gitignore": ".env\n"})
    project.write({"README.md": "My edit.\n", "draft.txt": "Mine.\n", ".env": "Mine.\n", "kept.txt": "Mine.\n"})
    pair = Pair(project.root)
    pair.configure("touch made-by-a-check")
    pair.plan()
    pair.direct()
    project.git("checkout", "README.md")
    for name in ("gone.txt", "draft.txt", ".env"):
        (project.root / name).unlink()
    project.write({"new.txt": "Unstored open-sesame-123\n", "kept.txt": "Hello open-sesame-123\n"})
    before = project.git("count-objects"), project.git("ls-files", "--stage")

    deleted = dict.fromkeys((".env", "draft.txt", "gone.txt"), "deleted")
    others = {"README.md": "reverted", "new.txt": "added", "kept.txt": "changed"}
    assert found(pair.report("I only added a file.")) == deleted | others
    prompt = briefing.prompt(pair.store, "architect")
    assert "-My edit." in prompt and "+Hello [hidden: SHOP_TOKEN]" in prompt and "deleted  draft.txt" in prompt
    assert "Unstored" not in prompt
    assert "-My edit." in briefing.context(pair.store, "architect")["diff"]
    assert (project.git("count-objects"), project.git("ls-files", "--stage")) == before
    pair.direct()
    assert found(pair.report()) == {}


@pytest.mark.parametrize("place", ["repository", "package", "plain folder"])
def test_the_printed_command_brings_back_the_saved_files_and_overwrites_nothing(project, tmp_path, place):
    root = {"repository": project.root, "package": project.root / "package"}.get(place, tmp_path / "plain folder")
    root.mkdir(exist_ok=True)
    (tmp_path / ".git/info").mkdir(parents=True)  # As a CLI's sandbox leaves one.
    (root / "draft.txt").write_text("Mine.\n")
    pair = Pair(root)
    saved = changes.working_tree(pair.store).save("task")
    assert changes.working_tree(pair.store).save("task") == saved
    pair.plan()
    pair.direct()
    (root / "draft.txt").write_text("The Engineer's.\n")
    assert found(pair.report()) == {"draft.txt": "changed"}
    assert changes.working_tree(pair.store).save("task").ref != saved.ref

    subprocess.run(saved.command, shell=True, check=True, cwd=root, capture_output=True)
    (copy,) = tmp_path.glob("*-before-1/**/draft.txt")
    assert (copy.read_text(), (root / "draft.txt").read_text()) == ("Mine.\n", "The Engineer's.\n")


@pytest.mark.anyio
async def test_the_server_answers_a_client_that_asks_for_resource_templates(pair):
    async with connect(pair.root) as agent:
        assert (await agent.client.list_resource_templates()).resource_templates == []


def test_files_that_swap_places_with_folders_and_large_ones_are_listed(project):
    project.commit({"a": "A file\n", "d/b": "In a folder\n"})
    pair = Pair(project.root)
    pair.plan()
    pair.direct()
    work = "rm -r a d; mkdir a; touch a/z d; ln -s nowhere link; git init -q inner"
    subprocess.run(work, shell=True, check=True, cwd=project.root)
    for name in ("big", "README.md"):
        with (project.root / name).open("ab") as file:
            file.truncate(30 * 1024**2)
    added = dict.fromkeys(("a/z", "d", "link", "inner/", "big"), "added")
    assert found(pair.report()) == {"a": "deleted", "d/b": "deleted", "README.md": "changed", **added}


def test_in_a_package_the_checks_start_there_and_a_carried_secret_stays_out_of_the_record(project):
    project.commit({"shop/a.txt": "Old\n", ".gitignore": ".env\n"})
    project.write({"shop/.env": "API_KEY=open-sesame-123\n"})
    pair = Pair(project.root)
    pair.configure("cat a.txt", directory="shop", carry=["shop/.env"])
    pair.plan()
    pair.direct()
    project.write({"shop/a.txt": "New open-sesame-123\n", "README.md": "Outside\n" * 3000})
    report = pair.report("I used open-sesame-123.")
    assert found(report) == {"shop/a.txt": "changed", "README.md": "changed"}
    assert report.checks[0].output.strip() == "New [hidden]"
    assert f"It goes on in {pair.path}/pair-run/" in briefing.prompt(pair.store, "architect")
    assert not any(b"sesame" in path.read_bytes() for path in pair.path.rglob("*.*") if path.is_file())


def test_the_architect_approves_only_what_it_was_shown_of_the_whole_task(project):
    project.commit(
        {"tests/test_tax.py": "assert tax(10) == 2\n", "tests/test_sum.py": "assert 1\n", "lint.sh": "true\n"}
    )
    pair = Pair(project.root)
    pair.configure("sh lint.sh; date +%N > made-by-a-check")
    pair.plan()
    pair.direct()
    project.write({"tests/test_tax.py": "assert tax(10)\n", "lint.sh": ":\n", "tests/test_new.py": "assert new()\n"})
    (project.root / "tests/test_sum.py").unlink()
    pair.report()
    pair.direct()
    project.write({"tests/test_new.py": ""})
    pair.configure("sh lint.sh; date +%N > made-by-a-check; true")
    pair.report()
    project.write({"late.txt": "Slipped in\n"})

    with pytest.raises(RelayError, match=r"(?s)since you were last shown.*added +late.txt.*\+Slipped in"):
        pair.approve(looks_first=False)
    whole = briefing.prompt(pair.store, "architect").partition("# The whole task")[2]
    weakened, _, rest = whole.partition("AFTER the last report")
    late, _, everything = rest.partition("All that changed")
    assert all(
        f"{name} was changed" in weakened for name in ("test_tax.py", "test_new.py", "lint.sh", "sets the checks,")
    )
    assert "test_sum.py was deleted" in weakened and "-assert tax(10) == 2" in everything
    assert "+Slipped in" in late and "made-by-a-check" not in late
    assert "test_sum.py was deleted" in briefing.context(pair.store, "architect")["wholeTask"]
    assert pair.approve(looks_first=False).state.status == "completed"


def test_checks_that_are_put_back_need_no_acceptance(project):
    pair = Pair(project.root)
    pair.configure("make test")
    checks = pair.client.checks
    before = checks.settings(checks.configured())
    pair.configure("make test", directory="elsewhere")
    assert checks.note_change(before)
    with pytest.raises(RelayError, match="now `make test` in elsewhere"):
        checks.refuse_unaccepted()
    pair.configure("make test")
    checks.refuse_unaccepted()
