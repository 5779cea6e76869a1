"""Commits as git bundles that hold only what the other side lacks."""

import tempfile
from collections.abc import Sequence
from typing import IO

from relay.supervisor.store.git import Git


def make(git: Git, wanted: Sequence[str], there: Sequence[str]) -> IO[bytes]:
    """The objects of `wanted`, without those of the commits `there`. Some of these may be unknown here.

    `git bundle create` takes only named refs, and a job is no reason to write one. So the short header is written here.
    """
    shared = [commit for commit in git.resolve(*(f"{one}^{{commit}}" for one in there)) if commit] if there else []
    header = [
        "# v3 git bundle",
        f"@object-format={object_format(wanted[0])}",
        *(f"-{commit}" for commit in shared),
        *(f"{name} refs/sent/{name}" for name in wanted),
    ]
    bundle = tempfile.TemporaryFile()  # noqa: SIM115
    bundle.write("".join(f"{line}\n" for line in [*header, ""]).encode())
    bundle.flush()
    revisions = "".join(f"{line}\n" for line in [*wanted, *(f"^{commit}" for commit in shared)])
    options = ("--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
    git.raw("pack-objects", *options, stdin=revisions.encode(), stdout=bundle)
    return bundle


def unpack(git: Git, bundle: IO[bytes]) -> None:
    """Add its objects to the repository. No ref changes."""
    bundle.seek(0)
    git.raw("bundle", "unbundle", "/dev/stdin", stdin=bundle)


def object_format(name: str) -> str:
    return "sha256" if len(name) == 64 else "sha1"
