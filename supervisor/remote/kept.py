"""What a worker keeps between jobs: a copy of the repository, the carried files and the clones."""

import fcntl
import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO

from pydantic import Field

from relay.supervisor.remote import bundles, parcels
from relay.supervisor.remote.link import Link
from relay.supervisor.remote.messages import Bundle, Carry, Done, LargeFiles, Manner, Offer, Stock, Wanted
from relay.supervisor.remote.parcels import Item, Parcel
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import state_directory
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model

_REF = "refs/kept/"
_COMMITS_NAMED = 16
_MOST_PACKS = 100


class Inventory(Model):
    manners: dict[str, str] = Field(default_factory=dict)
    carry: str = ""
    carried: dict[str, Item] = Field(default_factory=dict)
    """As the supervisor has them. This disk may round their times."""
    links: list[str] = Field(default_factory=list)


class Kept:
    """One repository's folder on one machine. The workers there share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git = Git(folder / "repository", folder / "repository" / ".git")
        self.objects: set[Path] = set()
        """What clones borrow of the repositories that this job was sent, submodules included."""
        self._inventory = folder / "inventory.json"

    @classmethod
    def on(cls, node: str, project: str) -> "Kept":
        """By machine, since a cluster's nodes often share a home and not the results of a setup."""
        return cls(parcels.inside(state_directory() / "workers", f"{node}/{project}"))

    @classmethod
    def within_reach(cls, root: Path) -> list["Kept"]:
        """For the supervisor: those of its own machine, and of the nodes that share its state folder."""
        return [cls(folder) for folder in sorted(state_directory().glob(f"workers/*/{project_name(root)}"))]

    def take_supplies(self, link: Link, offer: Offer) -> None:
        """Answers `supply.supply`. Other workers wait meanwhile, so nothing is sent to one machine twice."""
        with _opened(self.folder / "lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            inventory = self._read_inventory()
            commits = {path: _kept_commits(self._repository(path, form)) for path, form in offer.formats.items()}
            in_place = [path for path, there in offer.linked.items() if os.path.exists(there)]
            link.send(Stock(commits=commits, manners=inventory.manners, carry=inventory.carry, in_place=in_place))
            while not (envelope := link.receive()).holds(Done):
                if envelope.holds(Bundle):
                    bundle = envelope.open(Bundle)
                    _add(self._repository(bundle.path, offer.formats[bundle.path]), bundle, envelope.file)
                    if bundle.manner:
                        inventory.manners[bundle.path] = bundle.digest
                elif envelope.holds(LargeFiles):
                    paths = envelope.open(LargeFiles).paths
                    _fetch(link, self.git.directory, [one for one in paths if not (self.git.directory / one).exists()])
                else:
                    self._take_carried(link, envelope.open(Carry), inventory)
                files.replace(self._inventory, inventory.model_dump_json(), durable=False)
        link.send(Done())

    def _read_inventory(self) -> Inventory:
        """Without one, everything is sent again."""
        try:
            return (
                Inventory.model_validate_json(self._inventory.read_bytes()) if self.git.root.is_dir() else Inventory()
            )
        except (OSError, ValueError):
            return Inventory()

    def _repository(self, path: str, object_format: str) -> Git:
        root = parcels.inside(self.git.root, path) if path else self.git.root
        git = Git(root, root / ".git")
        if not (git.directory / "objects").is_dir():
            root.mkdir(parents=True, exist_ok=True)
            git("init", "--quiet", "--template=", f"--object-format={object_format}")
        self.objects.add(git.directory / "objects")
        return git

    def _take_carried(self, link: Link, carry: Carry, inventory: Inventory) -> None:
        root, before = self.git.root, inventory.carried
        files.remove(self._inventory)  # A job that ends half-way must not leave it claiming the old files.
        for path in [*inventory.links, *(path for path in before if path not in carry.items)]:
            files.delete(root / path)
        _fetch(link, root, [path for path, item in carry.items.items() if before.get(path) != item])
        for path, there in carry.links.items():
            target = parcels.inside(root, path)
            files.delete(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(there)
        inventory.carry, inventory.carried, inventory.links = carry.digest, carry.items, list(carry.links)


def project_name(root: Path) -> str:
    """What workers call a repository of this machine."""
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{root}")).hexdigest()[:16]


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
    link.send(Wanted(paths=paths))
    envelope = link.receive()
    parcels.unpack(root, envelope.open(Parcel), envelope.file)


def _kept_commits(git: Git) -> list[str]:
    """The newest first. Older ones lose their refs and keep their objects, since nothing here is ever pruned."""
    commits = git("for-each-ref", "--sort=-committerdate", "--format=%(objectname)", _REF).split()
    if len(commits) > 2 * _COMMITS_NAMED:
        deletions = "".join(f"delete {_REF}{commit}\n" for commit in commits[_COMMITS_NAMED:])
        git("update-ref", "--stdin", stdin=deletions.encode())
    return commits[:_COMMITS_NAMED]


def _add(git: Git, bundle: Bundle, file: IO[bytes]) -> None:
    bundles.unpack(git, file)
    updates = {f"{_REF}{commit}": commit for commit in bundle.commits}
    if bundle.manner:
        _adopt(git, bundle.manner)
        updates |= bundle.manner.refs
    git("update-ref", "--stdin", stdin=os.fsencode("".join(f"update {ref} {new}\n" for ref, new in updates.items())))
    if len(list(git.directory.glob("objects/pack/*.pack"))) > _MOST_PACKS:
        git("repack", "-adq", "--keep-unreachable")


def _adopt(git: Git, manner: Manner) -> None:
    for name, content in manner.files.items():
        files.replace(parcels.inside(git.directory, name), os.fsencode(content), durable=False)
    for key, value in manner.settings.items():
        git("config", key, value)
    stale = git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes", "refs/tags").splitlines()
    git(
        "update-ref",
        "--stdin",
        stdin=os.fsencode("".join(f"delete {ref}\n" for ref in stale if ref not in manner.refs)),
    )
