"""Applying one round's change to another tree, forwards or backwards. No working tree is touched."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from relay.supervisor.store.git import AS_RELAY, Git
from relay.supervisor.store.temporary import temporary_folder

_MOST_LINES = 20_000


def replay(git: Git, old: str, new: str, onto: str) -> tuple[str, list[str]]:
    """The tree `onto` with the change from `old` to `new`, and the paths in conflict. All three are trees."""

    def commit(tree: str, *parent: str) -> str:
        return git("commit-tree", tree, *parent, "-m", "Replay", env=AS_RELAY)

    base = commit(old)
    tree, conflicts = git.merge_trees(commit(onto, "-p", base), commit(new, "-p", base))
    mended = {path: entry for path in conflicts if (entry := _beside_neighbours(git, path, old, new, onto))}
    if left := [path for path in conflicts if path not in mended]:
        return tree, left
    if mended:
        with temporary_folder() as folder:
            index = {"GIT_INDEX_FILE": str(folder / "index")}
            git("read-tree", tree, env=index)
            git("update-index", *(word for entry in mended.values() for word in ("--cacheinfo", entry)), env=index)
            tree = git("write-tree", env=index)
    return tree, []


def _beside_neighbours(git: Git, path: str, *trees: str) -> str | None:
    """The index entry of a file that git gave up on, if its lines can be replaced after all."""
    rows = [git("ls-tree", tree, "--", f":(literal){path}").partition("\t")[0].split() for tree in trees]
    if not all(row and row[0] in ("100644", "100755") for row in rows):
        return None
    old, new, onto = (git.raw("cat-file", "blob", row[2]).splitlines(keepends=True) for row in rows)
    if max(map(len, (old, new, onto))) > _MOST_LINES or (lines := replace_lines(old, new, onto)) is None:
        return None
    return f"{rows[2][0]},{git('hash-object', '-w', '--stdin', stdin=b''.join(lines))},{path}"


def replace_lines(old: Sequence[bytes], new: Sequence[bytes], onto: Sequence[bytes]) -> list[bytes] | None:
    """git sees a conflict whenever two changes touch, as when each round adds a function to the end of one file.

    None unless each passage that goes is still there, whole and only once, and nothing has been added to its body.
    """
    places = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        passage, size = old[start:end], end - start
        found = [at for at in range(len(onto) - size + 1) if onto[at : at + size] == passage]
        if not passage or len(found) != 1:
            return None
        follower = _first_words(onto[found[0] + size :])
        if follower != _first_words(old[end:]) and _depth(follower) > _depth(_first_words(passage)):
            return None
        places.append((found[0], found[0] + size, new[new_start:new_end]))
    lines, limit = list(onto), len(onto)
    for start, end, replacement in reversed(places):
        if end > limit:
            return None
        lines[start:end], limit = replacement, start
    return lines


def _first_words(lines: Sequence[bytes]) -> bytes:
    return next((line for line in lines if line.strip()), b"")


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())
