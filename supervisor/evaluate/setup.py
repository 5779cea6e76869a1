"""Running the project's `setup` in a checkout, and knowing when its last result still holds."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Config
from relay.supervisor.process.runner import CommandResult, Runner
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


def inputs(config: Config, clone: Path) -> list[str] | None:
    """The paths that setup's result depends on. None when any file may matter, as for a build."""
    if config.setup_inputs is not None:
        return config.setup_inputs
    command = config.setup or ""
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
    """The last setup that succeeded in a checkout."""

    command: str
    commit: str
    made: list[str]


class Setup:
    def __init__(self, clone: Clone, config: Config, runner: Runner) -> None:
        self.clone = clone
        self.config = config
        self.runner = runner
        self._stamp_path = clone.git.directory / "relay-setup.json"

    def for_judging(self, commit: str) -> CommandResult | None:
        """Leave the commit's files and what setup makes of them, and nothing else. Returns a failed setup."""
        self.clone.reset(commit)
        stamp, patterns = self._stamp(), inputs(self.config, self.clone.path)
        if stamp and self._is_tainted(stamp, commit, patterns):
            stamp = None
        self._keep_only(stamp.made if stamp else [])
        is_current = stamp and (patterns is not None or stamp.commit == commit) and self._is_whole(stamp)
        if not self.config.setup or is_current:
            return None
        failed = self._run(commit)
        # What an earlier commit's setup left may be the cause, and must not cost this one its round.
        return self.for_judging(commit) if failed and stamp and not failed.timed_out else failed

    def for_building(self, commit: str) -> CommandResult | None:
        """The builder runs its own builds, so here only a change of dependencies calls for setup."""
        stamp = self._stamp() if self.config.setup else None
        patterns = self.config.setup_inputs or [*_MANIFESTS, *_named_paths(self.config.setup or "")]
        if not self.config.setup or (
            stamp and self._is_whole(stamp) and not self._has_changed(stamp, commit, patterns)
        ):
            return None
        failed = self._run(commit)
        # What setup wrote is no part of the round.
        self.clone.ignore_untracked()
        self.clone.git("reset", "--quiet", "--hard")
        return failed

    def _run(self, commit: str) -> CommandResult | None:
        assert self.config.setup
        files.remove(self._stamp_path)
        timeout = self.config.judge.timeout_seconds
        result = self.runner.command(self.config.setup, self.clone.path, timeout=timeout, label="setup")
        if not result.passed:
            return result
        # Python trusts bytecode whose source has the same size and second, so none may outlive its commit.
        made = [path for path in self.clone.untracked() if "__pycache__" not in path]
        files.replace(self._stamp_path, json.dumps(asdict(Stamp(self.config.setup, commit, made))), durable=False)
        return None

    def _stamp(self) -> Stamp | None:
        try:
            stamp = Stamp(**json.loads(self._stamp_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return stamp if stamp.command == self.config.setup else None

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
