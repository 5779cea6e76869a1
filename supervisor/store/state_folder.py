"""Where Relay keeps what belongs to no repository. Every keeper imports this, so it must stay light."""

from pathlib import Path

from platformdirs.unix import Unix


def state_directory() -> Path:
    """It is ~/.local/state/relay on macOS too: the space in "Application Support" breaks Makefiles in every clone."""
    return Unix("relay").user_state_path.resolve()
