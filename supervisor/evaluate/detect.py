"""`detect`: the commands that `relay init` would suggest for a commit."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from relay.supervisor.config.models import CheckConfig, Config
from relay.supervisor.evaluate import suggest
from relay.supervisor.evaluate.requests import Recipe
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.store.temporary import temporary_folder


def recipe(config: Config, git: Git, commit: str) -> Recipe:
    """Each commit is set up from its own manifests, so a round that adds a dependency is judged with it."""
    stated = Recipe.of(config)
    if stated.setup or not config.detect:
        return stated
    return stated.model_copy(update={"setup": suggest.setup_of(_found(git, commit, config.directory))})


def checks(config: Config, git: Git, commit: str) -> dict[str, CheckConfig]:
    """By stack."""
    found = _found(git, commit, config.directory)
    return {one.stack: CheckConfig(command=_lasting(one.check), junit=one.junit) for one in found if one.check}


def _lasting(command: str) -> str:
    """A Python project gets its environment with its first dependency, which may come after its first test."""
    return f'PATH="$PWD/.venv/bin:$PATH" {command}' if "python3 -m pytest" in command else command


def _found(git: Git, commit: str, directory: str | None) -> Sequence[suggest.Suggestion]:
    return _suggestions(git.root, git.directory, commit, directory)


@lru_cache(maxsize=256)
def _suggestions(root: Path, git_directory: Path, commit: str, directory: str | None) -> Sequence[suggest.Suggestion]:
    git = Git(root, git_directory)
    entries = (entry.split("\t", 1) for entry in git.paths("ls-tree", "-rz", "--full-tree", commit))
    tracked = {path: fields.split() for fields, path in entries}
    wanted = {posixpath.join(place, name) for place in ("", directory or "") for name in suggest.FILES_READ}
    with temporary_folder() as folder:
        for path in wanted & tracked.keys():
            if tracked[path][1] == "blob":
                files.replace(folder / path, git.raw("cat-file", "blob", tracked[path][2]), durable=False)
        return suggest.commands(folder, directory, tracked)
