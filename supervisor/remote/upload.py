"""The supervisor's side of bringing a worker's repository up to date. cache.py is the worker's."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from relay.supervisor.remote import bundles, transfer
from relay.supervisor.remote.job import RemoteJob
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
from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.clone.inherited import inherited
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model

# Keys and this machine's paths stay here.
_FILES_SENT = ("info/exclude", "info/attributes", "info/sparse-checkout", "shallow")
_SETTINGS_SENT = ("user.", "filter.", "diff.", "merge.", "core.")
_SETTINGS_KEPT = ("core.sshcommand", "core.attributesfile", "core.excludesfile")


def upload(job: RemoteJob, git: Git, commits: Sequence[str], carried: Sequence[Carried] | None = None) -> None:
    """Afterwards the worker can make a clone of each commit. Without `carried`, it keeps the files that it has."""
    repositories = {"": (git, list(commits))}
    for commit in commits:
        for path, inner, pointer in _submodules(git, commit):
            repositories.setdefault(path, (inner, []))[1].append(pointer)
    offer = UploadOffer(
        formats={path: bundles.object_format(wanted[0]) for path, (_, wanted) in repositories.items()},
        linked={item.path: str((git.root / item.path).resolve()) for item in carried or () if item.link},
    )
    cached = job.ask(offer, CacheContents)
    for path, (source, wanted) in repositories.items():
        _send_commits(job, path, source, wanted, cached)
    if (git.common_directory / "lfs" / "objects").is_dir():
        _send_large_files(job, git, commits)
    if carried is not None:
        _send_carried(job, git.root, carried, cached)
    job.ask(UploadDone(), UploadDone)


def _send_commits(job: RemoteJob, path: str, git: Git, wanted: list[str], cached: CacheContents) -> None:
    there = cached.commits.get(path, [])
    if not (lacking := [commit for commit in wanted if commit not in there]):
        return
    git_settings = _git_settings(git, wanted[0])
    if (digest := _digest(git_settings)) == cached.settings_digests.get(path):
        job.send(Bundle(path=path, commits=lacking), bundles.make(git, lacking, there))
    else:
        objects = list(dict.fromkeys([*lacking, *git_settings.refs.values()]))
        job.send(
            Bundle(path=path, commits=lacking, git_settings=git_settings, digest=digest),
            bundles.make(git, objects, there),
        )


def _git_settings(git: Git, commit: str) -> GitSettings:
    """Of the branches and tags that a clone has here, it has there those that cost no further commit."""
    here = inherited(git)
    refs = dict(line.split(" ", 1)[::-1] for line in os.fsdecode(here.files["packed-refs"]).splitlines())
    merged = set(git("for-each-ref", f"--merged={commit}", "--format=%(objectname)").split())
    return GitSettings(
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


def _send_large_files(job: RemoteJob, git: Git, commits: Sequence[str]) -> None:
    listings = (git.attempt("lfs", "ls-files", "--long", commit) or "" for commit in commits)
    names = {line[:64] for listing in listings for line in listing.splitlines()}
    paths = [f"lfs/objects/{name[:2]}/{name[2:4]}/{name}" for name in sorted(names)]
    wanted = job.ask(LargeFiles(paths=paths), WantedFiles)
    job.send(*transfer.pack(git.common_directory, transfer.scan(git.common_directory, wanted.among(set(paths)))))


def _send_carried(job: RemoteJob, root: Path, carried: Sequence[Carried], cached: CacheContents) -> None:
    in_place = {item.path: str((root / item.path).resolve()) for item in carried if item.path in cached.in_place}
    items = transfer.scan(root, [item.path for item in carried if item.path not in in_place])
    carry = CarriedFiles(items=items, links=in_place)
    if (digest := _digest(carry)) != cached.carry:
        wanted = job.ask(carry.model_copy(update={"digest": digest}), WantedFiles)
        job.send(*transfer.pack(root, {path: items[path] for path in wanted.among(items)}))


def _digest(message: Model) -> str:
    return hashlib.sha256(os.fsencode(repr(message))).hexdigest()
