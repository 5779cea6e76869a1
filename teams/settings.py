"""What a user can set for a team: relay.json or the defaults, the cap flags, and the roles' prompts."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.config.models import VERSION, Config
from relay.supervisor.errors import RelayError
from relay.supervisor.harness import registry
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.store.user_files import locate, read_text


def load_team_config(root: Path, overrides: Overrides) -> Config:
    """A team needs no relay.json: without one it takes the defaults and the coding CLI that is installed."""
    if config_path(root).exists():
        return overrides.apply(load_config(root))
    harness = {} if overrides.harness else {"harness": registry.detect() or "claude"}
    return overrides.apply(parse_config({"version": VERSION, **harness}, "The defaults"))


def cap_flags(paths: EnginePaths, today: CapFlags) -> CapFlags:
    """Those that hold for this task or problem, once today's are added."""
    in_file = load_config(paths.root).caps if config_path(paths.root).exists() else None
    return CapFlags.read(paths).updated(today, in_file)


def project_secrets(root: Path) -> list[str]:
    """What a team's record must not hold: those of the environment, of the harness and of the carried .env files."""
    with suppress(RelayError, OSError):  # Whatever needs relay.json reports what is wrong with it.
        load_config(root)
    return known_secrets()


def packaged(team: str, name: str) -> str:
    """One of Relay's own prompts."""
    return (files(f"relay.teams.{team}") / "templates" / f"{name}.md").read_text(encoding="utf-8").strip()


def users_own(state: Path, role: str) -> str | None:
    """The text of prompts/ROLE.md in the state folder, if there is one."""
    path = locate(locate(state / "prompts") / f"{role}.md")
    if not path.exists():
        return None
    if not (text := read_text(path).strip()):
        raise RelayError(f"{path} is empty. Write the {role.title()}'s prompt there, or delete it to use Relay's.")
    return text
