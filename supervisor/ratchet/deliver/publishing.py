"""`relay pr`: the only place where Relay reaches a remote. The user's own git and gh do it, with their hooks."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.deliver import delivery, pull_request
from relay.supervisor.ratchet.deliver.upstream import holds
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.git import LOCATION_VARIABLES, Git
from relay.supervisor.store.secrets import hide
from relay.supervisor.store.user_files import read_text
from relay.supervisor.text import one_line


@dataclass(frozen=True)
class Proposal:
    branch: str
    push: list[str]
    create: list[str]
    body: str
    """For the standard input of `create`."""


def propose(state: RunState) -> Proposal:
    """It changes nothing."""
    git, history = state.paths.git, state.history
    if not history.start or history.champion.commit == history.start.commit:
        raise RelayError("No round has won, so there is nothing to propose.", remedy="Ask again once one has.")
    champion, base = history.champion.commit, history.start.branch
    remote = _remote(git, base)
    if base and holds(git, f"refs/remotes/{remote}/{base}", champion):
        raise RelayError(f"{remote}/{base} already holds the champion.", remedy="There is nothing to propose.")
    delivered = delivery.branch_with(git, history.run, champion)
    current = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")
    branch = delivered or delivery.branch_for(git, history.run, champion, current)
    source = f"refs/heads/{delivered}" if delivered else champion
    heading, _, body = _description(state).strip().partition("\n")
    create = ["gh", "pr", "create", "--head", branch, *(["--base", base] if base else [])]
    create += ["--title", one_line(heading.lstrip("# "), 250), "--body-file", "-"]
    return Proposal(branch, ["git", "push", remote, f"{source}:refs/heads/{branch}"], create, body.strip() + "\n")


def publish(proposal: Proposal, root: Path) -> str:
    """Returns what to tell the user."""
    if not shutil.which("gh"):
        remedy = "Install GitHub's command-line tool and run `gh auth login`. `relay pr --dry-run` shows the steps."
        raise RelayError("gh is not on PATH, so nothing was pushed.", remedy=remedy)
    env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
    if subprocess.run(proposal.push, cwd=root, env=env).returncode:
        remedy = "Mend what git says above, then run `relay pr` again."
        raise RelayError("The push failed, so no pull request was opened.", Exit.FAILURE, remedy=remedy)
    done = subprocess.run(
        proposal.create, cwd=root, env=env, input=proposal.body, capture_output=True, encoding="utf-8", errors="replace"
    )
    if not done.returncode:
        return f"Pushed {proposal.branch}, and opened a pull request: {one_line(done.stdout, 400)}"
    if "already exists" in done.stderr:
        return f"Pushed {proposal.branch} to its open pull request, whose text is as it was: {done.stderr.split()[-1]}"
    problem = f"{proposal.branch} is pushed, but gh opened no pull request: {one_line(done.stderr, 600).rstrip('.')}."
    raise RelayError(problem, Exit.FAILURE, remedy="Mend that, then run `relay pr` again.")


def _description(state: RunState) -> str:
    """The file as the user may have edited it, unless the champion has changed since."""
    path, champion_file = state.paths.pull_request, state.paths.champion
    is_current = path.is_file() and champion_file.is_file() and path.stat().st_mtime >= champion_file.stat().st_mtime
    text = read_text(path) if is_current else ""
    return hide(text.strip() or pull_request.render(state))


def _remote(git: Git, base: str | None) -> str:
    """The one that `git push` would use on the starting branch."""
    remotes = git("remote").split()
    keys = (f"branch.{base}.pushRemote", "remote.pushDefault", f"branch.{base}.remote")
    wanted = [*(git.attempt("config", key) for key in keys), "origin", *(remotes if len(remotes) == 1 else ())]
    if remote := next((name for name in wanted if name in remotes), None):
        return remote
    remedy = "Choose one with `git config remote.pushDefault NAME`." if remotes else "Add one with `git remote add`."
    raise RelayError("There is no remote to push to.", remedy=remedy)
