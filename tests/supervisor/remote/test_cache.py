import socket
from pathlib import Path

from relay.supervisor.remote.cache import NodeCache, project_name


def folder():
    return NodeCache.here(project_name(Path("/project"))).folder


def test_a_new_host_name_keeps_the_cache(monkeypatch):
    before = folder()
    monkeypatch.setattr(socket, "gethostname", lambda: "on-another-network")
    assert folder() == before


def test_nodes_that_share_a_home_and_an_image_have_a_cache_each(monkeypatch):
    monkeypatch.setenv("SLURMD_NODENAME", "node1")
    first = folder()
    monkeypatch.setenv("SLURMD_NODENAME", "node2")
    assert folder() != first


def test_the_same_path_under_another_home_is_another_project(monkeypatch, tmp_path):
    first = folder().name
    monkeypatch.setenv("HOME", str(tmp_path))
    assert folder().name != first
