"""The one way out of a sandbox whose network is limited. It sees the host's name, and nothing inside TLS."""

import base64
import re
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PORT = 61080
"""Above the range that the system hands out, and far from those that servers choose."""
_LONGEST_HEAD_BYTES = 64 * 1024
_CONNECT_SECONDS = 30
_MOST_REFUSED = 20
_NAME = re.compile(r"[a-z0-9_.:-]{1,253}")
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"proxy-authorization:", b"host:")


class Hosts:
    """Those that a confined process may reach: `example.org`, `*.example.org` or `example.org:8443`."""

    def __init__(self, entries: Sequence[str]) -> None:
        parts = [urlsplit(f"//{entry}") for entry in entries]
        self._allowed = [(part.hostname.rstrip("."), part.port) for part in parts if part.hostname]

    def allows(self, host: str, port: int) -> bool:
        host = host.lower().rstrip(".")
        return any(_matches(host, pattern) and only in (None, port) for pattern, only in self._allowed)

    @property
    def local_ports(self) -> list[int]:
        """Ports of this machine that appear on the sandbox's own loopback, for any protocol."""
        return sorted({port for host, port in self._allowed if port and host in LOOPBACK})

    @property
    def unproxied(self) -> list[str]:
        """The names that stay inside, so that a test can reach a server that it has started."""
        return [name for name in LOOPBACK if (name, None) not in self._allowed]


def _matches(host: str, pattern: str) -> bool:
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


@dataclass(frozen=True)
class ProxyRequest:
    method: str
    url: SplitResult
    host: str
    port: int
    headers: list[bytes]

    @classmethod
    def parse(cls, head: bytes) -> "ProxyRequest":
        first, *headers = head.split(b"\r\n")
        method, target, _ = first.decode("ascii").split(" ")
        url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
        if not url.hostname or not _NAME.fullmatch(url.hostname) or (url.scheme == "https") != (method == "CONNECT"):
            raise ValueError(target)
        return cls(method, url, url.hostname, url.port or (443 if method == "CONNECT" else 80), headers)

    def head(self, upstream: SplitResult | None) -> bytes:
        """For the host, or for the user's own proxy. Each connection serves one request, so each one is checked."""
        address = self.url.netloc.rpartition("@")[2]
        path = (self.url.path or "/") + (f"?{self.url.query}" if self.url.query else "")
        if self.method == "CONNECT":
            lines = [f"CONNECT {address} HTTP/1.1", f"Host: {address}"]
        else:
            target = f"http://{address}{path}" if upstream else path
            lines = [f"{self.method} {target} HTTP/1.1", f"Host: {address}", "Connection: close"]
        if upstream and upstream.username:
            login = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        kept = [header for header in self.headers if not header.lower().startswith(_HOP_HEADERS)]
        return b"\r\n".join([*map(str.encode, lines), *kept, b"", b""])


class Proxy:
    """`env` may name the user's own proxy, through which allowed traffic then goes on."""

    def __init__(self, hosts: Hosts, env: Mapping[str, str]) -> None:
        self.refused: list[str] = []
        self._hosts = hosts
        self._env = env
        self._port = next(port for port in range(_PORT, 65536) if port not in hosts.local_ports)
        self._open: set[socket.socket] = set()
        self._is_closed = False
        self._door, self.inner_door = socket.socketpair()
        threading.Thread(target=self._take_listeners, daemon=True).start()

    @property
    def ports(self) -> list[int]:
        return [self._port, *self._hosts.local_ports]

    @property
    def variables(self) -> dict[str, str]:
        address = f"http://127.0.0.1:{self._port}"
        lower = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address)
        lower["no_proxy"] = ",".join(self._hosts.unproxied)
        others = {"NODE_USE_ENV_PROXY": "1", "JAVA_TOOL_OPTIONS": self._java_options}
        return lower | {name.upper(): value for name, value in lower.items()} | others

    @property
    def _java_options(self) -> str:
        """Java reads no proxy variable, and Maven reads Java's own settings only when it is told to."""
        settings = {"http.nonProxyHosts": "|".join(self._hosts.unproxied).replace("::1", "[::1]")}
        for scheme in ("http", "https"):
            settings |= {f"{scheme}.proxyHost": "127.0.0.1", f"{scheme}.proxyPort": str(self._port)}
        settings |= {f"aether.{part}.useSystemProperties": "true" for part in ("connector.http", "transport.apache")}
        options = (f"-D{name}={value}" for name, value in settings.items())
        return " ".join([self._env.get("JAVA_TOOL_OPTIONS", ""), *options]).lstrip()

    def close(self) -> None:
        self._is_closed = True
        self.inner_door.close()
        for one in self._open.copy():
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _holding(self, one: socket.socket) -> Iterator[socket.socket]:
        """A peer that goes away is normal. `close` wakes whoever waits on a held socket."""
        self._open.add(one)
        with one, suppress(OSError):
            if self._is_closed:
                with suppress(OSError):
                    one.shutdown(socket.SHUT_RDWR)
            yield one
        self._open.discard(one)

    def _take_listeners(self) -> None:
        with self._holding(self._door) as door:
            for port in self.ports:
                for descriptor in socket.recv_fds(door, 1, 1)[1]:
                    _in_thread(self._accept, socket.socket(fileno=descriptor), port)

    def _accept(self, listener: socket.socket, port: int) -> None:
        with self._holding(listener):
            while True:
                _in_thread(self._serve, listener.accept()[0], port)

    def _serve(self, client: socket.socket, port: int) -> None:
        with self._holding(client):
            if port == self._port:
                self._answer(client)
            else:
                with self._holding(_connect("localhost", port)) as server:
                    _splice(client, server)

    def _answer(self, client: socket.socket) -> None:
        try:
            head, body = _read_head(client)
            request = ProxyRequest.parse(head)
        except ValueError:
            return _reply(client, "400 Bad Request", "Relay's sandbox did not understand this request.")
        if not self._hosts.allows(request.host, request.port):
            return self._refuse(client, request)
        try:
            upstream = self._upstream(request)
            host, port = (upstream.hostname or "", upstream.port or 80) if upstream else (request.host, request.port)
            server = _connect(host, port)
        except (OSError, ValueError) as error:
            return _reply(client, "502 Bad Gateway", f"Relay's sandbox could not reach {request.host}: {error}")
        with self._holding(server):
            if request.method == "CONNECT" and not upstream:
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                server.sendall(request.head(upstream))
            server.sendall(body)
            _splice(client, server)
        return None

    def _refuse(self, client: socket.socket, request: ProxyRequest) -> None:
        name = f"[{request.host}]" if ":" in request.host else request.host
        name += "" if request.port in (80, 443) else f":{request.port}"
        if name not in self.refused and len(self.refused) < _MOST_REFUSED:
            self.refused.append(name)
        _reply(client, "403 Forbidden", f"Relay's sandbox refused {name}, which sandbox.network does not list.")

    def _upstream(self, request: ProxyRequest) -> SplitResult | None:
        name = f"{request.url.scheme}_proxy"
        address = self._env.get(name) or self._env.get(name.upper())
        if not address or request.host in LOOPBACK:
            return None
        direct = (self._env.get("no_proxy") or self._env.get("NO_PROXY") or "").lower().replace(",", " ").split()
        if any(one == "*" or f".{request.host}".endswith(f".{one.lstrip('*.')}") for one in direct):
            return None
        return urlsplit(address if "://" in address else f"http://{address}")


def _in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _connect(host: str, port: int) -> socket.socket:
    server = socket.create_connection((host, port), _CONNECT_SECONDS)
    server.settimeout(None)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def _read_head(client: socket.socket) -> tuple[bytes, bytes]:
    """The request's head, and whatever came after it."""
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > _LONGEST_HEAD_BYTES or not (chunk := client.recv(65536)):
            raise ValueError("the head has no end")
        received += chunk
    head, _, rest = received.partition(b"\r\n\r\n")
    return head, rest


def _reply(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)


def _splice(client: socket.socket, server: socket.socket) -> None:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sending = _in_thread(_copy, client, server)
    _copy(server, client)
    sending.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(65536):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
