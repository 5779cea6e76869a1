"""Writing relay.json and gauntlet/. Nothing that the user wrote is replaced, unless a flag asks for it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.harness import registry
from relay.supervisor.init import backlog, repository, settings
from relay.supervisor.init.sandbox import is_default as is_sandbox_default
from relay.supervisor.ratchet.record.archive import archive
from relay.supervisor.ratchet.record.bar import read_prose, sealed_checks
from relay.supervisor.ratchet.record.paths import IGNORE_LINES, RunPaths
from relay.supervisor.store import files
from relay.supervisor.store.user_files import MAX_BYTES, decode, read_json, read_text
from relay.supervisor.text import one_line

Say = Callable[[str], None]


@dataclass(frozen=True)
class InitPlan:
    files: Mapping[Path, str]
    """What is missing."""
    config: Config
    """As relay.json will have it."""
    brief: str | None
    """The goal, when the brief does not hold it yet."""
    revision: Mapping[str, Any] | None = None
    """What a relay.json that exists must become."""


def plan(
    paths: RunPaths,
    goal: str | None,
    overrides: Overrides,
    judge: Mapping[str, Any] | None = None,
    program: Sequence[str] = (),
    *,
    tasks: str | None = None,
    sandbox: bool | None = None,
    revision: dict[str, Any] | None = None,
) -> InitPlan:
    """It writes nothing, and makes every refusal.

    `sandbox` is the user's choice for a new relay.json, if any. `revision` is what the flags make of one that exists.
    """
    for folder in (paths.gauntlet, paths.sealed):
        if folder.exists() and not folder.is_dir():
            raise RelayError(f"{folder} is a file, and Relay needs that name for a folder. Rename it.")
    wanted = {paths.gauntlet / ".gitignore": IGNORE_LINES}
    if paths.has_run:
        _refuse_to_replace_deleted_files(paths)
    else:
        wanted[paths.criteria] = template("criteria.md")
    wanted = {path: content for path, content in wanted.items() if not path.exists()}
    goal, old_list = None if goal is None else clean_goal(goal), None
    first_file = {}
    if (path := config_path(paths.root)).exists():
        config = load_config(paths.root)
        old_list = config.tasks
        if tasks and tasks != config.tasks:
            backlog.refuse_a_run_under_way(paths, tasks)
            revision = backlog.with_tasks(revision or read_json(path), paths.root, tasks)
        config = parse_config(revision, str(path)) if revision else config
    else:
        data = settings.draft(paths.git, overrides, judge or {}, program)
        if is_sandbox_default(parse_config(data, settings.SOURCE).harness) if sandbox is None else sandbox:
            data["sandbox"] = {"enabled": True}
        if tasks:
            data = backlog.with_tasks(data, paths.root, tasks)
            data["caps"] |= overrides.caps
        config = parse_config(data, settings.SOURCE)
        first_file[path] = _as_json(data)
    written = read_prose(paths.brief)
    names_old_list = old_list is not None and old_list != config.tasks and written == backlog.goal_for(old_list)
    if goal is None and tasks and (names_old_list or not written):
        goal = backlog.goal_for(tasks)
    if brief := _new_brief(goal) if names_old_list else _brief(paths, goal):
        wanted[paths.brief] = brief
    # It goes last: where it exists, the rest does.
    wanted |= first_file
    return InitPlan(wanted, config, goal if brief else None, revision)


def initialise(
    root: Path,
    goal: str | None,
    overrides: Overrides,
    say: Say,
    judge: Mapping[str, Any] | None = None,
    *,
    program: Sequence[str] = (),
    with_caps: bool = True,
    tasks: str | None = None,
    sandbox: bool | None = None,
    revision: dict[str, Any] | None = None,
) -> None:
    """Write what is missing, and say what it means. A run that follows at once states its caps itself."""
    paths, is_new = RunPaths.discover(root), not config_path(root).exists()
    planned = plan(paths, goal, overrides, judge, program, tasks=tasks, sandbox=sandbox, revision=revision)
    old_goal = read_prose(paths.brief)
    config = overrides.apply(planned.config)
    paths.sealed.mkdir(parents=True, exist_ok=True)
    for path, content in planned.files.items():
        files.replace(path, content)
    if planned.revision:
        _revise(paths, planned.revision, say)
    if names := ", ".join(str(path.relative_to(paths.root)) for path in reversed(list(planned.files))):
        is_below_root = paths.root in Path.cwd().parents
        place = f" in {paths.root}, the root of the repository" if is_below_root else ""
        say(f"Wrote {names}{place}.")
    elif not planned.revision:
        return
    if old_goal and paths.brief in planned.files:
        say(f"The goal was: {old_goal}")
    for name, value in settings.describe(paths.git, config, len(sealed_checks(paths.sealed)), with_caps=with_caps):
        say(f"  {name:<8} {one_line(value, 600)}")
    if is_new and (ignored := repository.worth_carrying(paths.git, config)):
        setting = repository.carry_setting(ignored)
        say(f"Builders and checks get no ignored files. If the project needs these, add to relay.json: {setting}")
    if is_new and (check := repository.pre_commit_check(paths.git)):
        say(f'Relay\'s commits run no hooks. To hold each round to pre-commit, add to "checks": {json.dumps(check)}')
    if is_new and overrides.caps:
        say("The caps that you gave are saved in relay.json, and hold for later starts too.")
    if is_new and not overrides.harness and not registry.detect():
        name = config.harness.name
        say(f"No coding CLI is on PATH. Install {name}, or choose another with --harness. `relay demo` needs none.")


def put_away(paths: RunPaths, goal: str | None, say: Say) -> None:
    """Archive the run, unless the next one could not be set up."""
    if goal is not None:
        clean_goal(goal)
    if config_path(paths.root).exists():
        load_config(paths.root)
    if paths.has_run or paths.brief.exists():
        what = "run" if paths.has_run else "brief"
        folder = archive(paths, say).relative_to(paths.root)
        say(f"Archived the last {what} in {folder}. The new run starts from your HEAD.")


def _revise(paths: RunPaths, data: Mapping[str, Any], say: Say) -> None:
    """`data` is what the flags made of relay.json."""
    path, before = config_path(paths.root).resolve(), load_config(paths.root)
    files.replace(path, _as_json(data), mode=path.stat().st_mode & 0o777)
    if changed := [name for name, value in load_config(paths.root) if value != getattr(before, name)]:
        say(f"Changed in relay.json: {', '.join(changed)}.")


def template(name: str) -> str:
    return package_files("relay.supervisor.init").joinpath("templates", name).read_text(encoding="utf-8")


def _refuse_to_replace_deleted_files(paths: RunPaths) -> None:
    for path in (config_path(paths.root), paths.brief):
        if not path.exists():
            remedy = "Run `relay repair` to restore it, or `relay init --new` to start another run."
            raise RelayError(f"{path} was deleted, and a run is under way here. {remedy}", Exit.FAULT)


def _as_json(data: Mapping[str, Any]) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def clean_goal(goal: str) -> str:
    goal = decode(goal.encode(errors="surrogateescape"), "The goal").strip()
    if not goal:
        raise RelayError('The goal is blank. Say what to achieve, such as "make the tests pass".')
    if len(goal.encode()) > MAX_BYTES // 2:
        raise RelayError(f"The goal is larger than the limit of {MAX_BYTES // 2048} KiB. Shorten it.")
    # Alone in the brief, "#42 is fixed" would be read as a bare heading.
    return f"Goal: {goal}" if goal.startswith(("#", "<!--")) and "\n" not in goal else goal


def _new_brief(goal: str | None) -> str:
    return (f"{goal}\n\n" if goal else "") + template("brief.md")


def _brief(paths: RunPaths, goal: str | None) -> str | None:
    """What to write there, if anything. Until a run starts, a goal replaces one that is a single line."""
    if not (path := paths.brief).exists():
        return _new_brief(goal)
    if goal is None:
        return None
    written = read_text(path)
    if not read_prose(path):
        return f"{goal}\n\n{written}"
    if _lines(goal) in _lines(written):
        return None
    if not paths.has_run and written == _new_brief(written.partition("\n")[0]):
        return _new_brief(goal)
    raise RelayError(
        f"{path} already holds another goal. To carry on with that one, give no goal. "
        f'To archive {"its run" if paths.has_run else "it"} and start on this one, run `relay init --new --goal "..."`.'
    )


def _lines(text: str) -> str:
    """In a form where whole lines can be found, whatever their spacing and letter case."""
    return "\n" + "".join(" ".join(line.split()) + "\n" for line in text.casefold().split("\n") if line.strip())
