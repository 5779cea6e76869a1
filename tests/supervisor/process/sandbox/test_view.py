"""What a confined command can read and write. Each path is also tried where it must work, or in the open."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from relay.supervisor.config.load import parse_config
from relay.supervisor.process.policy import Policy
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.state_folder import state_directory
from tests.confined import SECRET, plant

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


@pytest.fixture
def in_the_open(box, tmp_path):
    """The private /tmp alone would hide all that a test makes, so the test's own folder is shown."""
    box.configure(read=[str(tmp_path)])
    return box


def test_only_the_clone_and_the_named_paths_can_be_written(box, tmp_path):
    granted, lent, home = tmp_path / "granted", tmp_path / "lent", Path.home()
    for folder in (granted, lent):
        folder.mkdir()
    box.configure(write=[str(granted)], read=[str(tmp_path)])
    allowed = [box.clone.path / "new", box.clone.path / ".git/new", granted / "new", lent / "new"]
    objects = box.project.root / ".git/objects"
    refused = [home / "new", home / ".gitconfig", tmp_path / "new", box.project.root / "README.md", objects / "new"]

    assert box.written(*allowed, *refused, policy=Policy(writable=[lent])) == allowed


def test_every_mount_of_the_system_is_read_only(box):
    assert box.run("test -w /usr || test -w /etc || test -w /opt || test -w /run").exit_code == 1


def test_temporary_folders_are_private_and_go_with_the_command(box, monkeypatch):
    theirs, slots = plant(Path.home() / "tmp/theirs"), plant(Path.home() / "slot/earlier")
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as one, tempfile.NamedTemporaryFile("w", dir="/var/tmp") as two:
        shared = [plant(one.name), plant(two.name)]
        monkeypatch.setenv("TMPDIR", str(theirs.parent))
        assert box.readable(theirs, slots, *shared, env={"TMPDIR": str(slots.parent)}) == []
    assert box.run('echo 1 > /tmp/mine && echo 1 > "$TMPDIR/mine"').passed
    assert box.run('test -e /tmp/mine || test -e "$TMPDIR/mine"').exit_code == 1
    assert list(theirs.parent.iterdir()) == [theirs]


def test_credentials_and_the_logins_of_the_clis_are_hidden(box, monkeypatch):
    home = Path.home()
    folders = [".ssh", ".aws", ".gnupg", ".docker", ".kube", ".azure", ".config/gh", ".config/gcloud"]
    folders += [".claude", ".codex", ".grok", ".gemini", ".local/share/opencode", ".config/opencode"]
    folders += ["moved-codex", "moved-gh", "private"]
    hidden = [plant(home / folder / "key") for folder in folders]
    hidden += [plant(home / name) for name in (".netrc", ".git-credentials", ".claude.json", "diary.txt")]
    ordinary = plant(home / "notes/list")
    monkeypatch.setenv("CODEX_HOME", str(home / "moved-codex"))
    monkeypatch.setenv("GH_CONFIG_DIR", str(home / "moved-gh"))
    box.configure(hide=["~/private", str(home / "diary.txt"), "~/absent"])

    assert box.readable(*hidden, ordinary) == [ordinary]
    assert box.written(*hidden) == []


def test_a_credential_folder_that_is_a_link_is_hidden_where_it_really_is(box):
    key = plant(Path.home() / "dotfiles/ssh/key")
    (Path.home() / ".ssh").symlink_to("dotfiles/ssh")

    assert box.readable(key, Path.home() / ".ssh/key") == []


def test_the_users_tree_and_the_other_clones_are_hidden(in_the_open, tmp_path):
    box, paths = in_the_open, in_the_open.paths
    hidden = [
        paths.root / "draft.txt",
        paths.root / ".git/private",
        paths.numbered_clone(2) / "idea",
        paths.judging / "a",
    ]
    hidden.append(state_directory() / "sessions/another/prompt.md")
    beside = plant(tmp_path / "beside")

    assert box.readable(*map(plant, hidden), beside) == [beside]
    assert "README.md" in box.run("git show --stat HEAD").stdout


def test_a_write_into_a_hidden_folder_fails_and_does_not_just_vanish(box):
    assert not box.run(["touch", str(box.project.root / "result.txt")]).passed


def test_the_git_directory_of_a_linked_working_tree_is_hidden(box, tmp_path):
    box.project.git("worktree", "add", "-q", str(tmp_path / "linked"))
    private = plant(box.project.root / ".git/private")
    config = parse_config({"version": 1, "sandbox": {"read": [str(tmp_path)]}}, "relay.json")
    box.runner.sandbox = sandbox_for(config, tmp_path / "linked")

    assert box.readable(private) == []
    assert box.run("git show HEAD").passed


@pytest.mark.parametrize("is_own_folder", [False, True])
def test_sealed_checks_and_their_mirror_stay_hidden_when_the_tree_is_shown(box, is_own_folder):
    paths = box.paths
    sealed, draft = [plant(paths.sealed / "check"), plant(paths.engine.mirror / "check")], plant(paths.root / "draft")
    box.configure(read=[] if is_own_folder else [".", ".git"])

    assert box.readable(*sealed, draft, cwd=paths.root if is_own_folder else None) == [draft]


def test_a_linked_carry_path_can_be_read_through_its_link_and_not_written(box, tmp_path):
    root = box.project.root
    plant(tmp_path / "disk/weights")
    (root / "data").symlink_to(tmp_path / "disk")
    (box.clone.path / "data").symlink_to(root / "data")
    copied = plant(root / ".env")
    box.configure({"carry": [".env", {"path": "data/", "link": True}]})
    weights = box.clone.path / "data/weights"

    assert box.readable(weights, copied) == [weights]
    assert box.written(weights) == []


def test_a_policy_hides_more_and_shows_more(box):
    denied, lent = plant(Path.home() / "denied/file"), plant(box.paths.board / "file")

    assert box.readable(denied, lent) == [denied]
    assert box.readable(denied, lent, policy=Policy(deny_read=[denied.parent], readable=[lent.parent])) == [lent]


@pytest.mark.parametrize(("variable", "form"), [("SSH_AUTH_SOCK", "{}"), ("DOCKER_HOST", "unix://{}")])
def test_a_socket_that_a_variable_names_takes_no_connection(box, monkeypatch, variable, form):
    monkeypatch.chdir(Path.home())
    path = str(Path.home() / "s")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("s")
        agent.listen()
        connect = f"cd ~ && {sys.executable} -S -c '{CONNECT}' s"
        assert box.run(connect).passed
        monkeypatch.setenv(variable, form.format(path))
        assert "ConnectionRefused" in box.run(connect).stderr


def test_the_folder_of_the_services_sockets_is_empty(box):
    assert os.listdir("/run")
    assert set(box.run("ls -A /run").stdout.split()) <= {"systemd", "resolvconf", "NetworkManager"}
    assert box.run("cat /etc/resolv.conf").stdout == Path("/etc/resolv.conf").read_text()


def test_other_processes_cannot_be_seen(box):
    assert not box.run(f"test -e /proc/{os.getpid()}/environ").passed
    assert box.run("readlink /proc/self/ns/ipc").stdout.strip() != os.readlink("/proc/self/ns/ipc")


def test_not_even_root_can_take_a_cover_off(box):
    key = plant(Path.home() / ".ssh/key")

    assert SECRET not in box.run(f"umount {key.parent}; cat {key}").stdout


def test_gits_settings_cannot_be_changed_since_git_obeys_them_outside(box):
    git = box.clone.path / ".git"
    config = (git / "config").read_text()

    box.run("git config filter.x.clean 'touch ran'; mv .git moved; echo ../elsewhere > .git/commondir")

    assert (git / "config").read_text() == config
    assert not (git / "commondir").exists()
    assert box.written(*(git / name for name in ("config", "relay-config", "relay-filters", "relay-root"))) == []
    assert box.run("echo 1 > new && git add new && git commit -qm New").passed


def test_the_notes_of_what_setup_made_and_a_working_trees_own_settings_are_read_only(box):
    git = box.clone.path / ".git"
    kept = [plant(git / name) for name in ("relay-installed/listing", "relay-built/listing", "config.worktree")]
    assert box.written(*kept, git / "other") == [git / "other"]


def test_a_list_in_the_clone_cannot_have_relay_delete_a_file_outside_it(box, tmp_path):
    outside = [plant(tmp_path / "absolute"), plant(box.clone.path.parent / "relative")]
    plant(box.project.root / ".env")

    assert box.run(f"printf '%s\\0' {outside[0]} ../relative > .git/relay-copied").passed
    Clone(box.clone.origin, box.clone.path, [Carried(".env")]).reset(box.project.git("rev-parse", "HEAD").strip())

    assert all(path.exists() for path in outside)


def test_in_the_users_own_tree_the_hooks_and_the_configuration_are_read_only(box):
    root = box.project.root
    kept = [plant(root / "relay.json"), plant(root / ".git/hooks/pre-commit"), root / ".git/hooks/post-commit"]
    (root / "package").mkdir()
    box.configure({"directory": "package"})

    assert box.written(*kept, root / ".git/config", root / "README.md", cwd=root / "package") == [root / "README.md"]


def test_a_command_in_a_subfolder_gets_the_whole_clone_and_a_link_there_gets_nothing(box):
    clone, home = box.clone.path, Path.home()
    (clone / "sub").mkdir()
    (clone / "link").symlink_to(home)

    assert box.written(clone / "top", cwd=clone / "sub") == [clone / "top"]
    assert box.written(home / "new", cwd=clone / "link") == []


def test_an_environment_on_path_works_from_the_hidden_tree_but_not_from_a_credential_folder(box, monkeypatch):
    root = box.project.root
    shown = [plant(root / ".venv/pyvenv.cfg"), plant(root / ".venv/bin/tool"), plant(root / ".venv/lib/module")]
    hidden = [plant(root / "draft"), plant(Path.home() / ".ssh/bin/tool")]
    monkeypatch.setenv("PATH", f"{root}/.venv/bin:{root}:{hidden[1].parent}:{os.environ['PATH']}")

    assert box.readable(*shown, *hidden) == shown


def test_secret_variables_are_withheld_unless_passed_on(box, monkeypatch):
    names = ["GITHUB_TOKEN", "ANTHROPIC_API_KEY", "db_password", "SSH_AUTH_SOCK", "HF_TOKEN", "NPM_TOKEN", "COLOUR"]
    for name in names:
        monkeypatch.setenv(name, "1")
    git = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "c"}
    box.configure(env=["HF_TOKEN", "NPM_*"])

    everywhere = box.run("cat /proc/[0-9]*/environ | tr '\\0' '\\n'", env=git).stdout.splitlines()

    assert [name for name in names if f"{name}=1" in everywhere] == ["HF_TOKEN", "NPM_TOKEN", "COLOUR"]
    assert box.run("git config a.b", env=git).stdout == "c\n"


def test_gpu_devices_are_passed_through(tmp_path):
    for name in ("nvidia0", "nvidiactl", "dri/card0", "kfd", "sda"):
        plant(tmp_path / name)

    argv = [*bubblewrap.command(has_network=True, devices=tmp_path), "ls", "/dev"]
    inside = set(subprocess.run(argv, capture_output=True, text=True, check=True).stdout.split())

    assert {"nvidia0", "nvidiactl", "dri", "kfd"} <= inside and "sda" not in inside


def test_the_hooks_and_the_cli_refuse_what_the_sandbox_hides_and_allow_what_it_grants(box):
    home, root = Path.home(), box.project.root
    for path in (".ssh/key", ".aws/config", ".claude/settings.json"):
        plant(home / path)
    box.configure(read=["~/.aws/config"], write=["results"])

    rules = Policy(deny_write=[root, box.paths.board]).within(box.runner.sandbox)

    assert home / ".ssh" in rules.deny_read and not {home / ".aws", home / ".claude"} & set(rules.deny_read)
    assert rules.deny_write == [box.paths.board]
    assert rules.within(None) == rules
