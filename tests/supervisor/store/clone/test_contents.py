"""What goes into a builder's commit."""

import pytest

from relay.supervisor.store.clone import hazards, message
from relay.supervisor.store.clone.contents import snapshot
from relay.supervisor.store.clone.index import Unmerged
from tests.support import Project


@pytest.fixture
def after(project, clone_of, sh):
    def take(script, *leave_out):
        clone, base = clone_of(project), project.git("rev-parse", "HEAD")
        sh(clone.path, script)
        taken = snapshot(clone, base, leave_out)
        paths = clone.git.changed_paths(base, taken.tree)
        assert paths == [one.path for one in taken.changes]
        return paths, taken.describe()

    return take


def test_the_files_are_listed_and_reports_are_left_out(after):
    paths, said = after("rm README.md; mkdir out; touch new out/report.xml \"$(printf 'caf\\351')\"", "out/report.xml")
    assert paths == ["README.md", "caf\udce9", "new"]
    assert "deleted README.md" in said and "added   new" in said and "never holds them: out/report.xml" in said


@pytest.mark.parametrize("copy", ["git worktree add old", "git clone . old", "git clone . old; git add old"])
def test_another_copy_of_the_project_is_left_out_but_a_scaffolded_repository_is_not(after, copy):
    paths, said = after(f"{copy}; git init app; cd app; touch main.c; git add .; git commit -m new")
    assert paths == ["app/main.c"] and "copies of the project: old" in said


def test_line_end_rules_alone_change_nothing(project, after):
    project.commit(dict.fromkeys(["untouched.csv", "edited.csv", "converted.csv"], "a\r\nb\r\n") | {"dos.bat": "a\n"})
    project.commit({".gitattributes": "*.csv text\n"})
    script = r"touch untouched.csv; printf 'c\r\n' >> edited.csv; printf 'a\nb\n' > converted.csv"
    assert after(rf"{script}; printf 'a\r\n' > dos.bat")[0] == ["converted.csv", "dos.bat", "edited.csv"]


def test_a_conflict_is_refused(after):
    edit = "echo {0} > README.md; git commit -am {0}"
    with pytest.raises(Unmerged, match=r"README\.md: in conflict"):
        after(f"git switch -c a; {edit.format('a')}; git switch -c b @~; {edit.format('b')}; git merge a || true")


def test_large_files_and_links_that_leave_are_named_to_builder_and_user(project, after, sh, clone_of, monkeypatch):
    monkeypatch.setattr(hazards, "LARGE_BYTES", 1000)
    script = "seq 1000 > big; mkdir d; ln -s ../README.md d/in; ln -s ../../x d/up; ln -s /opt/x absolute"
    warnings = [line.split()[1] for line in after(script)[1].splitlines() if line.startswith("Warning")]
    assert warnings == ["big", "absolute", "d/up"]

    sh(project.root, f"{script}; git add .; git commit -m add; git rm big absolute; git commit -m remove")
    assert [line.split()[0] for line in hazards.between(clone_of(project).origin, "@~2", "@")] == ["big", "d/up"]


@pytest.mark.parametrize(
    ("script", "committed", "is_warned"),
    [
        ("echo fixed > lib/v", [], True),
        ("cd lib; echo fixed > v; git commit -am fix; git branch mine", [], True),
        ("cd lib; git checkout HEAD~", ["lib"], False),
        ("git init x; git -C x commit --allow-empty -m x; git submodule add ./x x", [], True),
    ],
)
def test_a_submodule_points_only_at_commits_that_the_user_has(project, after, tmp_path, script, committed, is_warned):
    library = Project(tmp_path / "library")
    library.commit({"v": "1\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    project.git("commit", "-qm", "Add a submodule")
    paths, said = after(script)
    assert (paths, "Warning: the work in the submodule" in said) == (committed, is_warned)


def test_the_builders_bodies_and_trailers_are_kept_through_a_second_submit(project, clone_of, sh):
    clone, base = clone_of(project), project.git("rev-parse", "HEAD")
    commit = "git commit --allow-empty -s"
    sh(clone.path, f"{commit} -m 'perf: halve it' -m 'Because.'; {commit} -m Tidy -m 'Fixes: #1'")
    first = message.compose(clone.git, base, "word " * 30 + "end", "Relay-Round: 3")
    trailers = "Signed-off-by: Test <test@example.invalid>\nFixes: the issue #1\nRelay-Round: 3\n"
    assert len(first.split("\n")[0]) <= 72 and "word end\n" in first
    second = message.combine("Halve it", [first], "Relay-Round: 3")
    assert second == f"Halve it\n\nperf: halve it\n\nBecause.\n\nTidy\n\n{trailers}"
