"""A login that falls due while two confined sessions and the user's own CLI need it. The issuer is a mock."""

import json
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from relay.supervisor.config.load import parse_config
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.runner import Monitor, Runner
from relay.supervisor.process.watcher import Activity
from relay.supervisor.session import launch
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.session.spec import SessionSpec
from tests.confined import plant

FIRST, SECOND = "first-refresh-token", "second-refresh-token"


class Issuer(BaseHTTPRequestHandler):
    """It takes a refresh token once. As a proxy, it answers for every host itself."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        Issuer(self.server.tls.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

    def do_GET(self):
        names = ("authorization_endpoint", "token_endpoint", "jwks_uri")
        found = {"issuer": self.server.url} | dict.fromkeys(names, f"{self.server.url}/token")
        self.reply(200 if self.path.endswith("openid-configuration") else 404, found)

    def do_POST(self):
        if FIRST.encode() not in self.rfile.read(int(self.headers.get("content-length", 0))):
            return self.reply(404, {})
        self.server.uses.append(self)
        if self.server.uses[0] is not self:
            return self.reply(400, {"error": "invalid_grant"})
        time.sleep(3)  # A slow service, so that the others arrive during the renewal.
        tokens = {"access_token": "second-access-token", "refresh_token": SECOND, "token_type": "Bearer"}
        return self.reply(200, tokens | {"expires_in": 86400, "scope": "user:inference"})

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body := json.dumps(content).encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def issuer(certificate):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -addext subjectAltName=DNS:platform.claude.com"
    key = certificate.with_suffix(".key")
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.uses, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.tls, server.handle_error = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), lambda *_: None
        server.tls.load_cert_chain(certificate, key)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def claude_login(url, certificate):
    tokens = {"accessToken": "expired", "refreshToken": FIRST, "expiresAt": 1000, "scopes": ["user:inference"]}
    env = {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(certificate)}
    return ".claude/.credentials.json", {"claudeAiOauth": tokens}, env


def grok_login(url, _):
    tokens = {"key": "expired", "refresh_token": FIRST, "auth_mode": "oidc", "user_id": "someone"}
    tokens |= dict.fromkeys(("create_time", "expires_at"), "2020-01-01T00:00:00Z")
    tokens |= {"oidc_issuer": url, "oidc_client_id": "tests"}
    return ".grok/auth.json", {f"{url}::tests": tokens}, {"GROK_OIDC_ISSUER": url, "GROK_OIDC_CLIENT_ID": "tests"}


@pytest.mark.parametrize(("name", "log_in"), [("claude", claude_login), ("grok", grok_login)])
def test_the_refresh_token_is_used_once_between_them(use_cli, model, project, tmp_path, monkeypatch, name, log_in):
    cli, certificate = use_cli(name), Path.home() / "issuer.pem"
    monkeypatch.delenv(cli.key_variable)
    config = parse_config({"version": 1, "harness": cli.harness(), "sandbox": {}}, "relay.json")
    confined = sandbox_for(config, project.root)

    def session(number, sandbox):
        (folder := tmp_path / f"session-{number}").mkdir()
        plan = launch.plan(
            SessionSpec("tester", f"Task {number}", folder, config.harness), config.harness, None, sandbox
        )
        out = tmp_path / f"{number}.out"
        spawn = Spawn(plan.launch.argv, folder, plan.env, plan.prepare(), out, out, "test", 5, [], grant=plan.grant)
        with Runner(tmp_path / f"{number}.md", sandbox=sandbox) as runner:
            runner.follow(spawn, Monitor(Activity("command", "", deadline=200)))

    with issuer(certificate) as server, ThreadPoolExecutor() as pool:
        path, content, env = log_in(server.url, certificate)
        (login := plant(Path.home() / path, json.dumps(content))).chmod(0o600)
        for variable, value in env.items():
            monkeypatch.setenv(variable, value)
        list(pool.map(session, range(3), [confined, confined, None]))

    assert len(server.uses) == 1 and SECOND in login.read_text()
    assert [one.requests[-1].headers["authorization"] for one in model.sessions] == ["Bearer second-access-token"] * 3
