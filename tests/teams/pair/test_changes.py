"""What a report says of the files, and getting the user's own back."""

import subprocess

import pytest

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
    project.write({"new.txt": "Hello open-sesame-123\n"})
    before = project.git("count-objects"), project.git("ls-files", "--stage")

    deleted = dict.fromkeys((".env", "draft.txt", "gone.txt"), "deleted")
    assert found(pair.report("I only added a file.")) == {**deleted, "README.md": "reverted", "new.txt": "added"}
    prompt = briefing.prompt(pair.store, "architect")
    assert "-My edit." in prompt and "+Hello [hidden]" in prompt and "deleted  draft.txt" in prompt
    assert "-My edit." in briefing.context(pair.store, "architect")["diff"]
    assert (project.git("count-objects"), project.git("ls-files", "--stage")) == before
    pair.direct()
    assert found(pair.report()) == {}


@pytest.mark.parametrize("place", ["repository", "package", "plain folder"])
def test_the_printed_command_brings_back_the_saved_files_and_overwrites_nothing(project, tmp_path, place):
    root = {"repository": project.root, "package": project.root / "package"}.get(place, tmp_path / "plain folder")
    root.mkdir(exist_ok=True)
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
