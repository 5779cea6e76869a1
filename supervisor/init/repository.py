"""What `relay init` and the doctor can tell from the repository: the package that you are in, and what to carry."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from relay.supervisor.config.models import Config
from relay.supervisor.store.git import Git

_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")
_SETTINGS = re.compile(r"\.env(\..+)?|.+\.env|\.dev\.vars|local_settings\.py|(config|settings)\.local\.\w+")
_DATA = {"data", "dataset", "datasets", "testdata", "test-data", "test_data", "fixtures", "weights", "checkpoints"}
_MOST = 6


def package_at(start: Path, root: Path, tracked: Collection[str]) -> str | None:
    """The nearest folder below the root, from `start` upward, that has a manifest of its own."""
    here = PurePosixPath(start.resolve().relative_to(root)) if start.resolve().is_relative_to(root) else PurePosixPath()
    folders = [here, *here.parents][:-1]
    return next((str(one) for one in folders if any(f"{one}/{name}" in tracked for name in _MANIFESTS)), None)


def worth_carrying(git: Git, config: Config) -> list[str]:
    """Ignored settings and data that the project's commands may need."""
    ignored = git.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    package = PurePosixPath(config.directory or "")
    found = []
    for path in map(PurePosixPath, ignored):
        likely = _likely(path, (git.root / path).is_dir())
        if likely and (likely.is_relative_to(package) or likely.parent in package.parents):
            found.append(f"{likely}/" if (git.root / likely).is_dir() else str(likely))
    return sorted(set(found), key=lambda path: (path.rstrip("/").count("/"), path))[:_MOST]


def _likely(path: PurePosixPath, is_folder: bool) -> PurePosixPath | None:
    if path.parts[0] in ("gauntlet", ".relay") or "__pycache__" in path.parts or path.name == ".DS_Store":
        return None
    folders = [*reversed(path.parents), *([path] if is_folder else [])]
    if data := next((folder for folder in folders if folder.name.lower() in _DATA), None):
        return data
    return path if not is_folder and _SETTINGS.fullmatch(path.name) else None


def pre_commit_check(git: Git) -> str | None:
    """It is offered and not added, since it downloads its tools and may rewrite files."""
    return "pre-commit run --all-files" if git("ls-files", "--", ".pre-commit-config.yaml") else None


def carry_setting(paths: Sequence[str]) -> str:
    """The line for relay.json."""
    return f'"carry": {json.dumps(list(paths), ensure_ascii=False)}'
