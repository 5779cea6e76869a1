"""Champions that no contest made: round 0, and the user's amendments."""

import time
import uuid

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.judge.evaluator import Bench
from relay.supervisor.ratchet.record import bar, boundary
from relay.supervisor.ratchet.record.ledger import Crowning, Verdict
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.state import Record
from relay.supervisor.store.files import delete
from relay.supervisor.text import one_line, timestamp


def begin(record: Record, bench: Bench) -> None:
    """Round 0 is the user's HEAD."""
    git = record.layout.git
    run = f"{time.strftime('%Y%m%d-%H%M')}-{uuid.uuid4().hex[:4]}"
    commit = git("rev-parse", "--verify", "HEAD^{commit}")
    line = _measured(record, bench, commit, kind="start", run=run, round=0, summary=_subject(record, commit))
    line.branch = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")
    git("update-ref", ref(run, "rounds/0"), commit)
    record.append(line)


def amend(record: Record, bench: Bench, adopt: str | None) -> Crowning:
    """Accept the frozen things as they are now, and measure the champion again."""
    layout, history = record.layout, record.history
    facts = boundary.gather(record, mend=True)
    if faults := boundary.assess(boundary.thawed(facts)).faults:
        raise RelayError(f"The record has a fault that amending would not mend: {'. '.join(faults)}.", Exit.FAULT)
    changes = facts.changed_frozen
    champion, number = history.champion.commit, history.champion.round
    commit = _resolve(record, adopt) if adopt else champion
    if commit != champion:
        changes.append(f"adopted {commit[:12]} ({_subject(record, commit)})")
        number = history.rounds
    bench.forget()
    summary = "; ".join(changes) or "measured again"
    line = _measured(record, bench, commit, kind="amend", run=history.run, round=number, summary=summary)
    delete(layout.captures(commit))
    if commit != champion:
        layout.git("update-ref", ref(history.run, f"adopted/{commit[:12]}"), commit)
        if history.pending:
            record.append(Verdict.unjudged(history.pending, history.champion, "the user adopted another champion"))
    record.append(line)
    record.mirror_typed_files()
    record.mirror_sealed_checks()
    return line


def _resolve(record: Record, name: str) -> str:
    commit = record.layout.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    if not commit:
        raise RelayError(f"{one_line(name)!r} is not a commit here. Give a branch, a tag or a commit id.")
    if record.layout.git("ls-tree", "--name-only", commit, "gauntlet/sealed/"):
        raise RelayError(f"{one_line(name)} holds gauntlet/sealed/, which builders would then see. Commit without it.")
    return commit


def _subject(record: Record, commit: str) -> str:
    return one_line(record.layout.git("log", "-1", "--no-show-signature", "--format=%s", commit))


def _measured(record: Record, bench: Bench, commit: str, **fields: object) -> Crowning:
    layout = record.layout
    frozen = bar.frozen(layout, record.config, bar.Bar.read(layout))
    found = bench.champion(commit)
    measured = {"score": found.score and found.score.value}
    counts = {"passed": found.passed, "total": found.total} if found.total else {}
    tree = layout.git("rev-parse", f"{commit}^{{tree}}")
    return Crowning.model_validate(
        {"at": timestamp(), "commit": commit, "tree": tree, "frozen": frozen, **measured, **counts, **fields}
    )
