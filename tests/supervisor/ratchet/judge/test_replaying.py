import pytest

from relay.supervisor.ratchet.judge.replaying import replace_lines

FIRST, SECOND = "def first():\n    return 1\n", "def second():\n    return 2\n"


@pytest.mark.parametrize(
    ("old", "new", "onto", "expected"),
    [
        pytest.param(f"top\n{FIRST}", "top\n", f"top\n{FIRST}{SECOND}", f"top\n{SECOND}", id="added after it"),
        pytest.param("a=2\nb=1\n", "a=1\nb=1\n", "a=2\nb=2\n", "a=1\nb=2\n", id="the next line changed"),
        pytest.param("a=2\n", "a=1\n", "a=3\n", None, id="the same line changed"),
        pytest.param(f"top\n{FIRST}", "top\n", f"top\n{FIRST}    more()\n", None, id="its body grew"),
        pytest.param("top\nx\n", "top\n", "top\nx\nx\n", None, id="it is there twice"),
        pytest.param("top\n", "top\nx\n", "top\ny\n", None, id="nothing marks the place"),
    ],
)
def test_a_change_applies_beside_its_neighbours_only_where_that_is_certain(old, new, onto, expected):
    lines = replace_lines(*(text.encode().splitlines(keepends=True) for text in (old, new, onto)))
    assert (lines and b"".join(lines).decode()) == expected
