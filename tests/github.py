"""A GitHub of our own on loopback, for the real gh.

gh speaks plain HTTP to the host github.localhost, and the mock is its proxy for every address.
"""

import json
import os
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

from tests.support import REPOSITORY

PROGRAMS = REPOSITORY / ".cache/new/bin"
HOST = "github.localhost"
REPO = "/repos/acme/shop"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: dict


@dataclass
class Refusal:
    status: int
    message: str


RATE_LIMIT = Refusal(403, "You have exceeded a secondary rate limit.")
OUT_OF_QUOTA = Refusal(403, "API rate limit exceeded for user ID 1.")


class MockGitHub(ThreadingHTTPServer):
    """An answer is a JSON value, a Refusal, or a function from the Request to either. A list is served in pages."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rest = {}
        """By (method, path)."""
        self.graphql = {}
        """The answer's "data", by the operation's name."""
        self.refusals = []
        """For the next requests, whatever they ask."""
        self.requests = []
        self.pauses = []
        """Those that this process would have made before asking again."""

    def permit(self, login, permission):
        self.rest["GET", f"{REPO}/collaborators/{login}/permission"] = {"permission": permission}

    def answer(self, request):
        self.requests.append(request)
        if self.refusals:
            return self.refusals.pop(0)
        is_graphql = request.path == "/graphql"
        if is_graphql:
            named = re.search(r"\b(?:query|mutation) (\w+)", request.body["query"])
            name = named[1] if named else ""
            found = self.graphql.get(name, Refusal(400, f"The mock has no operation {name}"))
        else:
            found = self.rest.get((request.method, request.path), Refusal(404, "Not Found"))
        found = found(request) if callable(found) else found
        return {"data": found} if is_graphql and not isinstance(found, Refusal) else found


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        answer = self.server.answer(Request(self.command, unquote(url.path), query, json.loads(sent or "{}")))
        self.send_response(answer.status if isinstance(answer, Refusal) else 200)
        if isinstance(answer, Refusal):
            answer = {"message": answer.message}
        elif isinstance(answer, list):
            page, size = int(query.get("page", 1)), min(100, int(query.get("per_page", 30)))
            if answer[page * size :]:
                following = url._replace(query=urlencode(query | {"page": page + 1})).geturl()
                self.send_header("Link", f'<{following}>; rel="next"')
            answer = answer[(page - 1) * size : page * size]
        data = json.dumps(answer).encode()
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def github(tmp_path_factory, monkeypatch):
    """This process and its children find the real gh, logged in to the mock, with acme/shop as their repository."""
    if not (PROGRAMS / "gh").exists():
        pytest.skip("needs gh in .cache/new/bin")
    folder = tmp_path_factory.mktemp("gh")
    (folder / "gh").symlink_to(PROGRAMS / "gh")
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with MockGitHub() as mock:
        proxy = f"http://127.0.0.1:{mock.server_port}"
        settings = {
            "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "GH_HOST": HOST,
            "GH_REPO": f"{HOST}/acme/shop",
            "GH_TOKEN": "dummy-token",
            "GH_CONFIG_DIR": str(folder / "config"),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("relay.supervisor.github.sleep", mock.pauses.append)
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        yield mock
        mock.shutdown()
