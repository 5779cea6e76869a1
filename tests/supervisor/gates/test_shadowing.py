import pytest

from relay.supervisor.gates.shadowing import shadows

PROTECTED = ["perf/run.py", "corpus.py", "tests/util.py", "js/load.js", "js/cases/index.js", "Makefile"]
EXISTING = [*PROTECTED, "shop/__init__.py", "shop/cart.py", "token.py"]


@pytest.mark.parametrize(
    ("path", "hidden"),
    [
        ("corpus/__init__.py", "corpus.py"),
        ("corpus.cpython-312-x86_64-linux-gnu.so", "corpus.py"),
        ("perf/corpus.py", "corpus.py"),
        ("tests.py", "tests/"),
        ("timeit.py", "timeit of the standard library"),
        ("perf/json/__init__.py", "json of the standard library"),
        ("src/random.pyc", "random of the standard library"),
        ("pytest/__init__.py", "pytest of the test runner"),
        ("js/load", "js/load.js"),
        ("js/cases.json", "js/cases/index.js"),
        ("GNUmakefile", "Makefile"),
        ("js/node_modules/tape/index.js", "an installed package"),
    ],
)
def test_what_a_new_file_hides(path, hidden):
    assert shadows([path], EXISTING, PROTECTED) == {path: hidden}


def test_ordinary_new_files_hide_nothing():
    added = ["shop/types.py", "shop/corpus.py", "util.py", "fast.py", "token/__init__.py", "js/load.md", "docs/time.py"]
    assert shadows(added, EXISTING, PROTECTED) == {}


def test_the_standard_library_is_looked_for_where_commands_start():
    assert list(shadows(["time.py", "api/time.py"], ["api/t/a.py"], ["api/t/a.py"], "api")) == ["api/time.py"]
