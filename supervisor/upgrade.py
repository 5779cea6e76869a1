"""What earlier releases stored, brought into today's shape.

A supervisor calls the steps that move files as it starts. Each writes the new before it removes the old, so it can be
cut short and run again. The other functions change nothing on disk, and so also serve commands that only read.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate import junit
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.session.spec import Ticket
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.git_directory import GitDirectory
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.git import Git
from relay.supervisor.store.inbox import NoteRequest, RetryRequest, StopRequest, UserRequest
from relay.supervisor.store.journal import Journal
from relay.supervisor.store.state_folder import state_directory

_OLD_MAX_REPEATS = 30
_MEASURED_SETTINGS = {
    *("setup", "checks", "judge", "command", "junit", "timeout_seconds", "mode", "better", "margin", "repeats"),
    *("pattern", "target", "stop_when_passing", "capture", "harness", "model", "name", "max_turns", "args", "env"),
    *("prices", "allow_overage", "fallback"),
}


def old_requests(paths: EnginePaths) -> dict[Path, UserRequest]:
    """Notes and retries had a folder each. A file always gets the same id, so none is applied twice."""
    found: dict[Path, UserRequest] = {}
    for path in sorted(paths.private.glob("retries/*.json")):
        with suppress(FileNotFoundError, ValueError):
            retry = RetryRequest.model_validate_json(path.read_bytes())
            found[path] = retry.model_copy(update={"id": f"0-{path.stem}-{retry.after_session}"})
    for path in sorted(paths.private.glob("notes/[0-9]*.md")):
        with suppress(FileNotFoundError):
            found[path] = NoteRequest(id=path.stem, text=path.read_text(errors="replace"))
    return found


def move_requests(paths: EnginePaths) -> None:
    for path, request in old_requests(paths).items():
        paths.inbox.put(request)
        files.remove(path)


def move_stop(paths: EnginePaths) -> list[Path]:
    """A stop was an empty file. Returns its place in the inbox, if there was one."""
    if not (old := paths.private / "stop").exists():
        return []
    moved = paths.inbox.put(StopRequest())
    files.remove(old)
    return [moved]


def move_state_folder(folder: Path) -> None:
    """`folder` is under the state directory, which on macOS was once the platform's usual one.

    A link stays in the old place, since what `setup` made in a clone may hold its absolute path.
    """
    old = user_state_path("relay").resolve() / folder.relative_to(state_directory())
    if old.is_dir() and old.resolve() != folder.resolve():
        if folder.exists():
            folder.rename(folder.with_name(f"{folder.name}.{time.time_ns()}"))
        files.move_folder(old, folder)
        old.symlink_to(folder)
    list_what_setup_made(folder)


def list_what_setup_made(folder: Path) -> None:
    """Each clone in this folder once listed it among its ignore rules."""
    for exclude in (*folder.glob("*/.git/info/exclude"), *folder.glob("*/*/.git/info/exclude")):
        listing = GitDirectory(exclude.parent.parent).made_by_setup
        rules = exclude.read_bytes().partition(b"# Made by setup\n")[2]
        if rules and not listing.file.exists():
            listing.write(re.sub(r"\\(.)", r"\1", line[1:]) for line in os.fsdecode(rules).splitlines())


def move_builders_marks(clone: Clone, position: Path, latest_ref: str) -> None:
    """The chain's Builder once had them in its clone's git directory. Now they are the file `position`."""
    git, user = clone.git, clone.origin
    if position.exists() or not (branch := git.directory / "relay-branch").exists():
        return
    latest, head = user.resolve(latest_ref, "HEAD")
    head = head or git("rev-parse", "HEAD")
    base = git.resolve("refs/relay/base")[0] or user.attempt("merge-base", head, latest or head) or head
    tip = latest if latest and user.is_ancestor(base, latest) and git.is_ancestor(latest, "HEAD") else base
    marks = {"branch": branch.read_text(), "base": base, "tip": tip}
    if (git.directory / "relay-trial").exists():  # Evidence was cut off here. What it wrote is not the Builder's work.
        clone.clean(tip)
    files.replace(position, json.dumps(marks))


def undo_unfinished_submit(paths: EnginePaths, git: Git, ledger: Journal) -> None:
    """A submit once wrote the record itself. A second one that was cut short may have moved its round's ref."""
    if not (marker := paths.folder / "submit.json").exists():
        return
    with suppress(ValueError, KeyError):  # A damaged ledger is for the boundary check to report.
        start, *rest = map(json.loads, ledger.lines())
        for line in [one for one in rest if one["kind"] == "round"][-1:]:
            if not any(one["kind"] == "verdict" and one["round"] == line["round"] for one in rest):
                git.attempt("update-ref", f"refs/relay/{start['run']}/rounds/{line['round']}", line["commit"])
        files.remove(marker)


def keeps_first_reading(start_fields: Collection[str], known_tasks: Callable[[bool], set[str]]) -> bool:
    """Whether a run goes on reading its list as 0.1 did: 0.1 began it, and today's reading would lose one of its tasks.

    `known_tasks` gives the record's tasks that are found in the list, by that reading (True) or by today's.
    """
    return "max_repeats" not in start_fields and not known_tasks(True) <= known_tasks(False)


def complete_ticket(ticket: Ticket, clone: Path, champion: str) -> None:
    """A builder's ticket once named no round, base or clone: there was one builder, and the champion stood still."""
    if ticket.role == "builder" and "clone" not in ticket.context:
        number = ticket.context["round_start"] + 1
        ticket.context |= {"round": number, "base": champion, "clone": str(clone), "ledger_offset": 0}


def without_old_defaults(judge: Judge) -> Judge:
    """A frozen digest leaves defaults out, and these two values were once the defaults."""
    old = {"repeats": 1, "max_repeats": _OLD_MAX_REPEATS}
    return judge.model_copy(update={name: None for name, value in old.items() if getattr(judge, name) == value})


def keep_max_repeats(config: Config, at_start: int | None) -> Config:
    """A run that began under the old default keeps it. The first line of one that 0.1 began does not say it."""
    if config.judge.max_repeats or at_start not in (None, _OLD_MAX_REPEATS):
        return config
    return config.model_copy(update={"judge": config.judge.model_copy(update={"max_repeats": _OLD_MAX_REPEATS})})


def move_measurement(
    paths: EnginePaths, config: Config, commit: str, sealed: str, write: Callable[[str, Measurement], None]
) -> None:
    """The champion's was once the only one, under a digest of its settings with their defaults spelt out.

    `sealed` is the digest of the sealed checks. Under other settings the file stays, as the user may put them back.
    """
    path = paths.private / "champion-measurement.json"
    with suppress(FileNotFoundError, ValueError):
        key, _, content = path.read_text().partition("\n")
        settings = _measured_settings(config.model_dump(include={"setup", "checks", "judge"}))
        judge = config.judge
        settings["judge"] |= {"repeats": judge.repeats or 1, "timeout_seconds": float(judge.timeout_seconds)}
        if key == hashlib.sha256(json.dumps([commit, settings, sealed], sort_keys=True).encode()).hexdigest()[:24]:
            measurement = Measurement.model_validate_json(content)
            for check in measurement.checks:
                check.tests = rename_tests(check.tests)
            write(commit, measurement)
            files.remove(path)


def rename_tests(tests: Mapping[str, junit.Result]) -> dict[str, junit.Result]:
    """Repeated names were once numbered by position, and a runner's made-up entries were taken for tests."""
    return junit.numbered(
        (junit.GO_REPEAT.sub("", junit.REPEAT.sub("", name)), result)
        for name, result in tests.items()
        if not (result == "fail" and junit.MADE_UP_NAME.fullmatch(name.rpartition("::")[2]))
    )


def _measured_settings(value: Any) -> Any:
    if isinstance(value, list):
        return [_measured_settings(item) for item in value]
    if not isinstance(value, dict):
        return value
    known = {key: item for key, item in value.items() if key in _MEASURED_SETTINGS}
    return {key: item if key in ("env", "prices") else _measured_settings(item) for key, item in known.items()}
