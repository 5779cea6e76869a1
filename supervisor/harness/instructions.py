"""The files and folders that coding CLIs load as instructions or settings, wherever they meet them."""

_FILES = {"claude.md", "claude.local.md", "agents.md", "agents.override.md", "agent.md", "gemini.md", "grok.md"}
_FILES |= {"context.md", "opencode.json", "opencode.jsonc", ".mcp.json", ".cursorrules"}
_FOLDERS = {".claude", ".grok", ".codex", ".gemini", ".opencode", ".agents", ".cursor"}


def inert_name(name: str) -> str:
    """A name under which it can still be read, and that no CLI loads."""
    if name.lower() in _FILES:
        return f"{name}.txt"
    return f"dot-{name[1:]}" if name.lower() in _FOLDERS else name
