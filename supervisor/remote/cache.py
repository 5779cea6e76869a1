"""What a worker keeps between jobs: a copy of the repository, the carried files and the clones."""

import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from pydantic import Field

from relay.supervisor.remote import bundles, transfer
from relay.supervisor.remote.link import Link
from relay.supervisor.remote.messages import (
    Bundle,
    CacheContents,
    CarriedFiles,
    GitSettings,
    LargeFiles,
    UploadDone,
    UploadOffer,
    WantedFiles,
)
from relay.supervisor.remote.transfer import FileBatch, FileInfo
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model
from relay.supervisor.store.state_folder import state_directory

_MACHINE_ID = Path("/etc/machine-id")
_REF = "refs/kept/"
_COMMITS_NAMED = 16
_MOST_PACKS = 100


class CacheIndex(Model):
    settings_digests: dict[str, str] = Field(default_factory=dict, alias="manners")
    carry: str = ""
    carried: dict[str, FileInfo] = Field(default_factory=dict)
    """As the supervisor has them. This disk may round their times."""
    links: list[str] = Field(default_factory=list)


class NodeCache:
    """One repository's folder on one machine. The workers there share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git = Git(folder / "repository", folder / "repository" / ".git")
        self.objects: set[Path] = set()
        """What clones borrow of the repositories that this job was sent, submodules included."""
        self._index_file = folder / "inventory.json"

    @classmethod
    def here(cls, project: str) -> "NodeCache":
        """By machine, since a cluster's nodes often share a home and not the results of a setup."""
        return cls(transfer.inside(state_directory() / "workers", f"{_machine_name()}/{project}"))

    @classmethod
    def within_reach(cls, root: Path) -> list["NodeCache"]:
        """For the supervisor: those of its own machine, and of the nodes that share its state folder."""
        return [cls(folder) for folder in sorted(state_directory().glob(f"workers/*/{project_name(root)}"))]

    def receive_upload(self, link: Link, offer: UploadOffer) -> None:
        """Answers `upload.upload`. Other workers wait meanwhile, so nothing is sent to one machine twice."""
        with _opened(self.folder / "lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            index = self._read_index()
            commits = {path: _cached_commits(self._repository(path, form)) for path, form in offer.formats.items()}
            in_place = [path for path, there in offer.linked.items() if os.path.exists(there)]
            link.send(
                CacheContents(
                    commits=commits, settings_digests=index.settings_digests, carry=index.carry, in_place=in_place
                )
            )
            while not (envelope := link.receive()).holds(UploadDone):
                if envelope.holds(Bundle):
                    bundle = envelope.open(Bundle)
                    _add(self._repository(bundle.path, offer.formats[bundle.path]), bundle, envelope.file)
                    if bundle.git_settings:
                        index.settings_digests[bundle.path] = bundle.digest
                elif envelope.holds(LargeFiles):
                    paths = envelope.open(LargeFiles).paths
                    _fetch(link, self.git.directory, [one for one in paths if not (self.git.directory / one).exists()])
                else:
                    self._take_carried(link, envelope.open(CarriedFiles), index)
                files.replace(self._index_file, index.model_dump_json(by_alias=True), durable=False)
        link.send(UploadDone())

    def _read_index(self) -> CacheIndex:
        """Without one, everything is sent again."""
        try:
            return (
                CacheIndex.model_validate_json(self._index_file.read_bytes())
                if self.git.root.is_dir()
                else CacheIndex()
            )
        except (OSError, ValueError):
            return CacheIndex()

    def _repository(self, path: str, object_format: str) -> Git:
        root = transfer.inside(self.git.root, path) if path else self.git.root
        git = Git(root, root / ".git")
        if not (git.directory / "objects").is_dir():
            root.mkdir(parents=True, exist_ok=True)
            git("init", "--quiet", "--template=", f"--object-format={object_format}")
        self.objects.add(git.directory / "objects")
        return git

    def _take_carried(self, link: Link, carry: CarriedFiles, index: CacheIndex) -> None:
        root, before = self.git.root, index.carried
        files.remove(self._index_file)  # A job that ends half-way must not leave it claiming the old files.
        for path in [*index.links, *(path for path in before if path not in carry.items)]:
            files.delete(root / path)
        _fetch(link, root, [path for path, item in carry.items.items() if before.get(path) != item])
        for path, there in carry.links.items():
            target = transfer.inside(root, path)
            files.delete(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(there)
        index.carry, index.carried, index.links = carry.digest, carry.items, list(carry.links)


def project_name(root: Path) -> str:
    """What workers call a repository of this user's. A random word tells it from the same path on another machine."""
    path = state_directory() / "identity"
    with _opened(path.with_suffix(".lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            files.replace(path, uuid.uuid4().hex)
    return _digest(path.read_bytes() + os.fsencode(root))


def _machine_name() -> str:
    """Not the host name, which changes with a laptop's network and with every container.

    Slurm's name comes first, because nodes that boot from one image may have the same machine id.
    """
    with suppress(OSError):
        return os.environ.get("SLURMD_NODENAME") or f"machine-{_digest(_MACHINE_ID.read_bytes())}"
    return "this-machine"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@contextmanager
def free_number(among: Path) -> Iterator[int]:
    """The lowest that no other worker is using in that folder. Its clone is as the last job left it."""
    for number in count(1):
        with _opened(among / f"{number}.lock") as lock:
            if _take(lock):
                yield number
                return


def is_in_use(among: Path) -> bool:
    """Whether a worker holds one of that folder's numbers."""
    for path in among.glob("*.lock"):
        with _opened(path) as lock:
            if not _take(lock):
                return True
    return False


def _take(lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _opened(lock: Path) -> IO[bytes]:
    lock.parent.mkdir(parents=True, exist_ok=True)
    return lock.open("ab")


def _fetch(link: Link, root: Path, paths: list[str]) -> None:
    link.send(WantedFiles(paths=paths))
    envelope = link.receive()
    transfer.unpack(root, envelope.open(FileBatch), envelope.file)


def _cached_commits(git: Git) -> list[str]:
    """The newest first. Older ones lose their refs and keep their objects, since nothing here is ever pruned."""
    commits = git("for-each-ref", "--sort=-committerdate", "--format=%(objectname)", _REF).split()
    if len(commits) > 2 * _COMMITS_NAMED:
        deletions = "".join(f"delete {_REF}{commit}\n" for commit in commits[_COMMITS_NAMED:])
        git("update-ref", "--stdin", stdin=deletions.encode())
    return commits[:_COMMITS_NAMED]


def _add(git: Git, bundle: Bundle, file: IO[bytes]) -> None:
    bundles.unpack(git, file)
    updates = {f"{_REF}{commit}": commit for commit in bundle.commits}
    if bundle.git_settings:
        _adopt(git, bundle.git_settings)
        updates |= bundle.git_settings.refs
    git("update-ref", "--stdin", stdin=os.fsencode("".join(f"update {ref} {new}\n" for ref, new in updates.items())))
    if len(list(git.directory.glob("objects/pack/*.pack"))) > _MOST_PACKS:
        git("repack", "-adq", "--keep-unreachable")


def _adopt(git: Git, git_settings: GitSettings) -> None:
    for name, content in git_settings.files.items():
        files.replace(transfer.inside(git.directory, name), os.fsencode(content), durable=False)
    for key, value in git_settings.settings.items():
        git("config", key, value)
    stale = git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes", "refs/tags").splitlines()
    git(
        "update-ref",
        "--stdin",
        stdin=os.fsencode("".join(f"delete {ref}\n" for ref in stale if ref not in git_settings.refs)),
    )
