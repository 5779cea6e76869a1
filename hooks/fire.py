"""What a coding CLI runs: `python -I -S fire.py start|guard|gate FOLDER`.

A script is compiled on every run and a module only once, so this one holds nothing but the way to the others.
"""

import sys

if __name__ == "__main__":
    # Without site-packages nothing maps this folder to its package name.
    for name in ("relay", "relay.hooks"):
        sys.modules[name] = type(sys)(name)
    sys.modules["relay.hooks"].__path__ = [__file__.rpartition("/")[0]]

    from relay.hooks.main import main

    main(*sys.argv[1:3])
