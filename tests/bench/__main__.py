"""`make bench`: every figure is a ratio to a yardstick taken in the same run, or a size. Name modules to run some.

Only growth, throughput and error rates have limits. The limit of a figure that is merely reported is None.
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support import clean_environment

MODULES = (
    "gap",
    "startup",
    "footprint",
    "large",
    "backlog",
    "verify",
    "parallel",
    "queue",
    "clis",
    "pair",
    "chain",
    "remote",
    "noise",
    "library",
    "sandbox",
)


def main():
    missed = 0
    for name in sys.argv[1:] or MODULES:
        module, _, function = name.partition(".")
        for figure, value, limit in getattr(import_module(f"tests.bench.{module}"), function or "measure")():
            if limit is None:
                print(f"{value:>16.3g}  {figure}", flush=True)
                continue
            missed += value > limit
            print(f"{'MISSED' if value > limit else 'ok':<7}{value:>9.3g}  (at most {limit:g})  {figure}", flush=True)
    return bool(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        env = clean_environment(Path(home))
        os.environ.clear()
        os.environ.update(env)
        sys.exit(main())
