"""A scripted model on loopback that serves every CLI. The steps are in script.py.

model.play(steps, steps, ...)  gives one list to each session in turn
model.direct(callback)         asks callback(session) for each new session's steps; it may be a generator
model.sessions                 each conversation that a CLI opened: prompt, tools, heard, served
model.requests                 every model request, a CLI's own errands included
model.served                   the tokens of all scripted replies
model.saw(text)                whether any request held this text
"""

import json
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from relay.supervisor.harness.base import Tokens
from tests.harnesses import dialects
from tests.harnesses.script import Call, Delegate, Fail, Hang, Say, Session
from tests.harnesses.wires import wire_for

_MODELS = {"data": [{"id": "grok-4.6", "api_backend": "responses", "context_window": 500000}]}
_ERRAND = re.compile(r"scripted-errand-(\d+)")


class Model:
    def __init__(self):
        self.sessions = []
        self.requests = []
        self.errors = []
        """Exceptions in a script. The fixture fails the test on any."""
        self._director = lambda session: ()
        self._by_key = {}
        self._errands = []
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def play(self, *scripts):
        waiting = iter(scripts)
        self.direct(lambda session: next(waiting, ()))

    def direct(self, director):
        self._director = director

    @property
    def served(self):
        return sum((session.served for session in self.sessions), Tokens())

    def saw(self, text):
        return any(text in request.raw or text in request.prompt + request.last for request in self.requests)

    def answer(self, wire, request):
        """The status, extra headers and body, or None to drop the connection."""
        with self._lock:
            self.requests.append(request)
            name = f"{len(self.requests):04}"
            if request.is_aside:
                return 200, {}, wire.reply(Say("{}"), name, request, Tokens())
            session = self._session(request)
        step = session.failure or next(session.steps, Say())
        if isinstance(step, Hang):
            self._closed.wait()
            return None
        if isinstance(step, Fail):
            session.failure = step
            headers = {"retry-after": str(step.resets_in)} if step.resets_in else {}
            body = step.body or wire.error(step)
            text = body if isinstance(body, str) else json.dumps(body)
            return (step.status, headers | step.headers, text) if step.status else None
        with self._lock:
            payer = session.parent or session
            payer.served += wire.cost
            payer.replies += 1
        return 200, step.headers if isinstance(step, Say) else {}, wire.reply(step, name, request, wire.cost)

    def _session(self, request):
        errand = _ERRAND.search(request.prompt)
        key = errand[0] if errand else (request.cli, request.key)
        if session := self._by_key.get(key):
            session.requests.append(request)
            return session
        session = self._by_key[key] = Session([request])
        if errand:
            session.parent, steps = self._errands[int(errand[1])]
        else:
            self.sessions.append(session)
            steps = self._director(session) or ()
        session.steps = self._translated(session, steps)
        return session

    def _translated(self, session, steps):
        for step in steps:
            if isinstance(step, Say | Call | Fail | Hang):
                yield step
                continue
            if isinstance(step, Delegate):
                self._errands.append((session, step.steps))
            yield from dialects.calls(step, f"scripted-errand-{len(self._errands) - 1}", session)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(*((200, {}, json.dumps(_MODELS)) if self.path.endswith("/models") else (404, {}, "{}")))

    def do_CONNECT(self):
        """As a CLI's proxy, it lets nothing through."""
        self._send(502, {}, "{}")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        path, model = self.path.partition("?")[0], self.server.model
        if not (wire := wire_for(path)):
            self._send(404, {}, "{}")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            request = wire.read(path, headers, json.loads(raw))
            request.headers, request.raw = headers, raw
            answer = model.answer(wire, request)
        except Exception:
            model.errors.append(traceback.format_exc())
            answer = 400, {}, "{}"
        if answer:
            self._send(*answer)

    def _send(self, status, headers, text):
        body = text.encode()
        kind = "application/json" if text.startswith("{") else "text/event-stream"
        try:
            self.send_response(status)
            for name, value in {"content-type": kind, "content-length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # The CLI was ended while it waited.

    def log_message(self, *args):
        pass
