"""Champions that no contest made: round 0, and the user's amendments."""

import time
import uuid

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.judge.champion import changes, measure, measurement
from relay.supervisor.ratchet.record import bar, wins
from relay.supervisor.ratchet.record.lines import Baseline, Verdict
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.mirror import mirror_sealed_checks, mirror_user_files
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.clone.inherited import pin_branch
from relay.supervisor.store.files import delete
from relay.supervisor.text import one_line, timestamp


def begin(state: RunState, evaluator: Evaluator) -> None:
    """Round 0 is the user's HEAD."""
    git = state.paths.git
    run = f"{time.strftime('%Y%m%d-%H%M')}-{uuid.uuid4().hex[:4]}"
    commit = git("rev-parse", "--verify", "HEAD^{commit}")
    if branch := git.attempt("symbolic-ref", "--quiet", "--short", "HEAD"):
        pin_branch(git, branch, commit)
    found = measurement(state.paths, state.config, evaluator, commit)
    line = _line(state, found, commit, kind="start", run=run, round=0, branch=branch, summary=_subject(state, commit))
    git("update-ref", ref(run, "rounds/0"), commit)
    state.ledger.append(line)


def amend(state: RunState, evaluator: Evaluator, adopt: str | None) -> Baseline:
    """Accept the frozen things as they are now, and measure the champion again."""
    paths, history = state.paths, state.history
    facts = boundary.gather(state, mend=True)
    if faults := boundary.assess(boundary.with_bar_accepted(facts)).faults:
        raise RelayError(f"The record has a fault that amending would not mend: {'. '.join(faults)}.", Exit.FAULT)
    amended = facts.changed_frozen
    champion, number = history.champion.commit, history.champion.round
    commit = resolve(state, adopt) if adopt else champion
    if commit != champion:
        amended.append(f"adopted {commit[:12]} ({_subject(state, commit)})")
        number = history.rounds
    found = _measure_new(state, evaluator, commit)
    summary, tables = "; ".join(amended) or "measured again", {}
    if commit != champion:
        recorded = Measurements(paths, state.config).read(champion)
        tables = changes(state.config, champion, recorded.measurement if recorded else Measurement(), found)
    line = _line(state, found, commit, kind="amend", run=history.run, round=number, summary=summary, **tables)
    delete(paths.captures(commit))
    if commit != champion:
        paths.git("update-ref", ref(history.run, f"adopted/{commit[:12]}"), commit)
        while history.pending:
            state.ledger.append(
                Verdict.unjudged(history.pending, history.champion, "the user adopted another champion")
            )
    state.ledger.append(line)
    mirror_user_files(state.paths)
    mirror_sealed_checks(state.paths)
    return line


def take_merge(state: RunState, evaluator: Evaluator, commit: str, branch: str, summary: str) -> Baseline:
    """`commit` merges the user's branch into the champion, and becomes the champion."""
    history, found = state.history, _measure_new(state, evaluator, commit)
    number = history.champion.round
    line = _line(state, found, commit, kind="amend", run=history.run, round=number, summary=summary, branch=branch)
    state.paths.git("update-ref", ref(history.run, f"adopted/{commit[:12]}"), commit)
    state.ledger.append(line)
    return line


def _measure_new(state: RunState, evaluator: Evaluator, commit: str) -> Measurement:
    """A check that names the starting branch must see as much of it as this commit holds."""
    paths, start = state.paths, state.history.start
    if start and start.branch and commit != state.history.champion.commit:
        held = paths.git.attempt("merge-base", f"refs/heads/{start.branch}", commit)
        pin_branch(paths.git, start.branch, held or start.commit)
    found = measure(paths, state.config, evaluator, commit)
    Measurements(paths, state.config).write(commit, found)
    return found


def champions_measurement(state: RunState, evaluator: Evaluator) -> Measurement:
    return measurement(state.paths, state.config, evaluator, state.history.champion.commit)


def resolve(state: RunState, name: str) -> str:
    commit = state.paths.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    if not commit:
        raise RelayError(f"{one_line(name)!r} is not a commit here. Give a branch, a tag or a commit id.")
    if state.paths.git("ls-tree", "--name-only", commit, "gauntlet/sealed/"):
        raise RelayError(f"{one_line(name)} holds gauntlet/sealed/, which builders would then see. Commit without it.")
    return commit


def warnings(state: RunState, evaluator: Evaluator) -> list[str]:
    """About the champion's measurement, as a run starts."""
    found, passed = champions_measurement(state, evaluator), state.history.champion.passed
    told = [f"on the champion, {warning}" for warning in found.warnings]
    if passed and found.passed < passed:
        told.append(
            f"the champion's measurement was lost, and it now passes {found.passed} checks where it passed {passed}. "
            "If the machine is at fault, mend that and run `relay amend`"
        )
    return told


def _subject(state: RunState, commit: str) -> str:
    return one_line(state.paths.git("log", "-1", "--no-show-signature", "--format=%s", commit))


def _line(state: RunState, found: Measurement, commit: str, **fields: object) -> Baseline:
    paths = state.paths
    frozen = bar.frozen(paths, state.stated_config, bar.Bar.read(paths))
    measured = {"score": found.score and found.score.value, "max_repeats": state.config.judge.most_pairs}
    counts = {"passed": found.passed, "total": found.total} if found.total else {}
    tree = paths.git("rev-parse", f"{commit}^{{tree}}")
    if state.history.start:
        before, after = wins.outcomes(paths), wins.outcomes(paths, commit)
        fields |= {"gone": sorted(after.gone), "taken": sorted(after.wins.keys() - before.wins.keys())}
    return Baseline.model_validate(
        {"at": timestamp(), "commit": commit, "tree": tree, "frozen": frozen, **measured, **counts, **fields}
    )
