"""`relay chain run`: take the problem, refuse what cannot work, and hand over to the dispatcher."""

from pathlib import Path

from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line
from relay.supervisor.workflow.driver import Driver
from relay.supervisor.workflow.standing import Workflow
from relay.teams.chain.dispatcher import Dispatcher, Limits
from relay.teams.chain.evidence.builder_clone import Workspace, has_uncommitted_work
from relay.teams.chain.evidence.lineage import proven_commit
from relay.teams.chain.mail.ledger import Head
from relay.teams.chain.mail.mailboxes import Post
from relay.teams.chain.mail.paths import Folder
from relay.teams.chain.mail.verify import verify
from relay.teams.chain.protocol.message import INTERPRETER, OWNER
from relay.teams.chain.protocol.state import Story
from relay.teams.chain.roles.client import Desk, as_body
from relay.teams.chain.roles.owner import Screen
from relay.teams.driver import Team, load_team_config, supervise

_NO_PROBLEM = 'There is no problem to work on. State one: relay chain run "what you need".'


def team_of(folder: Folder, project: Path) -> Team:
    return Team("chain", project, folder.root)


def workflow_of(team: Team, story: Story) -> Workflow:
    """The digest keeps a run apart from one that had the same seq in a ledger since deleted."""
    if not (opening := story.opening):
        return team.workflow("0000")
    return team.workflow(f"{opening.seq:04}-{Head().after(opening).hash[:8]}")


def run(folder: Folder, problem: str | None, overrides: Overrides, limits: Limits) -> Exit:
    if not (problem.strip() if problem is not None else folder.exists()):
        raise RelayError(_NO_PROBLEM)
    git = Git.discover(folder.project if folder.project.is_dir() else Path.cwd())
    config, post, team = load_team_config(git.root, overrides), Post(folder), team_of(folder, git.root)
    with team.claim(config), Screen() as terminal:
        found = verify(folder, post.topology)
        if faults := found.broken + found.unanchored:
            raise RelayError(f"{folder.ledger}: {'; '.join(faults[:3])}. {found.remedy}", Exit.FAULT)
        post.initialise()
        story = Story(post.ledger)
        # Beside the runs' own folders and not among them: the Builder may not read those.
        workspace = Workspace(git, Path(f"{team.workflow().shared.private}-work") / git.root.name)
        _state(post, story, workspace, problem)
        if has_uncommitted_work(git, folder.root):
            terminal.say("The Builder works from your last commit. Your uncommitted changes stay as they are.")

        def play(driver: Driver) -> str:
            return Dispatcher(post, story, driver, workspace, terminal, limits).play()

        return supervise(workflow_of(team, story), config, play, terminal)


def _state(post: Post, story: Story, workspace: Workspace, problem: str | None) -> None:
    """Send the problem, unless it is the one in hand."""
    known = [one.body for one in (story.opening, story.problem) if one]
    if problem is None and not story.messages:
        raise RelayError(_NO_PROBLEM)
    if problem is None or as_body(problem) in known:
        return
    if story.problem and not story.is_over:
        raise RelayError(
            f'The chain is still at work on "{one_line(story.problem.body, 80)}". Carry on with `relay chain run`, or '
            "end it first: relay chain send --as owner --to interpreter --type decision --body stop"
        )
    if story.is_over or not story.messages:
        # The earlier work was called off, given up, or its ledger deleted. A new problem must not bring it back.
        workspace.abandon(proven_commit(story))
        for path in (*post.folder.drafts.glob("*.json"), post.folder.turn):
            files.remove(path)
        for role in post.topology.mailbox_roles:
            for message in post.pending(role):
                post.ack(role, message.seq)
    Desk(post, OWNER).send(INTERPRETER, "problem", problem)
    story.extend(post.ledger.since(len(story.messages)))
