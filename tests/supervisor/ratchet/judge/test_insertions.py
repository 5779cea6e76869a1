"""Which conflicts are merged with no builder, on real git."""

import pytest

from relay.supervisor.ratchet.judge.merging import onto
from relay.supervisor.ratchet.record.lines import Champion, Submission
from relay.supervisor.ratchet.record.paths import RunPaths

NAME = "docs/the [log].md"
BLOCK = "def {}():\n    return 1\n\n"


def merge(project, *versions):
    git, commits = RunPaths.discover(project.root).git, []
    for text in versions:
        project.git("checkout", "-q", commits[0] if commits else "HEAD")
        (project.root / "docs").mkdir(exist_ok=True)
        (project.root / NAME).unlink(missing_ok=True)
        if text is not None:
            (project.root / NAME).write_bytes(text.encode())
        project.git("add", "-A")
        commits.append(project.commit({f"other-{len(commits)}": ""}))
    base, ours, theirs = commits
    trees = git.resolve(f"{ours}^{{tree}}", f"{theirs}^{{tree}}")
    work = Submission(kind="round", at="", round=2, session=2, commit=theirs, tree=trees[1], summary="", base=base)
    merged, paths = onto(Champion(1, ours, trees[0], None, None, None), git, work)
    if not isinstance(merged, Submission):
        return merged.conflicts
    assert paths == [NAME] and git.changed_paths(ours, merged.commit) == [NAME, "other-2"]
    return git.raw("cat-file", "blob", f"{merged.commit}:{NAME}").decode()


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("a\r\nz\r\n", "a\r\n1\r\nz\r\n", "a\r\n2\r\nz\r\n", "a\r\n1\r\n2\r\nz\r\n"),
        ("a", "a\n1\n", "a\n2\n", "a\n1\n2\n"),
        ("a\n", "a\nOne\n=======\n", "a\nTwo\n=======\n", "a\nOne\n=======\nTwo\n=======\n"),
        ("", BLOCK.format("f"), BLOCK.format("g"), BLOCK.format("f") + BLOCK.format("g")),
    ],
)
def test_both_insertions_are_kept_whole_with_the_champions_first(project, base, ours, theirs, both):
    assert merge(project, base, ours, theirs) == both


@pytest.mark.parametrize(
    "versions",
    [
        ("a\nb\nc\nd\ne\nf\n", "a\n1\nb\nc\nd\ne\nF\n", "a\n2\nb\nc\nd\ne\nG\n"),
        ("a\nb\n", "a\nb\n1\n", "a\n2\n"),
        ("a\n", "a\n1\n", None),
        (None, "1\n", "2\n"),
        ("\0\n", "\0\n1\n", "\0\n2\n"),
    ],
)
def test_any_other_conflict_is_left_to_a_builder(project, versions):
    assert merge(project, *versions) == [NAME]
