"""Copies of the user's own files under the git directory, from which `relay repair` restores them."""

import shutil
from pathlib import Path

from relay.supervisor.config.load import config_path
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import files


def user_files(paths: RunPaths) -> dict[Path, Path]:
    """Each with its copy."""
    mirror = paths.engine.mirror
    return {
        config_path(paths.root): mirror / "relay.json",
        paths.brief: mirror / "brief.md",
        paths.criteria: mirror / "criteria.md",
    }


def mirror_user_files(paths: RunPaths) -> None:
    """Call it only when they match the digests in the ledger."""
    for path, copy in user_files(paths).items():
        if not path.is_file():
            if path == paths.criteria:  # The ledger agrees that there are none.
                files.remove(copy)
            continue
        content = path.read_bytes()
        if not copy.exists() or copy.read_bytes() != content:
            files.replace(copy, content, mode=0o600)


def mirror_sealed_checks(paths: RunPaths) -> None:
    sealed, copy = paths.sealed, paths.engine.mirror / "sealed"
    if bar.sealed_digest(sealed) != bar.sealed_digest(copy):
        shutil.rmtree(copy, ignore_errors=True)
        for path in bar.files_under(sealed):
            files.replace(copy / path.relative_to(sealed), path.read_bytes(), mode=path.stat().st_mode & 0o777)
