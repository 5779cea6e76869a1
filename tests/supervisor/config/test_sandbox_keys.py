import pytest

from relay.supervisor.config.load import Overrides, parse_config
from relay.supervisor.errors import RelayError


def parsed(**keys):
    return parse_config({"version": 1, **keys}, "relay.json")


@pytest.mark.parametrize(
    ("keys", "is_on"), [({}, False), ({"sandbox": {"network": []}}, True), ({"sandbox": {"enabled": False}}, False)]
)
def test_a_section_asks_for_the_sandbox_unless_it_says_otherwise(keys, is_on):
    assert Overrides(harness="codex").apply(parsed(**keys)).sandbox.enabled is is_on


def test_hosts_are_taken_in_any_letter_case():
    hosts = parsed(sandbox={"network": [" Example.ORG ", "*.example.net", "[::1]:8080"]}).sandbox.network

    assert hosts == ["example.org", "*.example.net", "[::1]:8080"]


@pytest.mark.parametrize("host", ["https://example.org", "example.org/path", "*", "a.*.org", "example.org:0", "a b"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(RelayError, match=r"sandbox.network\[0\].*write a host"):
        parsed(sandbox={"network": [host]})


@pytest.mark.parametrize("path", ["$HOME/private", "~/keys/*.pem"])
def test_a_path_that_would_hide_nothing_is_refused(path):
    with pytest.raises(RelayError, match="not expanded"):
        parsed(sandbox={"hide": [path]})
