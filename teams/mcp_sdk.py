"""The MCP SDK, which only the teams need, and which some platforms install Relay without."""

from importlib.util import find_spec

from relay.supervisor.errors import Exit, RelayError


def require_mcp_sdk() -> None:
    if not find_spec("mcp"):
        remedy = "Install Relay again with its `teams` extra, for example with `pipx install --force '.[teams]'`."
        raise RelayError(
            "The pair and the chain need the MCP SDK, which is not installed.", Exit.HARNESS, remedy=remedy
        )
