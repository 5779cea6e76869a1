"""A real sandbox around a clone of a test's project."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from relay.supervisor.config.load import parse_config
from relay.supervisor.process.runner import Runner
from relay.supervisor.process.watcher import Watcher
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.store.clone import Clone

SECRET = "what-nobody-inside-may-read"


def plant(path, content=SECRET):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


class Listener(Watcher):
    def __init__(self):
        self.said = []

    def say(self, text):
        self.said.append(text)


class Confined:
    def __init__(self, project, runner):
        self.project = project
        self.runner = runner
        self.paths = RunPaths.discover(project.root)
        self.clone = Clone(self.paths.git, self.paths.builder_clone)
        self.clone.reset(project.git("rev-parse", "HEAD"))
        self.configure()

    def configure(self, config=None, **sandbox):
        config = parse_config({"version": 1, "sandbox": sandbox, **(config or {})}, "relay.json")
        self.runner.sandbox = sandbox_for(config, self.project.root)

    def run(self, command, cwd=None, timeout=120, **options):
        return self.runner.command(command, cwd or self.clone.path, timeout=timeout, label="test", **options)

    def readable(self, *paths, **options):
        """Those whose planted content can be read from inside."""
        script = f'for path; do grep -qs {SECRET} "$path" && echo "$path"; done'
        return [Path(line) for line in self._lines(script, paths, options)]

    def written(self, *paths, **options):
        """Those that a write from inside changes, as seen from outside."""
        self._lines('for path; do (echo changed-from-inside >> "$path"); done', paths, options)
        return [path for path in paths if path.exists() and "changed-from-inside" in path.read_text()]

    def _lines(self, script, paths, options):
        done = self.run(["sh", "-c", f"{script}; exit 0", "sh", *map(str, paths)], **options)
        assert done.passed, done.stderr
        return done.stdout.splitlines()


@contextmanager
def confined(project):
    with Runner(project.root.parent / "ownership.md", sandbox=None, grace=5, watcher=Listener()) as runner:
        yield Confined(project, runner)


@contextmanager
def web_server(files=None):
    """On loopback. It answers any path with "hello" unless `files` has it, and keeps each request's target."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, dict(self.headers)))
            body = (files or {}).get(self.path, b"hello")
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.port = [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
