"""Files that would bring a key into a commit, as a backup of a carried .env file or `env > debug.log` does."""

import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from relay.supervisor.store.clone.clone import Clone
from relay.supervisor.store.clone.index import literal
from relay.supervisor.store.clone.settings_files import variables_in
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.secrets import known_variables
from relay.supervisor.text import secret_values

# Values such as "dev-secret", or a TOKENIZER of "Llama-3-8B", have their place in code.
_RANDOM = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}", re.IGNORECASE | re.ASCII)
_SURELY_SECRET = re.compile(r"(API_?KEY|TOKEN|SECRET(_KEY)?|PASSW(OR)?D|_PASS|_PWD|PASSPHRASE)$", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"(?<![a-z])(dev|test|local|example|dummy|fake|your|change|insecure)|^[a-z]+$|^<", re.IGNORECASE
)
_SHORTEST_PASSWORD = 10
_NOT_THE_KEY_ITSELF = ("_FILE", "_PATH", "_DIR", "_URL", "_ID")
_PATHS_PER_CALL = 500


def leaks(clone: Clone, base: str, paths: Sequence[str]) -> dict[str, str]:
    """Each of these staged files that holds such a key, with the variable's name. `base` may have made a key public."""
    keys = _keys(clone) if paths else {}
    suspects = [
        path
        for start in range(0, len(paths) if keys else 0, _PATHS_PER_CALL)
        for path in _holding(clone.git, list(keys), "--cached", paths[start : start + _PATHS_PER_CALL])
    ]
    found: dict[str, str] = {}
    for key, name in keys.items() if suspects else ():
        holders = set(_holding(clone.git, [key], "--cached", ())) & set(suspects)
        if holders and not _holding(clone.git, [key], base, ()):
            found |= dict.fromkeys(sorted(holders), name)
    return found


def files_with_keys(root: Path, paths: Iterable[str], largest: int) -> set[str]:
    """Those of these files on the disk, of up to `largest` bytes, that hold a key which Relay knows of."""
    keys, found = [os.fsencode(key) for key in _keys_in(known_variables())], set()
    for path in paths if keys else ():
        with suppress(OSError):
            if stat.S_ISREG((entry := (root / path).lstat()).st_mode) and entry.st_size <= largest:
                content = (root / path).read_bytes()
                found |= {path for key in keys if key in content}
    return found


def without_new_keys(git: Git, data: bytes) -> bytes:
    """Each key that HEAD has not made public gives way to its variable's name, so its owner can put it back."""
    for key, name in sorted(_keys_in(known_variables()).items(), key=lambda item: -len(item[0])):
        if os.fsencode(key) in data and not _holding(git, [key], "HEAD", ()):
            data = data.replace(os.fsencode(key), os.fsencode(f"[hidden: {name}]"))
    return data


def _keys(clone: Clone) -> dict[str, str]:
    """The user's files count too, where they can be read, because the builder may have renamed its copies."""
    files, carried = known_variables(), clone.directory.carried.read()
    for root in (clone.path, clone.origin.root):
        files += variables_in(root / path for path in carried)
    return _keys_in(files)


def _keys_in(environments: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {
        line: name
        for variables in environments
        for name, value in variables.items()
        for secret in secret_values(name, value)
        for line in secret.splitlines()
        if _is_key(line, name, is_in_url=secret != value)
    }


def _is_key(text: str, name: str, *, is_in_url: bool) -> bool:
    """Leaving a file out can cost a round, so this asks for more than hiding a value in a log does."""
    if not is_in_url and name.upper().endswith(_NOT_THE_KEY_ITSELF):
        return False
    is_password = (is_in_url or _SURELY_SECRET.search(name)) and len(text) >= _SHORTEST_PASSWORD
    return bool(_RANDOM.search(text) or (is_password and not _PLACEHOLDER.search(text)))


def _holding(git: Git, keys: Sequence[str], where: str, paths: Sequence[str]) -> list[str]:
    """git searches what it stores, so an encrypted file is no match. The keys stay off the command line."""
    options = ("-lzF", "--no-color", "--no-recurse-submodules", "-f", "-")
    with suppress(GitError):  # Nothing matches.
        return git("grep", *options, where, "--", *literal(paths), stdin="\n".join(keys).encode()).split("\0")[:-1]
    return []
