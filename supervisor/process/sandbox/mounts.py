"""The file system as a confined process sees it: read-only, apart from a list of mounts."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["hidden", "foreign", "private", "readable", "writable"]
"""A private path has another folder in its place. Installed programs can show through it, and through a foreign one."""

_COVERING: tuple[Kind, ...] = ("hidden", "foreign", "private")
_MOST_LINKS = 40


@dataclass(frozen=True)
class Mount:
    kind: Kind
    source: Path | None
    """None is an empty folder in memory."""


class Mounts:
    """The deepest mount decides. Of two at one path, the later replaces the earlier."""

    def __init__(self) -> None:
        self._mounts: dict[Path, Mount] = {}
        self._links: dict[Path, str] = {}

    def add(self, kind: Kind, paths: Iterable[Path]) -> None:
        for path in paths:
            if os.path.exists(path):
                real = self._resolve(path)
                self._mounts[real] = Mount(kind, real)

    def replace(self, path: Path, source: Path | None) -> None:
        """Put `source`, writable, in the place of the folder `path`."""
        if os.path.isdir(path):
            if source:
                source.mkdir(parents=True, exist_ok=True)
            self._mounts[self._resolve(path)] = Mount("private", source)

    def share(self, folder: Path, at: Path, covering: Iterable[Path]) -> None:
        """Put `folder`, writable, at a new path, with these entries of it hidden. A link cannot be mounted over."""
        self._mounts[at] = Mount("private", folder)
        self._mounts |= {at / entry.name: Mount("hidden", entry) for entry in covering if not entry.is_symlink()}

    def show_at(self, path: Path, source: Path) -> None:
        """Show `source`, read-only, inside a folder that `replace` put in place."""
        self._mounts[self._resolve(path.parent) / path.name] = Mount("readable", source.resolve())

    def show(self, paths: Iterable[Path], through: Collection[Kind] = _COVERING) -> None:
        """Keep readable what happens to lie inside a covered folder."""
        for path in paths:
            if os.path.exists(path):
                real = self._resolve(path)
                if real not in self._mounts and self._kind_at(real) in through:
                    self._mounts[real] = Mount("readable", real)

    def show_installed(self, paths: Iterable[Path]) -> None:
        self.show(paths, through=("foreign", "private"))

    def freeze(self, paths: Iterable[Path]) -> None:
        """Make parts of a writable folder read-only. A link there is the process's own work, and is not followed."""
        for path in paths:
            if os.path.exists(path) and path.resolve() == path and self._kind_at(path) == "writable":
                self._mounts[path] = Mount("readable", path)

    def arguments(self, empty_file: Path) -> list[str]:
        words: list[str | Path] = []
        covers = []
        for path, mount in sorted(self._mounts.items(), key=lambda item: len(item[0].parts)):
            if mount.source is None:
                words += ["--tmpfs", path]
            elif mount.kind in ("writable", "private"):
                words += ["--bind", mount.source, path]
            elif mount.kind == "readable":
                words += ["--ro-bind-try", mount.source, path]
            elif self._kind_at(path.parent) in ("hidden", "foreign"):
                continue
            elif mount.source.is_dir():
                words += ["--tmpfs", path]
                covers.append(path)
            else:
                words += ["--ro-bind", empty_file, path]
        for link, target in self._links.items():
            if self._is_lost(link):
                words += ["--symlink", target, link]
        # Last, since the mounts inside them need their places made.
        words += [word for path in covers for word in ("--remount-ro", path)]
        return list(map(str, words))

    def _is_lost(self, link: Path) -> bool:
        """Whether a link on the way to a mount is covered, and has to be made again."""
        place = self._nearest(link)
        if place is None or place == link or self._mounts[place].kind not in _COVERING:
            return False
        mount = self._mounts[place]
        return (
            mount.kind != "private" or not mount.source or not os.path.lexists(mount.source / link.relative_to(place))
        )

    def _nearest(self, path: Path) -> Path | None:
        return next((place for place in (path, *path.parents) if place in self._mounts), None)

    def _kind_at(self, path: Path) -> Kind:
        place = self._nearest(path)
        return self._mounts[place].kind if place else "readable"

    def _resolve(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if real != path:
            self._links.update(_links_on_the_way(path))
        return real


def _links_on_the_way(path: Path) -> Iterator[tuple[Path, str]]:
    """Each symbolic link that resolving the path passes through, with its target."""
    for _ in range(_MOST_LINKS):
        link = next((part for part in reversed((path, *path.parents)) if part.is_symlink()), None)
        if not link:
            return
        place, target = link.parent.resolve(), os.readlink(link)
        yield place / link.name, target
        path = place / target / path.relative_to(link)
