"""Running the project's `setup` in a clone, and knowing when its last result still holds."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import CommandRequest, Recipe
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.files import delete
from relay.supervisor.store.git import GitError

_MANIFESTS = [
    f"**/{name}"
    for name in (
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "yarn.lock", "bun.lock*"),
        *(".npmrc", ".yarnrc*", "*.patch", "pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt"),
        *("requirements/*", "constraints*.txt", "uv.lock", "poetry.lock", "Pipfile*", ".python-version"),
        *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "Gemfile*", "composer.*"),
    )
]
_COMPILED = [f"*.{suffix}" for suffix in ("c", "cc", "cpp", "h", "hpp", "pyx", "rs")]
_INSTALLER = re.compile(
    r"""(\S*/)?(
        (npm|pnpm|yarn|bun)\ (ci|install|i)(\ -\S+)* | yarn | uv\ (sync|venv)(\ .*)?
        | (poetry|pipenv|bundle|composer)\ install(\ .*)?
        | python[\d.]*\ -m\ venv\ .*
        | (python[\d.]*\ -m\ |uv\ )?pip[\d.]*\ install(\ -e\ \S+|\ -[rc]\ \S+|\ (?!['"]?\.|-[erc]\ )[^\s/]+)*
        | (\.|source)\ \S*/activate | cargo\ fetch(\ .*)? | go\ mod\ download
    )""",
    re.VERBOSE,
)
_INSTALL_SCRIPT = re.compile(r'"(prepare|preinstall|install|postinstall)"\s*:(?!\s*"husky)')


def inputs(recipe: Recipe, clone: Path) -> list[str] | None:
    """The paths that setup's result depends on. None when any file may matter, as for a build."""
    if recipe.setup_inputs is not None:
        return recipe.setup_inputs
    command = recipe.setup or ""
    steps = [" ".join(step.split()) for step in re.split(r"&&|;|\n", command) if step.strip()]
    package = clone / "package.json"
    builds = package.is_file() and _INSTALL_SCRIPT.search(package.read_text(errors="replace"))
    if builds or "--no-editable" in command or not all(_INSTALLER.fullmatch(step) for step in steps):
        return None
    # Installing a Python project in place compiles its extensions.
    return [*_MANIFESTS, *_named_paths(command), *(_COMPILED if re.search(r"pip|uv|poetry", command) else ())]


def _named_paths(command: str) -> list[str]:
    return [word.removeprefix("./") for word in re.findall(r"[\w./-]+\.\w+", command)]


@dataclass(frozen=True)
class Stamp:
    """The last setup that succeeded in a clone."""

    command: str
    commit: str
    made: list[str]


class Setup:
    def __init__(self, clone: Clone, recipe: Recipe | Config, runner: Runner) -> None:
        self.clone = clone
        self.recipe = recipe if isinstance(recipe, Recipe) else Recipe.of(recipe)
        self.runner = runner
        self._stamp_path = clone.git.directory / "relay-setup.json"

    def for_judging(self, commit: str) -> CheckResult | None:
        """Leave the commit's files and what setup makes of them, and nothing else. Returns a failed setup."""
        self.clone.reset(commit)
        stamp, patterns = self._stamp(), inputs(self.recipe, self.clone.path)
        if stamp and self._is_tainted(stamp, commit, patterns):
            stamp = None
        self._keep_only(stamp.made if stamp else [])
        is_current = stamp and (patterns is not None or stamp.commit == commit) and self._is_whole(stamp)
        if not self.recipe.setup or is_current:
            return None
        failed = self._run(commit)
        # What an earlier commit's setup left may be the cause, and must not cost this one its round.
        return self.for_judging(commit) if failed and stamp and not failed.ending.startswith("timed out") else failed

    def for_building(self, commit: str) -> CheckResult | None:
        """The builder runs its own builds, so here only a change of dependencies calls for setup."""
        stamp = self._stamp() if self.recipe.setup else None
        patterns = self.recipe.setup_inputs or [*_MANIFESTS, *_named_paths(self.recipe.setup or "")]
        if not self.recipe.setup or (
            stamp and self._is_whole(stamp) and not self._has_changed(stamp, commit, patterns)
        ):
            return None
        failed = self._run(commit)
        # What setup wrote is no part of the round.
        self.clone.ignore_untracked()
        self.clone.git("reset", "--quiet", "--hard")
        return failed

    def _run(self, commit: str) -> CheckResult | None:
        assert self.recipe.setup
        files.remove(self._stamp_path)
        request = CommandRequest(command=self.recipe.setup, label="setup", timeout_seconds=self.recipe.timeout_seconds)
        done = commands.run(self.runner, self.clone.path, request)
        if not done.passed:
            return commands.result_of(request, done, self.clone.path)
        # Python trusts bytecode whose source has the same size and second, so none may outlive its commit.
        made = [path for path in self.clone.untracked() if "__pycache__" not in path]
        files.replace(self._stamp_path, json.dumps(asdict(Stamp(self.recipe.setup, commit, made))), durable=False)
        return None

    def _stamp(self) -> Stamp | None:
        try:
            stamp = Stamp(**json.loads(self._stamp_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return stamp if stamp.command == self.recipe.setup else None

    def _is_whole(self, stamp: Stamp) -> bool:
        return all((self.clone.path / path).exists() for path in stamp.made)

    def _is_tainted(self, stamp: Stamp, commit: str, patterns: list[str] | None) -> bool:
        """An installer may leave a dropped dependency behind, and a build what it made of a file that is gone."""
        if patterns is not None:
            return self._has_changed(stamp, commit, patterns)
        removed = self.clone.git.attempt("diff-tree", "-r", "--diff-filter=D", "--no-renames", stamp.commit, commit)
        return removed != ""

    def _has_changed(self, stamp: Stamp, commit: str, patterns: list[str]) -> bool:
        try:
            changed = self.clone.git.changed_paths(stamp.commit, commit)
        except GitError:
            return True
        return any(matches(path, pattern) for path in changed for pattern in patterns)

    def _keep_only(self, made: list[str]) -> None:
        for path in set(self.clone.untracked()) - set(made):
            delete(self.clone.path / path)
