"""The fixed parts of a role's prompt: Relay's own, or the user's in their place."""

from importlib.resources import files
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.store.user_files import locate, read_text


def packaged(team: str, name: str) -> str:
    return (files(f"relay.teams.{team}") / "templates" / f"{name}.md").read_text(encoding="utf-8").strip()


def users_own(state: Path, role: str) -> str | None:
    """The text of prompts/ROLE.md in the state folder, if there is one."""
    path = locate(locate(state / "prompts") / f"{role}.md")
    if not path.exists():
        return None
    if not (text := read_text(path).strip()):
        raise RelayError(f"{path} is empty. Write the {role.title()}'s prompt there, or delete it to use Relay's.")
    return text
