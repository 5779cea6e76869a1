"""The files and folders that coding CLIs load as instructions or settings, wherever they meet them."""

from pathlib import PurePosixPath

from relay.supervisor.config.models import Config
from relay.supervisor.store.clone.carry import Carried

_FILES = {"claude.md", "claude.local.md", "agents.md", "agents.override.md", "agent.md", "gemini.md", "grok.md"}
_FILES |= {"context.md", "opencode.json", "opencode.jsonc", ".mcp.json", ".cursorrules"}
_FOLDERS = {".claude", ".grok", ".codex", ".gemini", ".opencode", ".agents", ".cursor"}

# Not the whole folders, which also hold logs and other copies of the project. A CLI may read another's files.
_LOCAL = (
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", "GROK.md", ".mcp.json"),
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/CLAUDE.md", ".claude/rules", ".claude/hooks"),
    *(".claude/agents", ".claude/skills", ".agents/skills", ".codex/config.toml", ".codex/rules", ".grok/config.toml"),
    *(".gemini/settings.json", ".gemini/policies", ".geminiignore", "opencode.json", "opencode.jsonc"),
    *(".opencode/opencode.json", ".opencode/opencode.jsonc"),
)


def builders_carry(config: Config) -> list[Carried]:
    """All that a builder's clone gets besides the commit."""
    return [*config.carried, *local_files(config.directory)]


def local_files(directory: str | None) -> list[Carried]:
    """The rules and instructions that a CLI started there by hand would find, whether or not git tracks them."""
    start = PurePosixPath(directory or "")
    return [Carried(str(folder / name)) for folder in (start, *start.parents) for name in _LOCAL]


def inert_name(name: str) -> str:
    """A name under which it can still be read, and that no CLI loads."""
    if name.lower() in _FILES:
        return f"{name}.txt"
    return f"dot-{name[1:]}" if name.lower() in _FOLDERS else name
