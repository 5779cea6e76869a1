"""`relay pr`: the only place where Relay changes a remote. Each step looks first, so a second call finishes the job."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.github import GitHubError
from relay.supervisor.ratchet.deliver import delivery, pull_request
from relay.supervisor.ratchet.deliver.forge import Description, Forge, PullRequest, Remote, how_to_open, push, unpushed
from relay.supervisor.ratchet.deliver.splitting import PROPOSED, PUSHED, WHOLE, Part, noted
from relay.supervisor.ratchet.deliver.upstream import holds, review_base
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.wins import outcomes, wins_in
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store import files
from relay.supervisor.store.commit_hooks import hooks_not_run
from relay.supervisor.store.secrets import hide
from relay.supervisor.store.signing import missing_signatures
from relay.supervisor.text import counted, one_line, some

_CLOSES = re.compile(r"Closes (#\d+)")
_COMMITS_NAMED = 20


@dataclass(frozen=True)
class Proposal:
    branch: str
    commit: str
    base: str | None
    """The branch to merge it into."""
    description: Description
    part: Part | None = None
    needs: Sequence[str] = ()
    """The branches of the other parts that it holds."""


def starting_branch(state: RunState) -> str | None:
    return state.history.start.branch if state.history.start else None


def remote_for(state: RunState) -> Remote:
    """It refuses a run that has nothing to propose."""
    git, history, base = state.paths.git, state.history, starting_branch(state)
    if not history.start or history.champion.commit == history.start.commit:
        raise RelayError("No round has won, so there is nothing to propose.", remedy="Ask again once one has.")
    remote = Remote.of(git, base)
    # After a drop the champion may add nothing, while an open pull request still claims the work.
    pushed = f"refs/remotes/{remote.name}/{delivery.branch_stem(git, history.run)}*"
    is_withdrawn = history.gone and not outcomes(state.paths).held and git("for-each-ref", pushed)
    if base and not is_withdrawn and holds(git, f"refs/remotes/{remote.name}/{base}", history.champion.commit):
        raise RelayError(f"{remote.name}/{base} already holds the champion.", remedy="There is nothing to propose.")
    return remote


def whole(state: RunState) -> Proposal:
    """The champion's branch, with any commits of the user's on it. It changes nothing."""
    paths, git, history = state.paths, state.paths.git, state.history
    champion = history.champion.commit
    delivered = delivery.branch_with(git, history.run, champion)
    current = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")
    branch = delivered or delivery.branch_for(git, history.run, champion, current)
    tip = git("rev-parse", f"refs/heads/{delivered}") if delivered else champion
    page = users = pull_request.users_text(state)
    if not users and outcomes(paths, tip).gone - history.gone:
        base = review_base(git, history, champion)
        evidence = "Some of the run's work was taken out by hand, and Relay has not measured what is left."
        page = pull_request.render_part(state, "", wins_in(paths, tip, but_not_in=base), base, tip, evidence)
    description = Description.of(hide(page or pull_request.render(state)), is_users=bool(users))
    return Proposal(branch, tip, starting_branch(state), description)


def of_parts(state: RunState, parts: Sequence[Part]) -> list[Proposal]:
    proposals = []
    for part in parts:
        first, needs = part.wins[0].submission, [part_branch(state, one.round) for one in part.needs]
        evidence = f"Relay ran its gates on this commit, on top of {part.base[:12]}."
        evidence += " Its rounds were judged with the run's earlier work in place."
        if needs:
            evidence += f" It builds on {', '.join(f'`{name}`' for name in needs)}, so merge that first."
        title = first.task.title if first.task else first.summary
        page = hide(pull_request.render_part(state, title, part.wins, part.base, part.commit, evidence))
        branch, base = part_branch(state, part.round), needs[-1] if needs else starting_branch(state)
        proposals.append(Proposal(branch, part.commit, base, Description.of(page), part, needs))
    return proposals


def part_branch(state: RunState, number: int) -> str:
    return f"{delivery.branch_stem(state.paths.git, state.history.run)}-round-{number}"


def going_along(state: RunState, tip: str) -> str:
    """Names the user's own unpushed commits under this one, if there are any."""
    record = outcomes(state.paths)
    own = [one.verdict.commit for one in record.wins.values()] + [one.commit for one in state.history.overrulings]
    if not (commits := unpushed(state.paths.git, tip, own)):
        return ""
    lines = [f"  {one_line(line, 100)}" for line in commits[:_COMMITS_NAMED]]
    lines += [f"  and {len(commits) - _COMMITS_NAMED} more"] if commits[_COMMITS_NAMED:] else []
    return "\n".join([f"This also pushes {counted(len(commits), 'unpushed commit')} from no round:", *lines])


def warnings(state: RunState, proposals: Sequence[Proposal]) -> Iterator[str]:
    git, history = state.paths.git, state.history
    base = review_base(git, history, history.champion.commit)
    if proposals and proposals[0].part is None:
        yield from delivery.warnings(git, state.config, base, proposals[0].commit)
        return
    yield from hooks_not_run(git, [check.command for check in state.config.checks])
    for one in proposals:
        if missing_signatures(git, base, one.commit):
            yield f"{one.branch} has unsigned commits. Unlock your signer, then run this again"


def publish(state: RunState, remote: Remote, proposals: Sequence[Proposal], say: Callable[[str], None]) -> None:
    """One that fails holds back only those that build on it. A rate limit holds back all, as GitHub asks."""
    forge = Forge.serving(state.paths.git, remote)
    failures: dict[str, RelayError] = {}
    merged: set[str] = set()
    closed: set[str] = set()
    for at, one in enumerate(proposals):
        if failures.keys() & one.needs:
            say(f"{one.branch} waits for a branch that failed.")
            continue
        if one.needs and forge:  # A base must be a branch that is still open, in the repository that gets the request.
            open_needs = [] if forge.is_fork else [name for name in one.needs if name not in merged]
            one = replace(one, base=open_needs[-1] if open_needs else starting_branch(state))
        try:
            known = forge.find(one.branch) if forge else None
            if known and _is_merged(state, known, one):
                merged.add(one.branch)
                say(f"{one.branch} is merged already: {known.url}")
            elif known and known.state == "CLOSED" and one.part:
                closed.add(one.branch)
                say(f"{one.branch} is left alone, since its pull request is closed: {known.url}")
            elif refused := [name for name in one.needs if name in closed]:
                say(f"{one.branch} is left alone, since it builds on {some(refused)}. Reopen that, or drop both.")
            else:
                _push(state, remote, one, known)
                say(_request(forge, known, one) if forge else _by_hand(state, remote, one))
                for number in _rounds(one):
                    state.paths.git("update-ref", ref(state.history.run, f"{PROPOSED}/{number}"), one.commit)
        except RelayError as error:
            failures[one.branch] = error
            if isinstance(error, GitHubError) and error.is_rate_limit:
                failures |= {rest.branch: error for rest in proposals[at:]}
                break
    if failures:
        last = list(failures.values())[-1]
        problem = f"{' '.join(dict.fromkeys(one.problem for one in failures.values()))} Not done: {some([*failures])}."
        raise RelayError(problem, Exit.FAILURE, remedy=f"{last.remedy} The same command then finishes the rest.")


def withdraw(state: RunState, remote: Remote, proposals: Sequence[Proposal], say: Callable[[str], None]) -> None:
    """Close the pull requests of the parts whose work has left the champion. Their branches stay."""
    gone = (noted(state, PUSHED).keys() & state.history.gone) - {one.part.round for one in proposals if one.part}
    forge = Forge.serving(state.paths.git, remote) if gone else None
    for branch in (part_branch(state, number) for number in sorted(gone)):
        known = forge.find(branch) if forge else None
        if not forge:
            say(f"The champion no longer holds the work of {branch}. Close its request.")
        elif known and known.state == "OPEN":
            forge.change(known, state="closed")
            say(f"Closed {known.url}, since the champion no longer holds its work.")
        elif known and known.state == "MERGED":
            say(f"The champion no longer holds the work of {known.url}, which is merged. Revert it there.")


def _rounds(one: Proposal) -> set[int]:
    return {win.verdict.round for win in one.part.wins} if one.part else {WHOLE}


def _is_merged(state: RunState, known: PullRequest, one: Proposal) -> bool:
    """Somebody may have added to the branch before merging it, and Relay may have made a part anew since."""
    proposed = noted(state, PROPOSED)
    was_proposed = _rounds(one) <= proposed.keys() if one.part else proposed.get(WHOLE) == one.commit
    return known.state == "MERGED" and (known.commit == one.commit or was_proposed)


def _push(state: RunState, remote: Remote, one: Proposal, known: PullRequest | None) -> None:
    """A part is made anew when its base changes, so it may replace what Relay pushed or what is merged, and no more."""
    git = state.paths.git
    if not one.part:
        push(git, remote, one.commit, one.branch)
        return
    before = noted(state, PUSHED).get(one.part.round, "")
    is_open = known is not None and known.state == "OPEN"
    if before != one.commit or not is_open or not _is_known_there(state, remote, one):
        merged = known.commit if known and known.state == "MERGED" else ""
        push(git, remote, one.commit, one.branch, replaces=(before, merged))
        git("update-ref", ref(state.history.run, f"{PUSHED}/{one.part.round}"), one.commit)


def _is_known_there(state: RunState, remote: Remote, one: Proposal) -> bool:
    return state.paths.git.is_ancestor(one.commit, f"refs/remotes/{remote.name}/{one.branch}")


def _request(forge: Forge, known: PullRequest | None, one: Proposal) -> str:
    new = one.description
    if not known or known.state != "OPEN":
        return f"Pushed {one.branch}, and opened a pull request: {forge.open(one.branch, one.base, new)}"
    changes = {"base": one.base} if one.part and one.base and one.base != known.base else {}
    if known.gives_way_to(new) and new.digest not in known.body:
        changes |= {"title": new.title, "body": new.marked}
    forge.change(known, **changes)
    said = f"Pushed {one.branch} to its open pull request: {known.url}"
    if not known.gives_way_to(new):
        said += "\nIts description was edited, so it stays as it is. `--dry-run` shows the current one."
        if stale := sorted(set(_CLOSES.findall(known.body)) - set(_CLOSES.findall(new.body))):
            said += f"\nWarning: it still closes {some(stale)}, which Relay does not count as solved there."
    return said


def _by_hand(state: RunState, remote: Remote, one: Proposal) -> str:
    path = state.paths.engine.folder / "requests" / f"{one.branch.rpartition('/')[2]}.md"
    files.replace(path, f"# {one.description.title}\n\n{one.description.body}\n", durable=False)
    return (
        f"Pushed {one.branch} to {remote.name}, which gh does not serve. {how_to_open(remote, one.branch, one.base)}\n"
        f"Its description is in {path.relative_to(state.paths.root)}."
    )
