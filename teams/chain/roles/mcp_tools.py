"""One role's client as MCP tools, for a session that has no shell. The role is fixed when the server starts."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, TypeVar

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.text import clip, plain
from relay.teams.chain.mail.mailboxes import open_mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.message import BUILDER, Rejected
from relay.teams.chain.roles.client import RoleClient

# Some model APIs refuse a schema with a union in it, so "none" is an empty or negative default and never null.
_Refs = Annotated[list[str], Field(default_factory=list, description='Ids, such as ["B1", "E2"].')]
_Reply = Annotated[int, Field(default=-1, description="The seq of the message that this answers.")]
_Status = Annotated[
    str, Field(default="", description="For a behaviour-status: satisfied or unsatisfied. For a verdict: pass or fail.")
]
_Command = Annotated[str, Field(default="", description="A shell command that exits 0 only if the expectation holds.")]
_Files = Annotated[list[str], Field(default_factory=list, description="Files to keep once the command has run.")]
_Try = Annotated[str, Field(default="", description="For the Owner: what to type or open to try this behaviour.")]
_Attachment = Annotated[str, Field(default="", description="The name of one of its attachments, to open that instead.")]

_Answer = TypeVar("_Answer")
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_TEXT_CHARACTERS = 50_000


def serve(paths: ChainPaths, role: str) -> None:
    def with_client(action: Callable[[RoleClient], _Answer]) -> _Answer:
        try:
            return action(RoleClient(open_mailboxes(paths), role, is_launched=True))
        except (RelayError, Stop, OSError) as error:
            raise ToolError(f"rejected: {error}") from None

    def send(to: str, type: str, body: str, refs: _Refs, reply: _Reply, status: _Status) -> str:
        """Send a message to a neighbour."""
        return with_client(lambda client: client.send(to, type, body, refs, _seq(reply), status=status))

    def prove(
        to: str, type: str, body: str, refs: _Refs, reply: _Reply, run: _Command, attach: _Files, how_to_try: _Try
    ) -> str:
        """Send a message to a neighbour. Evidence needs `run`, which Relay executes once your session has ended."""
        return with_client(
            lambda client: client.send(
                to, type, body, refs, _seq(reply), command=run or None, attachments=attach, instruction=how_to_try
            )
        )

    def read(seq: int, attachment: _Attachment) -> str | Image:
        """Read one whole message on your own edges, or open a picture or a text file that is attached to it."""
        if attachment:
            return with_client(lambda client: _opened(attachment, client.attachment(seq, attachment)))
        return with_client(lambda client: display.for_role(client.read(seq)))

    server = MCPServer("relay", instructions=f"You are the {role.title()}. Speak with `send`.", log_level="ERROR")
    server.add_tool(prove if role == BUILDER else send, name="send", structured_output=False)
    server.add_tool(read, structured_output=False)
    server.run()


def _opened(name: str, data: bytes) -> str | Image:
    if kind := _IMAGES.get(PurePosixPath(name).suffix.lower()):
        return Image(data=data, format=kind)
    if b"\0" in data:
        raise Rejected("only pictures and text can be opened here. Ask for evidence in one of those forms.")
    return clip(plain(data.decode(errors="replace")), _TEXT_CHARACTERS)


def _seq(reply: int) -> int | None:
    return None if reply < 0 else reply
