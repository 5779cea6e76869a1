"""Commits that fit the repository: signatures, hooks, and words on which a forge does not act."""

import subprocess
from pathlib import Path

import pytest

from relay.supervisor.config.models import Config
from relay.supervisor.ratchet.deliver import delivery
from relay.supervisor.store import signing
from relay.supervisor.store.clone.message import combine
from relay.supervisor.store.commit_hooks import hooks_not_run
from relay.supervisor.store.git import Git
from relay.supervisor.text import inert, markdown
from tests.support import is_running, wait_for


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Fixes: #12, cc @acme/team", "Fixes: the issue #12, cc @\u200bacme/team"),
        ("RESOLVED acme/shop#3 and closes GH-4", "RESOLVED the issue acme/shop#3 and closes the issue GH-4"),
        ("closing issues #1, #2", "closing the issues #1, #2"),
        ("fix\nhttps://example.invalid/a/b/issues/9", "fix\nthe issue https://example.invalid/a/b/issues/9"),
        ("prefix #1, a @ b, me@example.invalid", "prefix #1, a @ b, me@example.invalid"),
    ],
)
def test_words_are_made_inert_once(said, shown):
    assert inert(said) == shown == inert(shown)


def test_a_commit_message_and_an_entity_are_inert_too():
    message = combine("Closes #1", ["Tidy\n\nAsk @ann.\n\nFixes: #2"], "Relay-Round: 1")
    assert message == "Closes the issue #1\n\nTidy\n\nAsk @\u200bann.\n\nFixes: the issue #2\nRelay-Round: 1\n"
    assert markdown("&#64;ann & co") == "&amp;#64;ann & co"


def sign_with_ssh(project, folder):
    key = folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "signers").write_text(f"test@example.invalid {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": folder / "signers"}
    for name, value in {**settings, "commit.gpgSign": "yes"}.items():
        project.git("config", name, str(value))


def test_rounds_and_drops_are_signed_and_hooks_are_named(scripted, tmp_path):
    sign_with_ssh(scripted, tmp_path)
    scripted.write({".git/hooks/commit-msg": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})

    said = scripted.plan("score 90", "score 80").run().stdout
    assert "commit-msg hook was not run" in scripted.relay("drop", "2", "--reason", "No.").stdout
    assert scripted.git("log", "--format=%G?", "main..HEAD").split() == ["G"] * 3
    assert scripted.git("rev-parse", "HEAD") == scripted.champion["commit"] and "unsigned" not in said
    assert "commit-msg hook was not run" in said and not (tmp_path / "hooked").exists()
    assert "commit-msg hook was not run" in scripted.read("gauntlet/pull-request.md")


def test_a_signer_that_waits_for_a_person_is_ended_and_not_asked_again(project, tmp_path, monkeypatch):
    base, commit = project.git("rev-parse", "HEAD"), project.commit({"a": ""})
    project.write({".git/signer": f"#!/bin/sh\necho $$ $PWD >> {tmp_path}/asked\nexec sleep 600\n"})
    project.git("config", "gpg.program", str(project.root / ".git/signer"))
    project.git("config", "commit.gpgSign", "true")
    git, communicate = Git.discover(project.root), subprocess.Popen.communicate

    def once_it_is_asked(process, data=None, timeout=None):
        if timeout:
            process.stdin.close()
            wait_for(lambda: (tmp_path / "asked").exists() and (tmp_path / "asked").read_text())
            process.wait(0)
        return communicate(process, data)

    monkeypatch.setattr(subprocess.Popen, "communicate", once_it_is_asked)
    assert [signing.signed(git, commit) for _ in range(2)] == [commit] * 2
    pid, place = (tmp_path / "asked").read_text().split()
    wait_for(lambda: not is_running(int(pid)))
    assert not Path(place).is_relative_to(project.root)
    assert "left 1 commit unsigned" in delivery.warnings(git, Config(version=1), base, commit)[0]


def test_hooks_are_found_where_the_user_keeps_them(project):
    git, stub = Git.discover(project.root), "#!/bin/sh\n"
    assert hooks_not_run(git, []) == []
    project.write({".husky/_/pre-commit": stub, ".husky/_/commit-msg": stub, ".husky/pre-commit": "npm test\n"})
    project.git("config", "core.hooksPath", ".husky/_")
    assert "pre-commit hook was" in hooks_not_run(git, [])[0]
    project.git("config", "hook.lint.event", "commit-msg")
    assert "pre-commit and commit-msg hooks were" in hooks_not_run(git, [])[0]
    assert "pre-commit" not in hooks_not_run(git, ["pre-commit run --all-files"])[0]


def test_init_offers_pre_commit(project):
    project.commit({".pre-commit-config.yaml": "repos: []\n"})
    assert '"pre-commit run --all-files"' in project.relay("init", "--goal", "Tidy up.").stdout
