"""Whole runs with the real git-crypt and Git LFS."""

import subprocess

import pytest

from relay.supervisor.process.sandbox import bubblewrap
from tests.scripted import AGENT


@pytest.mark.parametrize("sandbox", [False, True])
def test_secrets_stay_encrypted_and_large_files_arrive(scripted, sandbox):
    if sandbox and bubblewrap.obstacle():
        pytest.skip("bubblewrap does not work here")
    subprocess.run("git-crypt init && git lfs install --local", shell=True, cwd=scripted.root, check=True)
    rules = "*.secret filter=git-crypt\n*.bin filter=lfs -text\n"
    scripted.commit({".gitattributes": rules, "old.secret": "OLD\n", "old.bin": "OLD\n"})
    write = "cat old.secret old.bin > new.secret && cp new.secret new.bin && score 90"
    scripted.plan(
        write,
        "git commit -q --allow-empty -m Looked && cmp new.secret new.bin && echo more >> new.bin && score 80",
        checks=[{"command": "cat *.secret *.bin | grep -cx OLD | grep -x 6", "may_fail": True}],
        sandbox={"enabled": sandbox, "write": [str(scripted.agent)]},
        harness={"command": ["sh", "-c", AGENT.read_text(), "agent", str(scripted.agent)]},
    ).run()

    assert [(one["promoted"], one["passed"]) for one in scripted.ledger("verdict")] == [(True, 1)] * 2
    assert (scripted.read("new.secret"), scripted.read("new.bin")) == ("OLD\nOLD\n", "OLD\nOLD\nmore\n")
    stored = subprocess.check_output(["git", "cat-file", "blob", "HEAD:new.secret"], cwd=scripted.root)
    assert stored.startswith(b"\0GITCRYPT") and scripted.show("HEAD", "new.bin").startswith("version https://git-lfs")
