import json

import pytest

from relay.supervisor.ratchet.backlog import parse_list
from relay.supervisor.ratchet.backlog.copying import with_task


def copied(target, source, name="TODO.md"):
    files = [(text.encode(), parse_list(text.encode(), name)) for text in (target, source)]
    key = next(task.key for task in files[1][1].tasks if task.title == "new")
    return with_task(*files, key, lambda data: parse_list(data, name))[0].decode()


@pytest.mark.parametrize(
    ("target", "source", "expected"),
    [
        (
            "- [x] a\n- [ ] s\n",
            "Mine.\n\n- [ ] a\n  Edited.\n- [ ] new\n  Text.\n- [ ] b\n",
            "- [x] a\n- [ ] new\n  Text.\n- [ ] s\n",
        ),
        ("# Plan\n\nRules.\n\n- [ ] a", "# Plan\n\n- [ ] new\n- [ ] a", "# Plan\n\nRules.\n\n- [ ] new\n- [ ] a"),
        ("- [ ] a", "- [ ] a\n\n## Later\n\nMine.\n\n- [ ] new", "- [ ] a\n\n## Later\n\n- [ ] new\n"),
        (
            "## A\n- [ ] a\n## B\n- [ ] b\n",
            "## A\n- [ ] a\n## B\n- [ ] new\n",
            "## A\n- [ ] a\n## B\n- [ ] new\n- [ ] b\n",
        ),
        ("# P\n## B\n- [ ] b\n", "# P\n## A\n- [ ] new\n## B\n- [ ] b\n", "# P\n\n## A\n\n- [ ] new\n## B\n- [ ] b\n"),
        ("- [ ] a\n", "- [ ] a\r\n- [ ] new\r\n", "- [ ] a\n- [ ] new\n"),
        ("- [ ] a\n", "- [x] b\n- [ ] new\n  Depends on: b\n", "- [x] b\n- [ ] new\n  Depends on: b\n- [ ] a\n"),
    ],
)
def test_only_the_task_and_what_it_needs_are_copied(target, source, expected):
    assert copied(target, source) == expected


@pytest.mark.parametrize("order", [["new", "a"], ["a", "new"]])
def test_in_json_too(order):
    def features(*names):
        return json.dumps([{"description": name, "passes": False} for name in names], indent=2)

    assert copied(features("a"), features(*order, "mine"), "list.json") == features(*order)
