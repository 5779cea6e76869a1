"""The user's files that `carry` links into the clones. Without the sandbox, a round can write through such a link."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.session.sandboxing import user_paths
from relay.supervisor.store.clone.carry import LINKED_FILES_WATCHED, UNWATCHED
from relay.supervisor.store.clone.inherited import fingerprint
from relay.supervisor.text import some


class LinkedData:
    """As it was when `relay run` started. New files, such as a cache beside the data, harm nothing of the user's."""

    def __init__(self, root: Path, config: Config) -> None:
        self._root = root
        linked = [root / item.path for item in config.carried if item.link and not config.sandbox.enabled]
        found = (path for top in linked for path in islice(_files(top), LINKED_FILES_WATCHED))
        allowed = user_paths(config.sandbox.write, root)
        self._before = {path: fingerprint(path) for path in found if not any(map(path.is_relative_to, allowed))}

    def require_unchanged(self) -> None:
        changed = [path for path, before in self._before.items() if fingerprint(path) != before]
        if changed:
            names = some([str(path.relative_to(self._root)) for path in changed])
            raise Stop(
                f"your linked data was changed or deleted during the run: {names}. Unless you did that, put it back "
                "before you run again. `relay init --sandbox` makes it read-only for rounds, and a path under "
                "sandbox.write may change",
                Exit.FAULT,
            )


def _files(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - UNWATCHED)
        yield from (Path(folder, name) for name in sorted(set(names) - UNWATCHED))
