"""The boundary check. `gather` reads the disk, and `assess` decides from those facts alone."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.load import load_config
from relay.supervisor.config.models import Caps, Config
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.lines import Champion
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.sandboxing import user_paths
from relay.supervisor.store.clone.carry import LINKED_FILES_WATCHED, UNWATCHED
from relay.supervisor.store.clone.inherited import fingerprint
from relay.supervisor.store.follower import describe_damage
from relay.supervisor.text import some

_REPAIR = "Run `relay repair`"


@dataclass(frozen=True)
class EditableInputs:
    """Things that may change during a run, with a warning."""

    brief: str | None
    caps: Mapping[str, float | None] | None


@dataclass(frozen=True)
class Fault:
    """Neither part has a closing full stop."""

    problem: str
    remedy: str = _REPAIR

    @classmethod
    def of(cls, error: RelayError) -> "Fault":
        return cls(error.problem.rstrip("."), error.remedy.rstrip("."))

    def __str__(self) -> str:
        return f"{self.problem}. {self.remedy}" if self.remedy else self.problem


@dataclass(frozen=True)
class Facts:
    damage: Sequence[str] = ()
    torn: Sequence[str] = ()
    champions: Sequence[Champion] = ()
    """The last two that the ledger made."""
    champion_file: object = None
    champion_ref: str | None = None
    champion_tree: str | None = None
    """What git says that the tree of the champion's commit is."""
    lost_challenger: int | None = None
    sessions: int = 0
    is_promoting: bool = False
    unreadable: Fault | None = None
    frozen_then: Mapping[str, str] = field(default_factory=dict)
    frozen_now: Mapping[str, str] = field(default_factory=dict)
    inputs_then: EditableInputs | None = None
    inputs_now: EditableInputs | None = None
    config: Config | None = None
    """relay.json as it is now."""

    @property
    def changed_frozen(self) -> list[str]:
        return [name for name, value in self.frozen_then.items() if self.frozen_now.get(name) != value]


@dataclass(frozen=True)
class Findings:
    found: list[Fault]
    warnings: list[str]

    @property
    def faults(self) -> list[str]:
        return [str(fault) for fault in self.found]

    @property
    def stop(self) -> Stop | None:
        if not self.found:
            return None
        *earlier, last = self.found
        listed = [fault.problem if fault.remedy == _REPAIR else str(fault) for fault in earlier]
        return Stop(f"a fault in the record: {'. '.join([*listed, str(last)])}", Exit.FAULT)


def assess(facts: Facts) -> Findings:
    faults = [Fault(problem) for problem in (*facts.damage, *_champion_faults(facts))]
    if facts.unreadable:
        faults.append(Fault(f"the frozen things cannot be read: {facts.unreadable.problem}", facts.unreadable.remedy))
    elif changed := facts.changed_frozen:
        remedy = "If that was deliberate, run `relay amend`; `relay repair` puts them back"
        if bar.REFERENCE in changed:
            remedy += ", apart from the files of the reference, of which Relay has no copy"
        faults.append(Fault(f"frozen things changed: {', '.join(changed)}", remedy))
    warnings = [f"{name} had a torn last line" for name in facts.torn]
    if facts.is_promoting:
        warnings.append("a promotion was half-written; the ledger decides the champion")
    then, now = facts.inputs_then, facts.inputs_now
    if then and now and then.brief != now.brief:
        warnings.append("the brief was edited")
    if then and now and then.caps and then.caps != now.caps:
        warnings.append("the caps were edited; a lower cap applies at once, a higher one when `relay run` starts")
    return Findings(faults, warnings)


def _champion_faults(facts: Facts) -> list[str]:
    if not facts.champions:
        if facts.champion_file is not None:
            return ["champion.json names a champion that no verdict made"]
        return ["relay.jsonl holds sessions, but the ledger is empty"] if facts.sessions else []
    champion, faults = facts.champions[-1], []
    # In the middle of a promotion, the file and the ref may each still name the one before.
    allowed = facts.champions if facts.is_promoting else [champion]
    is_first = facts.is_promoting and len(facts.champions) == 1
    if facts.champion_tree != champion.tree:
        faults.append(f"the champion's commit {champion.commit[:12]} is gone, or its tree no longer matches")
    if facts.champion_file is None and not is_first:
        faults.append("champion.json was deleted")
    elif facts.champion_file is not None and all(facts.champion_file != one.identity for one in allowed):
        faults.append(f"champion.json does not match the ledger's round {champion.round}: no verdict made its champion")
    if all(facts.champion_ref != one.commit for one in allowed) and not (is_first and facts.champion_ref is None):
        faults.append(f"the champion's ref no longer matches its commit {champion.commit[:12]}")
    if facts.lost_challenger is not None:
        faults.append(f"the commit of round {facts.lost_challenger} is gone")
    return faults


def gather(state: RunState, inputs_then: EditableInputs | None = None, *, mend: bool = False) -> Facts:
    """With `mend`, which is for the supervisor alone, what a crash left half-written is finished or undone."""
    with state.ledger.champion_lock:  # Otherwise another slot's promotion would look like one that a crash cut short.
        return _gather(state, inputs_then, mend)


def _gather(state: RunState, inputs_then: EditableInputs | None, mend: bool) -> Facts:
    paths, history = state.paths, state.history
    with state.lock:
        damage, torn = _compare_journals(state, mend)
        champions, waiting = list(history.champions)[-2:], list(history.waiting.values())
    champion_ref = champion_tree = lost = None
    if champions:
        trees = [f"{commit}^{{tree}}" for commit in (history.champion.commit, *(one.commit for one in waiting))]
        champion_ref, champion_tree, *found = paths.git.resolve(ref(history.run, "champion"), *trees)
        lost = next((one.round for one, tree in zip(waiting, found, strict=True) if tree != one.tree), None)
    config = inputs_now = unreadable = None
    frozen_now: dict[str, str] = {}
    try:
        config, asked = load_config(paths.root), bar.Bar.read(paths)
        frozen_now, inputs_now = bar.frozen(paths, config, asked), editable_inputs(config.caps, asked)
    except RelayError as error:
        unreadable = Fault.of(error) if paths.brief.exists() else Fault("relay.json or the brief is gone")
    if inputs_then is None and (last := state.sessions.last_builder) and last[1].brief:
        inputs_then = EditableInputs(last[1].brief, caps=None)  # A start takes the caps as they are, and says them.
    if history.start and not paths.brief.exists():
        damage.append("brief.md was deleted")
    facts = Facts(
        damage=damage,
        torn=torn,
        champions=champions,
        champion_file=_read_champion_file(state),
        champion_ref=champion_ref,
        champion_tree=champion_tree,
        lost_challenger=lost,
        sessions=state.account.totals.sessions,
        is_promoting=paths.promotion_marker.exists(),
        unreadable=unreadable if history.bar else None,
        frozen_then=history.bar.frozen if history.bar else {},
        frozen_now=frozen_now,
        inputs_then=inputs_then,
        inputs_now=inputs_now,
        config=config,
    )
    if mend and facts.is_promoting and not damage and not _champion_faults(facts):
        state.ledger.finish_promotion()
    return facts


def with_bar_accepted(facts: Facts) -> Facts:
    """As they would be if the frozen things were accepted as they are now."""
    return replace(facts, frozen_then=facts.frozen_now)


def check(state: RunState) -> Findings:
    """The check alone. It writes nothing."""
    return assess(gather(state))


def editable_inputs(caps: Caps, asked: bar.Bar) -> EditableInputs:
    return EditableInputs(bar.digest(asked.brief.split()), caps.model_dump())


def _compare_journals(state: RunState, mend: bool) -> tuple[list[str], list[str]]:
    damage, torn = [], []
    journals = ((state.ledger.follower, state.history.validate), (state.account.log, SessionLine.model_validate))
    for follower, validate in journals:
        journal = follower.journal
        found = journal.settle() if mend else journal.compare()
        try:
            follower.catch_up()
        except RelayError as error:
            damage.append(Fault.of(error).problem)
        if found.is_damaged:
            damage.append(describe_damage(journal.path.name, found, validate))
        elif journal.size < follower.offset:
            damage.append(f"{journal.path.name} shrank, and so did its mirror")
        elif found.state == "torn":
            torn.append(journal.path.name)
    return damage, torn


def _read_champion_file(state: RunState) -> object:
    try:
        with state.paths.champion.open("rb") as file:
            found = json.loads(file.read(4096))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError):
        return "unreadable"
    return {key: found.get(key) for key in ("round", "commit", "tree")} if isinstance(found, dict) else "unreadable"


class LinkedData:
    """The user's files that `carry` links into the clones, as they were when `relay run` started.

    Without the sandbox, a round can write through such a link. New files, such as a cache beside the data, do no harm.
    """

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
