"""relay mcp"""

import os
from pathlib import Path
from typing import cast

import click

from relay.cli import VERSION
from relay.cli.pair import ROLES, role_option, root_option
from relay.teams.mcp_sdk import require_mcp_sdk
from relay.teams.pair.machine import Role
from relay.teams.pair.store import PairStore


@click.command("mcp")
@role_option("Offer only this role's tools. Inside `relay pair run`, the session's role is the default.")
@root_option
@click.option("--one-turn", is_flag=True, hidden=True)
def command(role: Role | None, root: Path, one_turn: bool) -> None:
    """Serve the Architect and Engineer pair over MCP, on standard input and output."""
    require_mcp_sdk()
    from relay.teams.pair.server import serve  # noqa: PLC0415  The MCP SDK may be missing.

    if role is None and os.environ.get("RELAY_ROLE") in ROLES:
        role = cast(Role, os.environ["RELAY_ROLE"])
    serve(PairStore(root), VERSION, role, one_turn=one_turn)
