"""The files and folders that coding CLIs load as instructions or settings, wherever they meet them."""

from pathlib import PurePosixPath

from relay.supervisor.config.models import Config
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.store.clone.carry import Carried

# A CLI may read another's files, so each list holds those of all.
_LOADED = {name.lower() for cli in CLIS.values() for name in cli.FACTS.loads}
_LOCAL = list(dict.fromkeys(name for cli in CLIS.values() for name in cli.FACTS.local_files))


def builders_carry(config: Config) -> list[Carried]:
    """All that a builder's clone gets besides the commit."""
    return [*config.carried, *local_files(config.directory)]


def local_files(directory: str | None) -> list[Carried]:
    """The rules and instructions that a CLI started there by hand would find, whether or not git tracks them."""
    start = PurePosixPath(directory or "")
    return [Carried(str(folder / name)) for folder in (start, *start.parents) for name in _LOCAL]


def inert_name(name: str) -> str:
    """A name under which it can still be read, and that no CLI loads."""
    if name.lower() in _LOADED:
        return f"{name}.txt"
    return f"dot-{name[1:]}" if f"{name.lower()}/" in _LOADED else name
