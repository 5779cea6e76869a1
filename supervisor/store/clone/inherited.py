"""What a clone takes over from the user's git directory, so that git behaves in it as it does in their tree."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.store import files
from relay.supervisor.store.git import Git

BRANCH = "relay-work"
_SETTINGS = re.compile(
    r"user\.(name|email)|(filter|diff|merge)\..+\..+"
    r"|core\.(autocrlf|eol|safecrlf|checkroundtripencoding|attributesfile|excludesfile|sparsecheckout(cone)?)"
)
_SETTINGS_FOR_FETCHING = re.compile(r"(credential|http|url|protocol)\..+|core\.sshcommand")
_DEFAULTS = {
    "user.name": "Relay",
    "user.email": "relay@localhost",
    "core.splitindex": "false",
    "lfs.repositoryformatversion": "0",
    # A large file that the user has not downloaded stays a pointer, as it is in their tree.
    "lfs.skipdownloaderrors": "true",
}
_REF_FOLDERS = ("refs/heads", "refs/remotes", "refs/tags")
_OWN_BRANCHES = re.compile(rf"refs/heads/({BRANCH}(/|$)|relay/)")


class Inherited(NamedTuple):
    settings: Mapping[str, str]
    files: Mapping[str, bytes]
    """By their path in a git directory."""

    @property
    def config(self) -> bytes:
        return _config(self.settings)

    @property
    def filter_config(self) -> bytes:
        return _config({key: value for key, value in self.settings.items() if key.startswith("filter.")})

    @property
    def filter_words(self) -> set[str]:
        """The words of the filters' commands. Some may name a script of the project's own."""
        commands = " ".join(value for key, value in self.settings.items() if key.startswith("filter."))
        return {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}


def inherited(origin: Git) -> Inherited:
    """git is asked again only when one of the files behind the answer has changed."""
    common = origin.common_directory
    watched = [common / name for name in ("config", "packed-refs", "reftable")]
    watched += [origin.directory / "config.worktree", _pin(origin), *_copied(origin).values()]
    watched += [Path(folder) for name in _REF_FOLDERS for folder, _, _ in os.walk(common / name)]
    return _read(origin, tuple(map(fingerprint, watched)))


def pin_branch(origin: Git, branch: str, commit: str) -> None:
    """From now on clones see the branch at this commit, so that a check which names it means one thing all night."""
    line = os.fsencode(f"{commit} refs/heads/{branch}")
    if not _pin(origin).is_file() or _pin(origin).read_bytes() != line:
        files.replace(_pin(origin), line, durable=False)


def fingerprint(path: Path) -> str:
    """It changes when the file does."""
    try:
        found = path.stat()
    except OSError:
        return ""
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def _pin(origin: Git) -> Path:
    return origin.directory / "relay" / "starting-branch"


def _copied(origin: Git) -> dict[str, Path]:
    common = origin.common_directory
    found = {name: common / name for name in ("info/exclude", "info/attributes", "shallow")}
    found["info/sparse-checkout"] = origin.directory / "info" / "sparse-checkout"
    for directory in dict.fromkeys((common, origin.directory)):
        found |= {f"git-crypt/keys/{key.name}": key for key in (directory / "git-crypt" / "keys").glob("*")}
    return {name: path for name, path in found.items() if path.is_file()}


@lru_cache(maxsize=32)
def _read(origin: Git, _fingerprints: tuple[str, ...]) -> Inherited:
    contents = {name: path.read_bytes() for name, path in _copied(origin).items()}
    contents["objects/info/alternates"] = os.fsencode(origin.common_directory / "objects") + b"\n"
    contents["packed-refs"] = _refs(origin)
    contents["relay-root"] = os.fsencode(origin.root)
    return Inherited(_settings(origin), contents)


def _refs(origin: Git) -> bytes:
    """Builds take their version from a tag, and checks compare with a branch."""
    lines = origin("for-each-ref", "--format=%(objectname) %(refname)", *_REF_FOLDERS).split("\n")
    if _pin(origin).is_file():
        lines.append(os.fsdecode(_pin(origin).read_bytes()))
    commits = {name: commit for commit, _, name in (line.partition(" ") for line in lines) if name}
    return os.fsencode("".join(f"{commits[name]} {name}\n" for name in commits if not _OWN_BRANCHES.match(name)))


def _settings(origin: Git) -> dict[str, str]:
    entries = (entry.partition("\n") for entry in origin.paths("config", "--list", "-z"))
    theirs = {key: value if has_value else "true" for key, has_value, value in entries}
    settings = _DEFAULTS | {key: value for key, value in theirs.items() if _SETTINGS.fullmatch(key)}
    if storage := theirs.get("lfs.storage"):  # git-lfs finds the usual folder by itself, beside the borrowed objects.
        settings["lfs.storage"] = str(origin.common_directory / storage)
    return settings | _promisor(theirs)


def _promisor(theirs: Mapping[str, str]) -> dict[str, str]:
    """A partial clone fetches the objects that it lacks. This remote serves for that, and takes no push."""
    marked = (key for key, value in theirs.items() if re.fullmatch(r"remote\..+\.promisor", key) and value == "true")
    remote = next(marked, f"remote.{theirs.get('extensions.partialclone')}.promisor").removesuffix(".promisor")
    if f"{remote}.url" not in theirs:
        return {}
    return {key: value for key, value in theirs.items() if _SETTINGS_FOR_FETCHING.fullmatch(key)} | {
        "remote.missing-objects.url": theirs[f"{remote}.url"],
        "remote.missing-objects.pushurl": os.devnull,
        "remote.missing-objects.promisor": "true",
        "remote.missing-objects.partialclonefilter": theirs.get(f"{remote}.partialclonefilter", "blob:none"),
    }


def _config(settings: Mapping[str, str]) -> bytes:
    return os.fsencode("".join(config_entry(key, value) for key, value in settings.items()))


def config_entry(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
