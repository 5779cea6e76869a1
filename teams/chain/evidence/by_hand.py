"""Evidence sent with no dispatcher. It runs at once in the user's working tree, and nothing is committed."""

from collections.abc import Iterator
from contextlib import contextmanager

from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.session.sandboxing import sandbox_for_checks
from relay.supervisor.store.git import Git
from relay.supervisor.store.temporary import temporary_folder
from relay.teams.chain.evidence.builder_clone import has_uncommitted_work
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.runner import EvidenceRunner, stale
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.settings import load_team_config, project_secrets


def execute(paths: ChainPaths, claim: Claim) -> Message:
    with _evidence_runner(paths) as runner:
        return claim.message.stamped(run=runner.execute(claim).as_json())


def recheck(paths: ChainPaths, state: ChainState) -> None:
    with _evidence_runner(paths) as runner:
        commit = None if runner.is_dirty else runner.commit
        Recheck(commit, [runner.repeat(*one) for one in stale(state, commit)]).save(paths)


@contextmanager
def _evidence_runner(paths: ChainPaths) -> Iterator[EvidenceRunner]:
    try:
        git = Git.discover(paths.project)
    except RelayError:
        root, commit, is_dirty = paths.project, None, False
    else:
        root, commit, is_dirty = git.root, git.resolve("HEAD")[0], has_uncommitted_work(git, paths.root)
    config = load_team_config(root, Overrides())
    sandbox = sandbox_for_checks(config, root)
    with (
        temporary_folder("relay-evidence-") as scratch,
        Runner(scratch / "owned.md", sandbox=sandbox) as runner,
    ):
        yield EvidenceRunner(runner, paths, root, commit, config, project_secrets(root), is_dirty)
