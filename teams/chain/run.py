"""`relay chain run`: take the problem, refuse what cannot work, and hand over to the dispatcher."""

from pathlib import Path

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line
from relay.supervisor.workflow.driver import Driver
from relay.teams.chain.dispatcher import ChainLimits, Dispatcher, batches, next_mail
from relay.teams.chain.evidence.builder_clone import BuilderClone, SetAside, has_uncommitted_work
from relay.teams.chain.evidence.clones import builders_folder
from relay.teams.chain.evidence.delivery import Undelivered
from relay.teams.chain.evidence.lineage import proven_commit
from relay.teams.chain.evidence.prover import builder_clone
from relay.teams.chain.mail.ledger import LedgerHead
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.turn import earlier_replies
from relay.teams.chain.mail.verify import verify
from relay.teams.chain.protocol.message import INTERPRETER, OWNER, Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles import briefing
from relay.teams.chain.roles.client import RoleClient, as_body
from relay.teams.chain.roles.owner import OwnerTerminal
from relay.teams.chain.roles.sessions import session_spec
from relay.teams.driver import claim, dry_run, supervise
from relay.teams.settings import load_team_config
from relay.teams.team import Team

MAX_VERDICTS = 5
_NO_PROBLEM = 'There is no problem to work on. State one: relay chain run "what you need".'


def team_of(paths: ChainPaths, project: Path) -> Team:
    return Team(name="chain", root=project, state=paths.root)


def run_name(opening: Message | None) -> str:
    """The digest keeps a run apart from one that had the same seq in a ledger since deleted."""
    return f"{opening.seq:04}-{LedgerHead().after(opening).hash[:8]}" if opening else "0000"


def run(paths: ChainPaths, problem: str | None, overrides: Overrides, given: CapFlags, audit_every: int | None) -> Exit:
    (mailboxes := Mailboxes(paths)).put_back()
    git = _repository(paths, problem)
    if not (team := team_of(paths, git.root)).workflow().status().is_live:
        mailboxes.backup.put_back()
    config = load_team_config(git.root, overrides)
    with claim(team, config), OwnerTerminal() as terminal:
        found = verify(paths, mailboxes.topology)
        if faults := found.broken + found.unanchored:
            raise RelayError(f"{paths.ledger}: {'; '.join(faults[:3])}. {found.remedy}", Exit.FAULT)
        mailboxes.initialise()
        state, clone = ChainState(mailboxes.ledger), builder_clone(team, git, config)
        if problem is not None and _is_new(state, problem):
            _send_problem(mailboxes, state, clone, problem)
        elif not state.messages:
            raise RelayError(_NO_PROBLEM)
        if has_uncommitted_work(git, paths.root):
            terminal.say("The Builder works from your last commit. Your uncommitted changes stay as they are.")
        workflow = team.workflow(run_name(state.opening))

        def play(driver: Driver) -> str:
            limits = ChainLimits(CapFlags.read(workflow.paths).max_verdicts or MAX_VERDICTS, audit_every)
            return Dispatcher(mailboxes, state, driver, clone, terminal, limits).play()

        return supervise(workflow, mailboxes.backup, config, given, play, terminal)


def preview(paths: ChainPaths, problem: str | None, overrides: Overrides, given: CapFlags) -> str:
    """The next session that `run` would start."""
    git = _repository(paths, problem)
    config, mailboxes, team = load_team_config(git.root, overrides), Mailboxes(paths), team_of(paths, git.root)
    state, inboxes = ChainState(mailboxes.ledger), mailboxes.peek()
    if problem is not None and _is_new(state, problem):
        sent = Message(OWNER, INTERPRETER, "problem", as_body(problem), seq=len(state.messages))
        state.extend([sent])
        inboxes = {INTERPRETER: [sent]}
    elif not state.messages:
        raise RelayError(_NO_PROBLEM)
    workflow, spec = team.workflow(run_name(state.opening)), None
    if mail := next_mail(state, batches(mailboxes, state, inboxes)):
        held = Undelivered.find(paths, git, proven_commit(state))
        prompt = briefing.for_role(mailboxes, state, mail, earlier_replies(state, mail), held)
        spec = session_spec(mail[0].to, prompt, config, paths, workflow.paths, builders_folder(team))
    idle = "the work is over" if state.is_over else "the chain waits for the Owner"
    return dry_run(workflow, config, given, spec or idle)


def _repository(paths: ChainPaths, problem: str | None) -> Git:
    if not (problem.strip() if problem is not None else paths.exists()):
        raise RelayError(_NO_PROBLEM)
    return Git.discover(paths.project if paths.project.is_dir() else Path.cwd())


def _is_new(state: ChainState, problem: str) -> bool:
    """False for the problem in hand. Another is refused while that one is open."""
    if as_body(problem) in [one.body for one in (state.opening, state.problem) if one]:
        return False
    if state.problem and not state.is_over:
        raise RelayError(
            f'The chain is still at work on "{one_line(state.problem.body, 80)}". Carry on with `relay chain run`, or '
            "end it first: relay chain send --as owner --to interpreter --type decision --body stop"
        )
    return True


def _send_problem(mailboxes: Mailboxes, state: ChainState, clone: BuilderClone, problem: str) -> None:
    if state.is_over or not state.messages:
        # The earlier work was called off, given up, or its ledger deleted. A new problem must not bring it back.
        clone.abandon(proven_commit(state))
        paths = mailboxes.paths
        SetAside(after=len(state.messages) - 1).save(paths)
        for path in (*paths.drafts.glob("*.json"), paths.turn, paths.left_out):
            files.remove(path)
        for role in mailboxes.topology.mailbox_roles:
            for message in mailboxes.pending(role):
                mailboxes.ack(role, message.seq)
    RoleClient(mailboxes, OWNER).send(INTERPRETER, "problem", problem)
    state.extend(mailboxes.ledger.since(len(state.messages)))
