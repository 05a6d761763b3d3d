"""Local copies of objects in S3, so that each format has one reader and one writer."""

from __future__ import annotations

import glob
import posixpath
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import polars as pl

from twinsift.errors import InputError
from twinsift.io import s3
from twinsift.io.paths import Stamp, shown
from twinsift.io.table import Origin, Table
from twinsift.locations import S3, Place, location

_CONNECTIONS = 16


def covers(pattern: S3, address: S3) -> bool:
    """Whether an object, a prefix or a glob stands for this object, as it would for a file."""
    return pattern.bucket == address.bucket and _fits(pattern.parts, address.parts)


def objects_at(pattern: S3) -> dict[S3, Stamp]:
    """What an object, a prefix or a glob stands for, sorted."""
    if pattern.key and (stamp := s3.stamp(pattern)):
        return {pattern: stamp}
    stamps = s3.listing(root_of(pattern))
    # Consoles mark a folder with an empty object.
    folders = {address.parent for address in stamps}
    found = [at for at in stamps if covers(pattern, at) and (stamps[at].size or at not in folders)]
    if not found:
        raise InputError(f"There is nothing at {pattern}. Check the address.")
    return {address: stamps[address] for address in sorted(found, key=str)}


def root_of(pattern: S3) -> S3:
    """The part before any wildcard."""
    return pattern.at("/".join(takewhile(lambda part: not glob.has_magic(part), pattern.parts)))


def _fits(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    if not pattern:
        return all(shown(Path(part)) for part in parts)
    if not parts:
        return False
    visible = shown(Path(parts[0]))
    if pattern[0] == "**":
        return _fits(pattern[1:], parts) or (visible and _fits(pattern, parts[1:]))
    fits = pattern[0] == parts[0] or (visible and fnmatchcase(parts[0], pattern[0]))
    return fits and _fits(pattern[1:], parts[1:])


class Staging:
    """A temporary folder in which `BUCKET/KEY` stands for an object. It lasts as long as this."""

    def __init__(self, within: Path | None = None) -> None:
        self._asked: dict[S3, bool] = {}
        self._within = within

    @cached_property
    def _root(self) -> Path:
        if self._within:
            self._within.mkdir(parents=True, exist_ok=True)
        root = tempfile.mkdtemp(prefix="twinsift-s3-", dir=self._within)
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        return Path(root)

    def path(self, place: Place) -> Path:
        """Where a place is on this machine."""
        return place if isinstance(place, Path) else self._root / place.bucket / place.key

    def fetch(self, pattern: S3) -> Path:
        """Copy what an object, a prefix or a glob stands for, and give the same for the copies."""
        self._copy(objects_at(pattern))
        return self.path(pattern)

    def _copy(self, addresses: Iterable[S3]) -> list[S3]:
        """Those that are there."""
        wanted = dict.fromkeys(addresses)
        new = {address: self.path(address) for address in wanted if address not in self._asked}
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            self._asked.update(zip(new, pool.map(s3.download, new, new.values()), strict=True))
        return [address for address in wanted if self._asked[address]]

    def pictures(self, cells: pl.Series, folder: Place | None) -> pl.Series:
        """The cells, with a copy's path for each address and each path beside a table in S3."""
        remote = isinstance(folder, S3)
        if cells.dtype != pl.String or not (remote or cells.str.contains("^(?i)s3://").any()):
            return cells
        named: dict[str, S3] = {}
        for cell in cells.drop_nulls().unique():
            with suppress(InputError):  # It stays as it is, and its item gets a note.
                if isinstance(place := location(cell.strip()), S3):
                    named[cell] = place
                elif isinstance(folder, S3) and ":" not in cell and cell.strip()[:1] not in "/~":
                    key = posixpath.join(folder.key, cell.strip())
                    named[cell] = folder.at(posixpath.normpath(key))
        self._copy(address for address in named.values() if address.key)
        return cells.replace({cell: str(self.path(address)) for cell, address in named.items()})

    def named(self, text: str) -> str:
        """A name or a message, with addresses in place of the copies' paths."""
        return text.replace(f"{self._root}/", "s3://") if "_root" in vars(self) else text

    def place(self, path: Path) -> Place:
        """What a path stands for."""
        name = self.named(str(path))
        return path if name == str(path) else S3(name)

    def addressed(self, table: Table) -> Table:
        """A table that was read from copies, as if it had been read in place."""
        if table.name == self.named(table.name):
            return table
        if table.pictures:
            ids, paths = table.column(0), map(self.named, table.column(1))
            frame = pl.DataFrame({"id": ids, "image": list(paths)})
            table = replace(table, column=frame.to_series)
        origin = table.origin and Origin(
            table.origin.nth, *(self.place(Path(str(at))) for at in table.origin[1:])
        )
        return replace(
            table,
            origin=origin,
            name=self.named(table.name),
            folder=self.place(table.folder) if isinstance(table.folder, Path) else None,
            remarks=list(map(self.named, table.remarks)),
            passed_over=list(map(self.named, table.passed_over)),
        )

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Faults inside this name addresses."""
        try:
            yield
        except InputError as fault:
            fault.args = (self.named(str(fault)),)
            raise
