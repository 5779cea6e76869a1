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
from relay.teams.chain.evidence.builder_clone import BuilderClone, has_uncommitted_work
from relay.teams.chain.evidence.lineage import proven_commit
from relay.teams.chain.mail.ledger import Head
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.verify import verify
from relay.teams.chain.protocol.message import INTERPRETER, OWNER
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.client import RoleClient, as_body
from relay.teams.chain.roles.owner import OwnerTerminal
from relay.teams.driver import Team, load_team_config, supervise

_NO_PROBLEM = 'There is no problem to work on. State one: relay chain run "what you need".'


def team_of(paths: ChainPaths, project: Path) -> Team:
    return Team("chain", project, paths.root)


def workflow_of(team: Team, state: ChainState) -> Workflow:
    """The digest keeps a run apart from one that had the same seq in a ledger since deleted."""
    if not (opening := state.opening):
        return team.workflow("0000")
    return team.workflow(f"{opening.seq:04}-{Head().after(opening).hash[:8]}")


def run(paths: ChainPaths, problem: str | None, overrides: Overrides, limits: Limits) -> Exit:
    if not (problem.strip() if problem is not None else paths.exists()):
        raise RelayError(_NO_PROBLEM)
    git = Git.discover(paths.project if paths.project.is_dir() else Path.cwd())
    config, mailboxes, team = load_team_config(git.root, overrides), Mailboxes(paths), team_of(paths, git.root)
    with team.claim(config), OwnerTerminal() as terminal:
        found = verify(paths, mailboxes.topology)
        if faults := found.broken + found.unanchored:
            raise RelayError(f"{paths.ledger}: {'; '.join(faults[:3])}. {found.remedy}", Exit.FAULT)
        mailboxes.initialise()
        state = ChainState(mailboxes.ledger)
        # Beside the runs' own folders and not among them: the Builder may not read those.
        clone = BuilderClone(git, Path(f"{team.workflow().shared.private}-work") / git.root.name)
        _send_problem(mailboxes, state, clone, problem)
        if has_uncommitted_work(git, paths.root):
            terminal.say("The Builder works from your last commit. Your uncommitted changes stay as they are.")

        def play(driver: Driver) -> str:
            return Dispatcher(mailboxes, state, driver, clone, terminal, limits).play()

        return supervise(workflow_of(team, state), config, play, terminal)


def _send_problem(mailboxes: Mailboxes, state: ChainState, clone: BuilderClone, problem: str | None) -> None:
    """Send the problem, unless it is the one in hand."""
    known = [one.body for one in (state.opening, state.problem) if one]
    if problem is None and not state.messages:
        raise RelayError(_NO_PROBLEM)
    if problem is None or as_body(problem) in known:
        return
    if state.problem and not state.is_over:
        raise RelayError(
            f'The chain is still at work on "{one_line(state.problem.body, 80)}". Carry on with `relay chain run`, or '
            "end it first: relay chain send --as owner --to interpreter --type decision --body stop"
        )
    if state.is_over or not state.messages:
        # The earlier work was called off, given up, or its ledger deleted. A new problem must not bring it back.
        clone.abandon(proven_commit(state))
        for path in (*mailboxes.paths.drafts.glob("*.json"), mailboxes.paths.turn):
            files.remove(path)
        for role in mailboxes.topology.mailbox_roles:
            for message in mailboxes.pending(role):
                mailboxes.ack(role, message.seq)
    RoleClient(mailboxes, OWNER).send(INTERPRETER, "problem", problem)
    state.extend(mailboxes.ledger.since(len(state.messages)))
