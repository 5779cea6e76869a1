import json

import pytest

from relay.supervisor.config.models import Config
from relay.supervisor.init.protection import in_working_tree
from relay.supervisor.store.git import Git

SHOP = {"shop/__init__.py": "from . import tax\n", "shop/tax.py": "open('rates.csv')\n", "rates.csv": ""}
TESTS = {"tests/test_shop.py": "import shop\n"}
NPM = {"scripts": {"speed": "npm run build && node tools/time", "build": "tsc"}}
MAKEFILE = "PY := python3\nall: lib.o\nspeed: timer\n\t@./timer | $(PY) tools/score.py\ntimer: bench.c lib.c\n\tcc $^\n"


def found(project, files, metric, **config):
    project.write(files)
    return in_working_tree(Git.discover(project.root), Config(version=1, **{"judge": {"command": metric}, **config}))


@pytest.mark.parametrize(
    ("metric", "files", "protected"),
    [
        (
            "python3 -u time_it.py orders.json",
            SHOP
            | TESTS
            | {"time_it.py": "import carts\nfrom shop import tax\nopen('rates.csv')", "orders.json": ""}
            | {"carts.py": "glob('saved/*.txt')", "saved/a.txt": "", "unrelated.py": ""},
            "time_it.py orders.json carts.py saved/ existing:tests/",
        ),
        (
            "python bench.py",
            {"bench.py": "import sorter, workload", "sorter.py": "", "workload.py": "", "a.py": "import workload"},
            "bench.py workload.py",
        ),
        (
            "python eval.py",
            {"eval.py": "open('prompt.txt'); open('data/q.jsonl')", "prompt.txt": "", "data/q.jsonl": ""},
            "eval.py data/q.jsonl",
        ),
        (
            "python -m benchmarks.parse",
            SHOP | {"benchmarks/parse.py": "import shop", "benchmarks/a.txt": ""},
            "benchmarks/",
        ),
        ("pytest -q speed --cov-config x", SHOP | {"speed/cart.py": "import shop"}, "speed/"),
        (
            "make -s speed",
            {"Makefile": MAKEFILE, "bench.c": "", "lib.c": "", "tools/score.py": ""},
            "Makefile tools/score.py bench.c",
        ),
        (
            "npm run -s speed",
            {
                "package.json": json.dumps(NPM),
                "tools/time.js": "require('../lib/a'); require('./pages')",
                "lib/a.js": "",
            }
            | {"tools/pages.js": "", "lib/a.test.js": "require('./a')"},
            "tools/time.js tools/pages.js lib/a.test.js",
        ),
        (
            "cargo bench",
            {
                "Cargo.toml": '[[bench]]\npath = "extra/big.rs"',
                "benches/a.rs": 'include_str!("../text.md")',
                "text.md": "",
            }
            | {"extra/big.rs": "", "src/lib.rs": "", "tests/api.rs": "", "samples/x": ""},
            "benches/ extra/big.rs text.md existing:tests/",
        ),
        ("pytest shop --benchmark-only", SHOP | {"shop/test_speed.py": "import shop"}, "shop/test_speed.py"),
        ("pytest tests", SHOP | {"tests/test_manual.py": "open('README.md')", "README.md": ""}, "tests/"),
        (
            "python bench.py",
            SHOP
            | {"bench.py": "import shop, tests.util\nopen('LICENSE')", "tests/util.py": "{'README.md': ''}"}
            | {"README.md": "", "LICENSE": ""},
            "bench.py LICENSE tests/util.py existing:tests/",
        ),
        ("go test -bench .", {f"p{n}/a_test.go": "" for n in range(9)} | {"p1/a.go": ""}, "*_test.go"),
        ("wc -c < app.js; cat size.txt", {"app.js": "", "size.txt": "", "spec/api.md": ""}, ""),
        ("pytest --cov shop tests", SHOP | TESTS, ""),
    ],
)
def test_what_is_protected(project, metric, files, protected):
    protection = found(project, files, metric)
    assert (sorted(protection.patterns), protection.under_study) == (sorted(protected.split()), [])


def test_a_training_script_stays_editable_and_what_scores_it_does_not(project):
    files = {"run.sh": "python train.py --config config.yaml", "config.yaml": "", "model.py": "", "data/val.bin": ""}
    files |= {"train.py": "import model, optim, evaluate\nopen('data/val.bin')", "evaluate.py": "", "optim.py": ""}
    protection = found(project, files, "sh run.sh")
    assert (sorted(protection.patterns), protection.under_study) == (
        ["data/val.bin", "evaluate.py", "run.sh"],
        ["train.py"],
    )


@pytest.mark.parametrize(("mode", "protected"), [("checks", ["tests/", "Makefile"]), ("panel", [])])
def test_tests_are_protected_where_they_alone_guard_the_work(project, mode, protected):
    files = SHOP | TESTS | {"Makefile": "test:\n\tpytest\n", "shop/test/client.py": ""}
    assert found(project, files, None, judge={"mode": mode}, checks=["make test"]).patterns == protected
