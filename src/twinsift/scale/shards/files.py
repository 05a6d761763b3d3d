"""Files and objects in S3 as shards."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from stat import S_ISREG
from typing import IO

from twinsift.errors import InputError
from twinsift.io import Source, s3
from twinsift.io.files import may_be_feed, reader_of
from twinsift.io.formats import STANDARD_STREAM, format_of, web_format_of
from twinsift.io.loading import joint_name
from twinsift.io.parts import measure, read_parts
from twinsift.io.paths import Stamp, expand
from twinsift.io.staging import Staging, objects_at, root_of
from twinsift.io.table import Origin, Table
from twinsift.io.web.ids import with_unique_ids
from twinsift.locations import S3, URL, Location, Place
from twinsift.settings import Settings


@dataclass(frozen=True)
class FileShard:
    """A file as it was when it was listed. Reading one that has changed since is an error."""

    given: Place
    origin: Origin
    """Its paths are absolute, as a worker has its own working folder."""
    stamp: Stamp
    reference: bool
    renamed: tuple[tuple[int, str], ...] | None = None
    """For web content, the rows whose ids repeat, with their new ones. None if not yet known."""

    @property
    def name(self) -> str:
        return str(self.given)

    @property
    def version(self) -> str:
        return f"{self.origin.file} {self.stamp}"

    @property
    def stored_size(self) -> int:
        return self.stamp.size

    @property
    def kind(self) -> str:
        return f"{format_of(Path(self.name))} {self.given.suffix}"

    @property
    def is_web(self) -> bool:
        return web_format_of(Path(self.name)) is not None

    def measure(self) -> tuple[int, int]:
        try:
            with self._open() as file:
                return measure(self.name, file, self.stamp.size)
        except OSError as fault:
            raise InputError(f"Cannot read {self.name}: {fault.strerror}.") from None

    def sources(self, settings: Settings, size: int) -> Iterator[Source]:
        staging = Staging(settings.scratch and Path(settings.scratch).expanduser())
        for table in self.tables(settings, size, staging):
            tables = with_unique_ids([table]) if self.renamed is None else [self._renamed(table)]
            text = settings.column("text")
            yield Source(self.name, (self.given,), tables, text, self.reference, staging=staging)

    def tables(self, settings: Settings, size: int, staging: Staging) -> Iterator[Table]:
        """The parts, with the ids as they were given."""
        self._check()
        place = self.origin.file
        path = staging.fetch(place) if isinstance(place, S3) else place
        with self._naming(path):
            for table in read_parts(path, settings, size):
                name, *others = (
                    text.replace(str(path), self.name) for text in (table.name, *table.passed_over)
                )
                remarks = [text.replace(str(path), self.name) for text in table.remarks]
                yield replace(
                    table, name=name, passed_over=others, remarks=remarks, folder=place.parent
                )
        self._check()

    def _renamed(self, table: Table) -> Table:
        place = table.names.index("id")
        ids = table.column(place).clone()
        if self.renamed:
            ids.scatter([row for row, _ in self.renamed], [name for _, name in self.renamed])
        return replace(table, column=lambda at: ids if at == place else table.column(at))

    def _open(self) -> IO[bytes]:
        if isinstance(place := self.origin.file, Path):
            return place.open("rb")
        return io.BufferedReader(s3.Reader(place, self.stamp.size), 2**18)

    def _check(self) -> None:
        place = self.origin.file
        if (now := s3.stamp(place) if isinstance(place, S3) else _stamp(place)) is None:
            raise InputError(
                f"{self.name} is gone, or a worker cannot see it. Every worker must have {place}."
            )
        if now != self.stamp:
            raise InputError(f"{self.name} changed after it was read. Run again on a copy.")

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as fault:
            fault.args = (str(fault).replace(str(path), self.name),)
            raise


def file_shards(
    places: Sequence[Location], settings: Settings, reference: bool
) -> tuple[str, list[FileShard]] | None:
    """The input's name and files, if all are files of tables that can be read more than once."""
    if not places or any(isinstance(at, URL) or at == STANDARD_STREAM for at in places):
        return None
    shards = []
    for nth, place in enumerate(places):
        assert not isinstance(place, URL)
        found = _objects(place, settings) if isinstance(place, S3) else _files(place, settings)
        if found is None:
            return None
        root, stamps = found
        for file, stamp in stamps.items():
            origin = Origin(nth, _absolute(root or file.parent), _absolute(file))
            shards.append(FileShard(file, origin, stamp, reference))
    return joint_name(list(map(str, places))), shards


def _files(path: Path, settings: Settings) -> tuple[Place | None, dict[Place, Stamp]] | None:
    root, files = expand(path)
    if not _are_tables(path, root, files, settings):
        return None
    stamps: dict[Place, Stamp] = {file: stamp for file in files if (stamp := _stamp(file))}
    return (root, stamps) if len(stamps) == len(files) else None


def _objects(pattern: S3, settings: Settings) -> tuple[Place | None, dict[Place, Stamp]] | None:
    """Objects are told by their names, so any that only its content can tell is left to `load`."""
    stamps, staging = objects_at(pattern), Staging()
    root, files = None if pattern in stamps else root_of(pattern), [*map(staging.path, stamps)]
    if any(may_be_feed(file) for file in files):
        return None
    with staging.naming():
        if not _are_tables(
            staging.path(pattern), staging.path(root) if root else None, files, settings
        ):
            return None
    return root, dict(stamps.items())


def _are_tables(path: Path, root: Path | None, files: Sequence[Path], settings: Settings) -> bool:
    known = all(format_of(file) or web_format_of(file) for file in files)
    return known and reader_of(path, root, files, settings) is None


def _stamp(file: Path) -> Stamp | None:
    """None for a pipe, and for what is not there."""
    try:
        status = file.stat()
    except OSError:
        return None
    return Stamp(status.st_size, str(status.st_mtime_ns)) if S_ISREG(status.st_mode) else None


def _absolute(place: Place) -> Place:
    return place.absolute() if isinstance(place, Path) else place
