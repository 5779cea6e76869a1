"""Evidence sent with no dispatcher. It runs at once in the user's working tree, and nothing is committed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.store.git import Git
from relay.teams.chain.evidence.builder_clone import has_uncommitted_work
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.runner import Bench, stale
from relay.teams.chain.mail.mailboxes import Post
from relay.teams.chain.mail.paths import Folder
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import Story
from relay.teams.driver import load_team_config


def execute(post: Post, claim: Claim) -> Message:
    with _bench(post.folder) as bench:
        return bench.execute(claim)


def recheck(post: Post) -> None:
    story = Story(post.ledger)
    with _bench(post.folder) as bench:
        wanted = list(stale(story, None if bench.is_dirty else bench.commit))
        Recheck(None if bench.is_dirty else bench.commit, [bench.repeat(*one) for one in wanted]).save(post.folder)


@contextmanager
def _bench(folder: Folder) -> Iterator[Bench]:
    try:
        git = Git.discover(folder.project)
    except RelayError:
        root, commit, is_dirty = folder.project, None, False
    else:
        root, commit, is_dirty = git.root, git.resolve("HEAD")[0], has_uncommitted_work(git, folder.root)
    config = load_team_config(root, Overrides())
    with tempfile.TemporaryDirectory(prefix="relay-evidence-") as scratch, Runner(Path(scratch, "owned.md")) as runner:
        yield Bench(runner, folder, root, commit, config, is_dirty)
