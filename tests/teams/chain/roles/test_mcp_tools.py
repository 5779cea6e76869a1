"""A role's MCP tools, through a real client."""

import base64

import anyio
from mcp import Client, StdioServerParameters

from tests.support import RELAY


def test_the_tools_act_as_one_role_and_show_only_its_edges(chain):
    chain.send("owner>interpreter", "problem", "Private")
    chain.specify()
    server = StdioServerParameters(command=RELAY, args=["chain", "mcp", "--root", str(chain.root), "--as", "analyst"])

    async def talk():
        async with Client(server) as client:
            calls = [
                ("send", {"to": "interpreter", "type": "question", "body": "Who?", "refs": ["B1"], "reply": 1}),
                ("send", {"to": "builder", "type": "expectation", "body": "Do it."}),
                ("read", {"seq": 1}),
                ("read", {"seq": 0}),
            ]
            return [await client.call_tool(*call) for call in calls]

    sent, trespass, own, private = anyio.run(talk)
    assert sent.content[0].text == "#4 analyst > interpreter [question]" and chain.messages()[4]["in_reply_to"] == 1
    assert trespass.is_error and "rejected: topology violation" in trespass.content[0].text
    assert "Visitors feel welcome" in own.content[0].text
    assert private.is_error and "Private" not in private.content[0].text


def test_the_examiner_opens_the_pictures_and_texts_of_its_evidence(chain):
    chain.specify()
    chain.prove("B1,EI", "printf 'PNG\\0' > shot.png; seq 1000 > long.log", "--attach", "long.log")
    server = StdioServerParameters(command=RELAY, args=["chain", "mcp", "--root", str(chain.root), "--as", "examiner"])

    async def talk():
        async with Client(server) as client:
            names = ("shot.png", "long.log", "../ledger.jsonl")
            return [await client.call_tool("read", {"seq": 3, "attachment": name}) for name in names]

    picture, text, other = anyio.run(talk)
    assert (picture.content[0].mime_type, base64.b64decode(picture.content[0].data)) == ("image/png", b"PNG\0")
    assert "999\n1000" in text.content[0].text and other.is_error
