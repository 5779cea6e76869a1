"""Output of the real CLIs, replayed through their readers."""

from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import LaunchRequest
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.session import live
from tests.support import FIXTURES

CAPTURES = FIXTURES / "harnesses"
SESSION_ID = "11111111-2222-4333-8444-555555555555"


def request_for(cli, settings=None, **more):
    home = Path.home()
    given = {"prompt": "Do it.", "cwd": home / "work", "scratch": home / "scratch", "env": {"HOME": str(home)}} | more
    settings = ({"command": ["agent"]} if cli == "acp" else {}) | (settings or {})
    return LaunchRequest(HarnessConfig(name=cli, **settings), session_id=SESSION_ID, **given)


def events(cli, name):
    return list(live.events((CAPTURES / cli / f"{name}.jsonl").read_bytes()))


def replay(cli, stream, exit_code=0, stderr="", **request):
    """`stream` is the name of a capture, or a list of events."""
    reader = HARNESSES[cli].reader(request_for(cli, **request))
    for event in events(cli, stream) if isinstance(stream, str) else stream:
        reader.feed(event)
        reader.poll()
    reader.finish(exit_code, stderr)
    return reader.progress


def put(path, text):
    (Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
    (Path.home() / path).write_text(text)
