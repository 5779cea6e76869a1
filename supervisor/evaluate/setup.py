"""Running the project's `setup` in a clone, and knowing when its last result still holds."""

import posixpath
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from relay.hooks.patterns import matches
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.inventory import SetupInventory, SetupStamp
from relay.supervisor.evaluate.requests import CommandRequest, Recipe
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process.runner import Runner
from relay.supervisor.process.toolchains import CACHES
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
    package = clone / (recipe.directory or "") / "package.json"
    builds = package.is_file() and _INSTALL_SCRIPT.search(package.read_text(errors="replace"))
    if builds or "--no-editable" in command or not all(_INSTALLER.fullmatch(step) for step in steps):
        return None
    # Installing a Python project in place compiles its extensions.
    return [
        *_MANIFESTS,
        *_named_paths(command, recipe.directory),
        *(_COMPILED if re.search(r"pip|uv|poetry", command) else ()),
    ]


def _named_paths(command: str, directory: str | None) -> list[str]:
    return [posixpath.normpath(posixpath.join(directory or "", word)) for word in re.findall(r"[\w./-]+\.\w+", command)]


def split_install(command: str) -> tuple[str, str] | None:
    """`npm ci && npm run build` as its install and its build. None when it does not open with a plain install."""
    steps = [step.strip() for step in command.split("&&")]
    install = list(takewhile(lambda step: _INSTALLER.fullmatch(step) and not re.search(r"[|;&$`#\n]", step), steps))
    activations = [step for step in install if step.endswith("/activate")]
    build = "&&".join(command.split("&&")[len(install) :]).strip()
    if len(activations) == len(install) or not build or re.search(r"\|\||;|\n", build):
        return None
    return " && ".join(install), " && ".join([*activations, build])


class Setup:
    def __init__(self, clone: Clone, recipe: Recipe, runner: Runner, env: Mapping[str, str] | None = None) -> None:
        self.clone = clone
        self.recipe = recipe
        self.runner = runner
        self.env = dict(env or {})
        self._installed = SetupInventory(clone, "installed")
        self._built = SetupInventory(clone, "built")

    def for_judging(self, commit: str, *, from_nothing: bool = False) -> CheckResult | None:
        """Leave the commit's files and what setup makes of them, and nothing else. Returns a failed setup.

        An install serves every commit that has its inputs, and a build only its own. Neither does once touched.
        """
        self.clone.reset(commit)
        install, patterns, build = self._stages()
        built = self._built.stamp(self.recipe.setup or "") if build and not from_nothing else None
        if built and built.commit == commit and self._built.restore(built):
            return None
        self._built.forget()
        installed = self._installed.stamp(install) if install and not from_nothing else None
        if not (installed and self._serves(installed, commit, patterns) and self._installed.restore(installed)):
            self._installed.forget()
            for path in (*self.clone.untracked(), CACHES):
                delete(self.clone.path / path)
            if install:
                if failed := self._run(install):
                    return failed
                self._installed.take(install, commit)
        if build:
            if failed := self._run(build):
                return failed
            self._built.take(self.recipe.setup or "", commit)
        return None

    def tidy(self, commit: str) -> None:
        """Undo what a command did to the commit's files, and remove the files that it left among them."""
        self.clone.reset(commit)
        install, _, build = self._stages()
        inventory, command = (self._built, self.recipe.setup) if build else (self._installed, install)
        stamp = inventory.stamp(command or "")
        for path in set(self.clone.untracked()) - set(stamp.made if stamp else ()):
            if not path.endswith("/"):
                delete(self.clone.path / path)
        if stamp:
            inventory.rewrite(stamp)

    def for_building(self, commit: str) -> CheckResult | None:
        """The builder runs its own builds, so here only a change of dependencies calls for setup."""
        if not (command := self.recipe.setup):
            return None
        path = self.clone.git.directory / "relay-setup.json"
        stamp = SetupStamp.read(path, command)
        patterns = self.recipe.setup_inputs or [*_MANIFESTS, *_named_paths(command, self.recipe.directory)]
        if stamp and all((self.clone.path / name).exists() for name in stamp.made):
            changed = self._changed(stamp, commit)
            if changed is not None and not _any_matches(changed, patterns):
                return None
        files.remove(path)
        if not (failed := self._run(command)):
            made = [name for name in self.clone.untracked() if "__pycache__" not in name]
            SetupStamp(command=command, commit=commit, made=made).write(path)
        # What setup wrote is no part of the round.
        self.clone.ignore_untracked()
        self.clone.git("reset", "--quiet", "--hard")
        return failed

    def _stages(self) -> tuple[str | None, list[str], str | None]:
        """The part of setup that installs, the paths that it depends on, and the part that builds."""
        if not (command := self.recipe.setup):
            return None, [], None
        if (patterns := inputs(self.recipe, self.clone.path)) is not None:
            return command, patterns, None
        if parts := split_install(command):
            patterns = inputs(self.recipe.model_copy(update={"setup": parts[0]}), self.clone.path)
            if patterns is not None:
                return parts[0], patterns, parts[1]
        return None, [], command

    def _run(self, command: str) -> CheckResult | None:
        timeout = self.recipe.timeout_seconds
        env, folder = self.env | {"RELAY_ROOT": str(self.clone.origin.root)}, self.clone.folder(self.recipe.directory)
        request = CommandRequest(command=command, label="setup", timeout_seconds=timeout, env=env)
        done = commands.run(self.runner, folder, request)
        return None if done.passed else commands.result_of(request, done, folder)

    def _serves(self, stamp: SetupStamp, commit: str, patterns: list[str]) -> bool:
        changed = self._changed(stamp, commit)
        if changed is None or _any_matches(changed, patterns):
            return False
        own = tuple(f"{path.rstrip('/')}/" for path in (*stamp.made, *stamp.rewritten))
        if any(f"{path}/".startswith(own) for path in changed):
            return False
        # A round that lost may have run its own version of a script that `setup_inputs` leaves out.
        has_other_script = _any_matches(changed, _named_paths(stamp.command, self.recipe.directory))
        return not has_other_script or self.clone.git.is_ancestor(stamp.commit, commit)

    def _changed(self, stamp: SetupStamp, commit: str) -> list[str] | None:
        """None when the stamp's commit is gone."""
        try:
            return [] if stamp.commit == commit else self.clone.git.changed_paths(stamp.commit, commit)
        except GitError:
            return None


def _any_matches(paths: list[str], patterns: list[str]) -> bool:
    return any(matches(path, pattern) for path in paths for pattern in patterns)
