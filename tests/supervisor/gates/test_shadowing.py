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


@pytest.mark.parametrize(
    ("path", "protected", "others"),
    [
        ("time.py", "bench.js", []),
        ("node_modules/b/index.js", "bench.js", ["node_modules/a/index.js"]),
        ("src/types.py", "bench.py", ["src/__init__.py"]),
        ("tests/types.py", "tests/test_a.py", ["tests/__init__.py"]),
        ("tests.py", "tests/test_a.py", ["tests/__init__.py"]),
    ],
)
def test_a_file_that_nothing_would_load_by_mistake_is_free(path, protected, others):
    assert shadows([path], [protected, *others], [protected]) == {}


def test_two_folders_of_scripts_do_not_hide_each_others_modules():
    protected = ["perf/run.py", "tests/util.py"]
    assert shadows(["perf/util.py"], protected, protected) == {}


def test_nothing_imports_a_main_module_or_the_folder_where_commands_start():
    protected = ["api/__main__.py", "api/perf/run.py"]
    assert shadows(["api/perf/__main__.py", "api.py"], protected, protected, "api") == {}
