"""The run as it stands on disk. Starting, resuming and recovering all begin by reading this."""

import json
import shutil
from pathlib import Path

from relay.supervisor.budget.account import Account
from relay.supervisor.config.load import Overrides, config_path, load_config
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.ledger import Baseline, Champion, History, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.ratchet.record.sessions import Sessions
from relay.supervisor.store import files
from relay.supervisor.store.follower import Follower


def user_files(paths: RunPaths) -> dict[Path, Path]:
    """The user's own files that are mirrored, each with its copy."""
    mirror = paths.engine.mirror
    return {
        config_path(paths.root): mirror / "relay.json",
        paths.brief: mirror / "brief.md",
        paths.criteria: mirror / "criteria.md",
    }


def move_champion(paths: RunPaths, run: str, champion: Champion) -> None:
    paths.git("update-ref", ref(run, "champion"), champion.commit)
    files.replace(paths.champion, json.dumps(champion.identity) + "\n")


class RunState:
    """Reading needs no lock. The methods that write need the supervisor's."""

    def __init__(self, paths: RunPaths, overrides: Overrides | None = None, config: Config | None = None) -> None:
        """`config` stands in for a relay.json that is not written yet."""
        if paths.has_run and not config_path(paths.root).exists():
            raise RelayError("relay.json was deleted, and a run is under way here. Run `relay repair`.", Exit.FAULT)
        self.paths = paths
        self.overrides = overrides or Overrides()
        self.file_config = config or load_config(paths.root)
        self.config = self.overrides.apply(self.file_config)
        self.history = History()
        self.ledger = Follower(paths.ledger, self.history.take)
        self.ledger.catch_up()
        self.sessions = Sessions()
        self.account = Account(paths.engine, self.config, self.sessions.take)

    def append(self, line: Baseline | Verdict) -> None:
        """A new champion takes two phases, so that a crash anywhere leaves the old one or the new."""
        data = {"kind": line.kind, **line.model_dump()}
        self.history.validate(data)
        moves_champion = isinstance(line, Baseline) or line.promoted
        if moves_champion:
            files.replace(self.paths.promotion_marker, json.dumps({"round": line.round, "commit": line.commit}))
        self.paths.ledger.append(data)
        self.ledger.catch_up()
        if moves_champion:
            self.finish_promotion()

    def finish_promotion(self) -> None:
        """The ledger names the champion: the new one if its verdict was written, and otherwise the old."""
        if self.history.champions:
            move_champion(self.paths, self.history.run, self.history.champion)
        files.remove(self.paths.promotion_marker)

    def abandon_submit(self) -> None:
        """An interrupted second submit may have moved the round's ref past the commit in the ledger."""
        if pending := self.history.pending:
            self.paths.git("update-ref", ref(self.history.run, f"rounds/{pending.round}"), pending.commit)
        files.remove(self.paths.submit_marker)

    def clear_stale_ref_locks(self) -> None:
        """Power loss can leave them. Call it only when no session is running."""
        if self.history.start:
            for lock in (self.paths.git.common_directory / ref(self.history.run, "")).rglob("*.lock"):
                files.remove(lock)

    def mirror_user_files(self) -> None:
        """Call it only when they match the digests in the ledger."""
        for path, copy in user_files(self.paths).items():
            if not path.is_file():
                if path == self.paths.criteria:  # The ledger agrees that there are none.
                    files.remove(copy)
                continue
            content = path.read_bytes()
            if not copy.exists() or copy.read_bytes() != content:
                files.replace(copy, content, mode=0o600)

    def mirror_sealed_checks(self) -> None:
        sealed, copy = self.paths.sealed, self.paths.engine.mirror / "sealed"
        if bar.sealed_digest(sealed) != bar.sealed_digest(copy):
            shutil.rmtree(copy, ignore_errors=True)
            for path in bar.files_under(sealed):
                files.replace(copy / path.relative_to(sealed), path.read_bytes(), mode=path.stat().st_mode & 0o777)
