"""From relay.json to the sandbox of one project on this machine."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.process.policy import Sandbox
from relay.supervisor.process.sandbox import bubblewrap
from relay.supervisor.store.git import Git
from relay.supervisor.store.state_folder import state_directory

CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".1password", ".pki"),
    *(".netrc", ".git-credentials", ".pypirc", ".pgpass", ".vault-token", ".Xauthority"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".gradle/gradle.properties"),
    *(".terraform.d/credentials.tfrc.json", ".huggingface", ".local/share/keyrings", ".mozilla"),
    *(".bash_history", ".zsh_history", ".colima", ".lima", ".cursor"),
)
"""Under the user's home."""
CONFIG_CREDENTIALS = (
    *("gh", "glab-cli", "gcloud", "git/credentials", "op", "rclone", "sops", "containers/auth.json"),
    *("github-copilot", "google-chrome", "chromium", "BraveSoftware"),
)
"""Under ~/.config."""
_MOVED_CREDENTIALS = (
    *("GNUPGHOME", "GH_CONFIG_DIR", "DOCKER_CONFIG", "KUBECONFIG", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "XAUTHORITY"),
)
_BORROWED = ("objects", "lfs/objects")
"""What a clone reads of the user's git directory."""


def sandbox_for(config: Config, root: Path) -> Sandbox | None:
    """None when the configuration asks for none. `root` is the user's project, or a worker's copy of it."""
    if not config.sandbox.enabled:
        return None
    settings, git_directories = config.sandbox, _git_directories(root)
    hide = user_paths(settings.hide, root)
    borrowed = [folder / name for folder in _with_submodules(git_directories) for name in _BORROWED]
    linked = [root / carried.path for carried in config.carried if carried.link]
    shown = [path for path in linked if not any(map(path.is_relative_to, hide))]
    sealed = [root / "gauntlet" / "sealed", *(folder / "relay" for folder in git_directories)]
    return Sandbox(
        root=root,
        start=root / (config.directory or ""),
        hidden=[*_credentials(), *sealed, *hide],
        logins=list(dict.fromkeys(_logins(config))),
        foreign=[root, *git_directories, state_directory()],
        readable=[*borrowed, *shown, *user_paths(settings.read, root)],
        writable=user_paths(settings.write, root),
        network=settings.network,
        variables=settings.env,
    )


def sandbox_for_checks(config: Config, root: Path) -> Sandbox | None:
    """For a team's tools, which a confined session may have started. What they run is then in its sandbox already."""
    return None if bubblewrap.is_inside() else sandbox_for(config, root)


def user_paths(written: Iterable[str], root: Path) -> list[Path]:
    """As relay.json has them: absolute, under `~`, or relative to the root."""
    return [Path(os.path.normpath(root / os.path.expanduser(path))) for path in written]


def _git_directories(root: Path) -> list[Path]:
    try:
        git = Git.discover(root)
    except RelayError:
        return []  # The pair also works in a plain folder.
    return list(dict.fromkeys([git.directory, git.common_directory]))


def _with_submodules(git_directories: Iterable[Path]) -> Iterator[Path]:
    """A submodule's name may hold slashes, so its git directory can lie at any depth under `modules`."""
    for directory in git_directories:
        is_one = (directory / "HEAD").is_file()
        if is_one:
            yield directory
        below = directory / "modules" if is_one else directory
        if below.is_dir():
            yield from _with_submodules(below.iterdir())


def _credentials() -> list[Path]:
    home = Path.home()
    configs = dict.fromkeys([home / ".config", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")])
    moved = (path for name in _MOVED_CREDENTIALS for path in os.environ.get(name, "").split(os.pathsep))
    return [
        *(home / name for name in CREDENTIALS),
        *(folder / name for folder in configs for name in CONFIG_CREDENTIALS),
        *(Path(cargo, name) for name in ("credentials", "credentials.toml") if (cargo := os.environ.get("CARGO_HOME"))),
        *(Path(path) for path in moved if os.path.isabs(path) and not path.startswith("/dev/")),
    ]


def _logins(config: Config) -> Iterator[Path]:
    """In their usual places, and wherever the user's variables or a harness's own have moved them."""
    environments = [{"HOME": str(Path.home())}, dict(os.environ)]
    environments += [{**os.environ, **harness.env} for harness in config.harnesses if harness.env]
    for cli in CLIS.values():
        for env in environments:
            needs = cli.needs(HarnessConfig(), env)
            yield from (*(folder.path for folder in needs.folders), *needs.files)
            yield from (Path(name) for folder in needs.folders for name in folder.logins if os.path.isabs(name))
