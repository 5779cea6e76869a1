"""The record stays out of git, and the sealed checks out of a builder's sight."""

import os
from pathlib import Path

from relay.doctor.base import Check, Context, Finding, failed, passed, warned
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import IGNORE_LINES
from relay.supervisor.store import files
from relay.supervisor.text import counted, some

_RECORD = [
    f"gauntlet/{name}"
    for name in (
        *("ledger.jsonl", "champion.json", "promotion.json", "HANDOVER.md", "workbench.md", "progress.html"),
        *("relay/relay.jsonl", "sealed/check"),
    )
]
_TYPED = ["gauntlet/brief.md", "gauntlet/criteria.md"]
_PLACEHOLDERS = (".gitkeep", ".keep", ".gitignore")


def _indexed(context: Context) -> list[str]:
    return context.git.paths("ls-files", "-z", "--", "gauntlet")


def _ignore(context: Context) -> Finding:
    path = context.paths.gauntlet / ".gitignore"

    def add_the_lines() -> None:
        files.append(path, (("\n" if path.exists() else "") + IGNORE_LINES).encode())

    ignored = (context.git.attempt("check-ignore", "--no-index", "--", *_RECORD, *_TYPED) or "").split("\n")
    fix = "Run `relay doctor --fix`, which adds the lines `*`, `!brief.md` and `!criteria.md` to gauntlet/.gitignore."
    if exposed := [name for name in _RECORD if name not in ignored]:
        detail = f"git does not ignore {some(exposed[:1])}, so a commit could take in the record and the sealed checks."
        return failed(detail, fix, add_the_lines)
    if tracked := [name for name in context.once(_indexed) if name in _RECORD or name.startswith("gauntlet/relay/")]:
        detail = f"git tracks part of the record, so a checkout or a stash would rewrite it: {some(tracked)}."
        return failed(detail, "Take each out with `git rm --cached`, and commit.")
    if hidden := [name for name in _TYPED if name in ignored]:
        detail = f"git ignores {some(hidden)}, so your commits leave that out."
        if context.git.attempt("check-ignore", "--no-index", "--", "gauntlet"):
            return warned(
                detail, "Remove the rule that ignores all of gauntlet/; `git check-ignore -v gauntlet` shows it."
            )
        return warned(detail, fix, add_the_lines)
    return passed("git ignores the record, and not the brief or the criteria.")


def _sealed_hidden(context: Context) -> Finding:
    paths = context.paths
    if tracked := _sealed_among([*context.once(_indexed), *context.tracked]):
        adopt = " Then run `relay amend --adopt HEAD`." if paths.has_run and _sealed_among(context.tracked) else ""
        return failed(
            f"git tracks {_named(context, tracked)}, which builders would see.",
            f"Run `git rm -r --cached gauntlet/sealed`, and commit.{adopt}",
        )
    sealed = bar.files_under(paths.sealed)
    names = _sealed_among([path.relative_to(paths.root).as_posix() for path in sealed])
    if seen := [name for name in names if (paths.builder_clone / name).exists()]:
        return failed(
            f"The builder's clone holds {_named(context, seen)}.",
            f"Run `relay doctor --fix`, which removes {paths.builder_clone / 'gauntlet/sealed'}.",
            lambda: _remove_copies(paths.builder_clone, seen),
        )
    targets = {name: os.path.relpath((paths.root / name).resolve(), paths.root) for name in names}
    if linked := [name for name, target in targets.items() if target != name and target in context.tracked]:
        detail = f"Links lead from {_named(context, linked)} to committed files, which builders can read."
        return warned(detail, "Move those files into gauntlet/sealed/ instead.")
    if names and not context.is_resuming and context.git("rev-list", "-1", context.champion, "--", *names[:200]):
        detail = "An earlier commit holds sealed files, and builders can read the history."
        return warned(detail, "Write new sealed checks if they must be secret.")
    return passed("No sealed file is tracked or in the builder's clone.")


def _sealed_among(paths: list[str]) -> list[str]:
    inside = {path for path in paths if path.startswith("gauntlet/sealed/")}
    return sorted(path for path in inside if path.rpartition("/")[2] not in _PLACEHOLDERS)


def _named(context: Context, paths: list[str]) -> str:
    return counted(len(paths), "sealed file") + ("" if context.is_preflight else f" ({some(paths)})")


def _remove_copies(clone: Path, names: list[str]) -> None:
    """A link is removed itself: what it leads to may be the user's only copy."""
    for name in names:
        outermost_first = [clone / part for part in [*reversed(Path(name).parents[:-1]), Path(name)]]
        files.remove(next((path for path in outermost_first if path.is_symlink()), clone / name))


CHECKS = [
    Check("ignore", "git ignores the record and the sealed checks.", _ignore, ("repository",), needs_init=True),
    Check("sealed-hidden", "No sealed file is tracked or in a builder's clone.", _sealed_hidden, ("commit",)),
]
