"""A limited network, tried against servers of the test's own on loopback."""

import base64
import sys

import pytest

from relay.supervisor.process.sandbox.proxy import Hosts
from tests.confined import web_server

FETCH = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())"
TUNNEL = """
import http.client, os, sys
connection = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
connection.set_tunnel(sys.argv[1])
connection.request("GET", "/")
print(connection.getresponse().read().decode())
"""
RAW = """
import os, socket, sys
proxy = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2])))
for request in sys.argv[1:]:
    with socket.create_connection(proxy.getpeername()) as one:
        one.sendall(os.fsencode(request) + b"\\r\\n\\r\\n")
        print(one.recv(12).decode())
"""
OWN_SERVER = """
import http.server, threading, urllib.request as web
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(web.urlopen(f"http://localhost:{server.server_port}/README.md").read().decode())
"""


@pytest.fixture
def server():
    with web_server() as made:
        yield made


def python(box, program, *arguments, **options):
    return box.run([sys.executable, "-S", "-c", program, *arguments], **options)


@pytest.mark.parametrize(
    ("host", "port", "is_allowed"),
    [
        ("example.org", 443, True),
        ("EXAMPLE.org.", 8080, True),
        ("www.example.org", 443, False),
        ("example.org.example.com", 443, False),
        ("a.b.example.net", 80, True),
        ("example.net", 80, False),
        ("notexample.net", 80, False),
        ("db.example.com", 5432, True),
        ("db.example.com", 22, False),
    ],
)
def test_which_hosts_a_list_allows(host, port, is_allowed):
    assert Hosts(["example.org", "*.example.net", "db.example.com:5432"]).allows(host, port) == is_allowed


def test_without_a_list_the_network_is_open(box, server):
    assert python(box, FETCH, f"http://127.0.0.1:{server.port}/").stdout == "hello\n"


def test_a_listed_host_is_reached_plainly_and_through_a_tunnel(box, server):
    box.configure(network=["localhost"])

    assert python(box, FETCH, f"http://localhost:{server.port}/a?b=c").stdout == "hello\n"
    assert python(box, TUNNEL, f"localhost:{server.port}").stdout == "hello\n"
    assert [path for path, _ in server.asked] == ["/a?b=c", "/"]
    assert box.runner.watcher.said == []


def test_another_host_is_refused_and_named_once(box, server):
    box.configure(network=["localhost"])
    address = f"127.0.0.1:{server.port}"

    plain, tunnelled = python(box, FETCH, f"http://{address}/", env={}), python(box, TUNNEL, address)

    assert not plain.passed and "403" in tunnelled.stderr and server.asked == []
    assert f"refused connections to {address}" in tunnelled.stderr
    python(box, TUNNEL, address)
    assert [address in line and "sandbox.network" in line for line in box.runner.watcher.said] == [True]


def test_a_listed_port_of_this_machine_needs_no_proxy_and_the_others_stay_out_of_reach(box, server):
    with web_server() as other:
        box.configure(network=[f"localhost:{server.port}"])

        assert python(box, FETCH, f"http://127.0.0.1:{server.port}/").stdout == "hello\n"
        assert "Connection refused" in python(box, FETCH, f"http://127.0.0.1:{other.port}/").stderr
        assert other.asked == []


def test_a_command_still_reaches_a_server_that_it_starts(box):
    box.configure(network=[])

    assert "A project." in python(box, OWN_SERVER).stdout


def test_allowed_traffic_goes_on_through_the_users_own_proxy(box, server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:word@127.0.0.1:{server.port}")
    box.configure(network=["*.example.invalid"])

    assert python(box, FETCH, "http://files.example.invalid/a").stdout == "hello\n"
    assert not python(box, FETCH, "http://other.invalid/a").passed
    [(target, headers)] = server.asked
    assert target == "http://files.example.invalid/a"
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:word').decode()}"


def test_odd_requests_are_answered_with_an_error(box):
    box.configure(network=["localhost"])
    odd = ["nonsense", "GET / HTTP/1.1", "CONNECT localhost:99999 HTTP/1.1", "GET http://a\x1b[2J/ HTTP/1.1"]

    assert python(box, RAW, *odd).stdout.splitlines() == ["HTTP/1.1 400"] * len(odd)


def test_a_closed_pipe_still_ends_a_program(box):
    box.configure(network=[])

    assert box.run("yes | head -1").stderr == ""
