"""The supervisor's side of bringing a worker's repository up to date. kept.py is the worker's."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from relay.supervisor.process import turns
from relay.supervisor.remote import bundles, parcels
from relay.supervisor.remote.job import Job
from relay.supervisor.remote.messages import (
    Bundle,
    Carry,
    Done,
    LargeFiles,
    Manner,
    Offer,
    Stock,
    Wanted,
)
from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.clone.inherited import inherited
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model

# Keys and this machine's paths stay here.
_FILES_SENT = ("info/exclude", "info/attributes", "info/sparse-checkout", "shallow")
_SETTINGS_SENT = ("user.", "filter.", "diff.", "merge.", "core.")
_SETTINGS_KEPT = ("core.sshcommand", "core.attributesfile", "core.excludesfile")


def supply(job: Job, git: Git, commits: Sequence[str], carried: Sequence[Carried] | None = None) -> None:
    """Afterwards the worker can make a clone of each commit. Without `carried`, it keeps the files that it has."""
    repositories = {"": (git, list(commits))}
    for commit in commits:
        for path, inner, pointer in _submodules(git, commit):
            repositories.setdefault(path, (inner, []))[1].append(pointer)
    offer = Offer(
        formats={path: bundles.object_format(wanted[0]) for path, (_, wanted) in repositories.items()},
        linked={item.path: str((git.root / item.path).resolve()) for item in carried or () if item.link},
    )
    stock = job.ask(offer, Stock)
    for path, (source, wanted) in repositories.items():
        _send_commits(job, path, source, wanted, stock)
    if (git.common_directory / "lfs" / "objects").is_dir():
        _send_large_files(job, git, commits)
    if carried is not None:
        _send_carried(job, git.root, carried, stock)
    job.ask(Done(), Done)


def _send_commits(job: Job, path: str, git: Git, wanted: list[str], stock: Stock) -> None:
    there = stock.commits.get(path, [])
    if not (lacking := [commit for commit in wanted if commit not in there]):
        return
    manner = _manner(git, wanted[0])
    if (digest := _digest(manner)) == stock.manners.get(path):
        job.send(Bundle(path=path, commits=lacking), _bundle(git, lacking, there))
    else:
        objects = list(dict.fromkeys([*lacking, *manner.refs.values()]))
        job.send(Bundle(path=path, commits=lacking, manner=manner, digest=digest), _bundle(git, objects, there))


def _bundle(git: Git, wanted: Sequence[str], there: Sequence[str]) -> IO[bytes]:
    with turns.aside():
        return bundles.make(git, wanted, there)


def _manner(git: Git, commit: str) -> Manner:
    """Of the branches and tags that a clone has here, it has there those that cost no further commit."""
    here = inherited(git)
    refs = dict(line.split(" ", 1)[::-1] for line in os.fsdecode(here.files["packed-refs"]).splitlines())
    merged = set(git("for-each-ref", f"--merged={commit}", "--format=%(objectname)").split())
    return Manner(
        settings={
            key: value
            for key, value in here.settings.items()
            if key.startswith(_SETTINGS_SENT) and key not in _SETTINGS_KEPT
        },
        files={name: os.fsdecode(here.files[name]) for name in _FILES_SENT if name in here.files},
        refs={name: target for name, target in refs.items() if target in merged},
    )


def _submodules(git: Git, commit: str) -> Iterator[tuple[str, Git, str]]:
    """Those that a clone would be given from the user's own copies."""
    for entry in git.paths("ls-tree", "-rzd", commit) if (git.root / ".gitmodules").exists() else ():
        details, _, path = entry.partition("\t")
        _, kind, pointer = details.split()
        if kind == "commit" and (git.root / path / ".git").exists():
            inner = Git.discover(git.root / path)
            if inner.resolve(pointer)[0]:
                yield path, inner, pointer
                for below, nested, its_pointer in _submodules(inner, pointer):
                    yield f"{path}/{below}", nested, its_pointer


def _send_large_files(job: Job, git: Git, commits: Sequence[str]) -> None:
    listings = (git.attempt("lfs", "ls-files", "--long", commit) or "" for commit in commits)
    names = {line[:64] for listing in listings for line in listing.splitlines()}
    paths = [f"lfs/objects/{name[:2]}/{name[2:4]}/{name}" for name in sorted(names)]
    wanted = job.ask(LargeFiles(paths=paths), Wanted)
    job.send(*parcels.pack(git.common_directory, parcels.survey(git.common_directory, wanted.among(set(paths)))))


def _send_carried(job: Job, root: Path, carried: Sequence[Carried], stock: Stock) -> None:
    in_place = {item.path: str((root / item.path).resolve()) for item in carried if item.path in stock.in_place}
    items = parcels.survey(root, [item.path for item in carried if item.path not in in_place])
    carry = Carry(items=items, links=in_place)
    if (digest := _digest(carry)) != stock.carry:
        wanted = job.ask(carry.model_copy(update={"digest": digest}), Wanted)
        job.send(*parcels.pack(root, {path: items[path] for path in wanted.among(items)}))


def _digest(message: Model) -> str:
    return hashlib.sha256(os.fsencode(repr(message))).hexdigest()
