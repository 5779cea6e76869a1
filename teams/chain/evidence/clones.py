"""Where the chain keeps its clones, and when they hold nothing that would be missed."""

from pathlib import Path

from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git
from relay.supervisor.workflow.clones import Clones
from relay.supervisor.workflow.state import Workflow
from relay.teams.chain.evidence.builder_clone import hiding_place
from relay.teams.team import Team, find_teams


def builders_folder(team: Team) -> Path:
    """Beside the runs' own folders and not among them: the Builder may not read those."""
    return Path(f"{team.workflow().shared.private}-work") / team.root.name


def evidence_folder(workflow: Workflow) -> Path:
    return workflow.shared.private / "clean"


def chains_clones(user: Git) -> list[Clones]:
    """Of each chain in that working tree. The usual one's may have outlived its .relay/."""
    teams = [Team(name="chain", root=user.root, state=user.root / ".relay"), *find_teams(user.root)]
    chains = {builders_folder(team): team for team in teams if team.name == "chain"}
    return [_clones(team, user) for team in chains.values()]


def _clones(team: Team, user: Git) -> Clones:
    workflow, builders = team.workflow(), Clone(user, builders_folder(team))

    def obstacle() -> str:
        was_cut_off = any(team.workflow(run).paths.tickets for run in team.runs())
        return "they hold work that `relay chain run` will save" if was_cut_off or _is_unsaved(builders) else ""

    folders = [builders.path, hiding_place(builders.path), evidence_folder(workflow)]
    return Clones(f"the chain in {team.root}", folders, workflow.shared, obstacle)


def _is_unsaved(clone: Clone) -> bool:
    if not clone.path.is_dir():
        return False
    condition = clone.condition()
    return condition.is_dirty or not clone.origin.resolve(condition.head)[0]
