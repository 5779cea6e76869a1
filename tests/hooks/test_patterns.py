import pytest

from relay.hooks.patterns import matches


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("bench.py", ["bench.py"], ["bench.pyc", "src/bench.py"]),
        ("tests", ["tests", "tests/a/b.py"], ["tests2/a.py", "src/tests/a.py"]),
        ("./tests/", ["tests/a.py"], ["testsuite"]),
        ("*.lock", ["a.lock", "deep/er/.b.lock", "a.lock/file"], ["a.locks"]),
        ("tests/*.py", ["tests/a.py"], ["tests/unit/a.py", "src/tests/a.py"]),
        ("tests/**/*.py", ["tests/a.py", "tests/x/y/a.py"], ["tests/a.txt"]),
        ("**/golden", ["golden/a", "x/y/golden"], ["x/goldens"]),
        ("app/[id].tsx", ["app/[id].tsx", "app/i.tsx"], ["app/x.tsx"]),
    ],
)
def test_what_a_pattern_names(pattern, inside, outside):
    assert [path for path in inside + outside if matches(path, pattern)] == inside
