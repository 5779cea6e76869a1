"""Restoring a damaged or deleted record from its mirror and refs. Whatever is replaced is kept."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Totals
from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Submission, Verdict
from relay.supervisor.ratchet.record.mirror import user_files
from relay.supervisor.ratchet.record.paths import IGNORE_LINES, RunPaths, ref
from relay.supervisor.store import files
from relay.supervisor.store.journal import Journal, NewerFormat, parse_line
from relay.supervisor.store.user_files import read_json
from relay.supervisor.text import counted

Take = Callable[[dict[str, Any]], None]


@dataclass(frozen=True)
class RepairStep:
    description: str
    apply: Callable[[], object]


class Repair:
    """Planning writes nothing. The caller holds the lock."""

    def __init__(self, paths: RunPaths) -> None:
        self.paths = paths
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}"
        self.kept = paths.engine.folder / "damaged" / stamp
        self._kept_sealed = paths.engine.private / "damaged" / stamp
        self._history = History()

    def plan(self) -> list[RepairStep]:
        paths = self.paths
        ledger = self._best_copy(paths.ledger, lambda: History().take)
        for line in ledger:
            self._history.take(parse_line(line))
        if not self._history.start:
            if paths.has_run or paths.champion.exists():
                raise RelayError(
                    f"Neither {paths.ledger.path} nor its mirror holds a run. Its rounds are still under refs/relay/ "
                    "(`git for-each-ref refs/relay`); `relay init --new` starts another run.",
                    Exit.FAULT,
                )
            return []
        return [
            *(
                []
                if (paths.gauntlet / ".gitignore").exists()
                else self._restore(paths.gauntlet / ".gitignore", IGNORE_LINES.encode())
            ),
            *self._journal(paths.ledger, ledger),
            *self._journal(paths.engine.log, self._best_copy(paths.engine.log, _session_taker)),
            *self._champion(ledger),
            *self._user_files(),
            *self._sealed_checks(),
        ]

    def _best_copy(self, journal: Journal, new_take: Callable[[], Take]) -> list[bytes]:
        """The mirror's lines, unless it is damaged too and the file has more that are sound."""
        mirrored, is_sound = _sound_lines(journal.mirror, new_take(), refuse_newer=True)
        if is_sound and mirrored:
            return mirrored
        return max(mirrored, _sound_lines(journal.path, new_take(), refuse_newer=not mirrored)[0], key=len)

    def _journal(self, journal: Journal, lines: list[bytes]) -> Iterator[RepairStep]:
        content, what = b"".join(lines), counted(len(lines), "line")
        is_whole = b"".join(journal.lines()) == content and not journal.compare().is_damaged
        if not is_whole:
            yield from self._restore(journal.mirror, content, what)
            yield from self._restore(journal.path, content, what)

    def _champion(self, ledger: list[bytes]) -> Iterator[RepairStep]:
        git, history = self.paths.git, self._history
        champion = history.champion
        wanted = {ref(history.run, "champion"): champion.commit}
        for line in map(json.loads, ledger):
            if line["kind"] in ("start", "round", "revision"):
                wanted[ref(history.run, f"rounds/{line['round']}")] = line["commit"]
        found, objects = git.resolve(*wanted), git.resolve(*(f"{commit}^{{commit}}" for commit in wanted.values()))
        if not objects[0]:
            problem = f"The champion's commit {champion.commit[:12]} is gone from git, so it cannot be restored"
            raise RelayError(f"{problem}. `relay init --new` starts another run from your HEAD.", Exit.FAULT)
        for (name, commit), now, exists in zip(wanted.items(), found, objects, strict=True):
            if now != commit and exists:
                was = f" (it is at {now[:12]})" if now else ""
                yield RepairStep(f"point {name} at {commit[:12]}{was}", partial(git.raw, "update-ref", name, commit))
        for waiting in history.waiting.values():
            if not git.resolve(f"{waiting.commit}^{{commit}}")[0]:
                yield RepairStep(
                    f"give up round {waiting.round}, whose commit is gone", partial(self._give_up, waiting)
                )
        yield from self._restore(
            self.paths.champion, (json.dumps(champion.identity) + "\n").encode(), f"round {champion.round}"
        )

    def _give_up(self, lost: Submission) -> None:
        self.paths.ledger.append(Verdict.unjudged(lost, self._history.champion, "its commit is gone").model_dump())

    def _user_files(self) -> Iterator[RepairStep]:
        """A missing file comes back. One that exists is replaced only if a frozen thing in it changed."""
        paths = self.paths
        assert self._history.bar
        frozen, spoiled = self._history.bar.frozen, {config_path(paths.root), paths.criteria}
        with suppress(RelayError):
            if bar.criteria_digest(bar.read_prose(paths.criteria)) == frozen["criteria"]:
                spoiled.remove(paths.criteria)
        with suppress(RelayError):
            if bar.config_digests(load_config(paths.root)).items() <= frozen.items():
                spoiled.remove(config_path(paths.root))
        for path, copy in user_files(paths).items():
            if copy.exists() and (path in spoiled or not path.exists()):
                is_config = path == config_path(paths.root)
                yield from self._restore(path, (is_config and _refrozen(path, copy)) or copy.read_bytes())

    def _sealed_checks(self) -> Iterator[RepairStep]:
        sealed, copy = self.paths.sealed, self.paths.engine.mirror / "sealed"
        assert self._history.bar
        if bar.sealed_digest(copy) == self._history.bar.frozen["sealed checks"] != bar.sealed_digest(sealed):
            kept = f", keeping the present ones in {self._kept_sealed}" if sealed.exists() else ""
            yield RepairStep(f"restore the sealed checks{kept}", partial(self._restore_sealed, copy))

    def _restore_sealed(self, copy: Path) -> None:
        if self.paths.sealed.exists():
            files.move_folder(self.paths.sealed, self._kept_sealed / "sealed")
        if copy.exists():
            shutil.copytree(copy, self.paths.sealed)

    def _restore(self, path: Path, content: bytes, what: str = "") -> Iterator[RepairStep]:
        if path.is_file() and path.read_bytes() == content:
            return
        is_mirror = path.is_relative_to(self.paths.engine.mirror)
        name = f"the mirror of {path.name}" if is_mirror else path.relative_to(self.paths.root)

        def apply() -> None:
            if path.is_file():
                files.replace(self.kept / f"{'mirror-' * is_mirror}{path.name}", path.read_bytes(), mode=0o600)
            files.replace(path, content)

        yield RepairStep(f"restore {name}" + (f" ({what})" if what else ""), apply)


def _refrozen(path: Path, copy: Path) -> bytes | None:
    """relay.json with its frozen sections put back and the rest, such as a lowered cap, as it is."""
    try:
        load_config(path.parent)
        now, then = ({key.strip().lower(): value for key, value in read_json(file).items()} for file in (path, copy))
    except RelayError:
        return None
    frozen = ("checks", "judge", "protect")
    merged = {key: value for key, value in now.items() if key not in frozen or key in then}
    merged |= {key: then[key] for key in frozen if key in then}
    return json.dumps(merged, indent=2, ensure_ascii=False).encode() + b"\n"


def _session_taker() -> Take:
    totals = Totals()
    return lambda data: totals.add(SessionLine.model_validate(data))


def _sound_lines(path: Path, take: Take, *, refuse_newer: bool) -> tuple[list[bytes], bool]:
    """The lines that can stand, and whether that is all of them."""
    sound, is_whole = [], True
    for line in Journal(path, path).lines():
        try:
            take(parse_line(line))
            sound.append(line)
        except ValueError as error:
            if refuse_newer and isinstance(error, NewerFormat):
                raise RelayError(f"{path} {error}.", Exit.FAULT) from None
            is_whole = False
    return sound, is_whole
