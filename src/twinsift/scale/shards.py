"""A big input as files or partitions, each of which is streamed a bounded part at a time."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinsift.io import Source
from twinsift.io.files import reader_of
from twinsift.io.formats import STANDARD_STREAM, format_of
from twinsift.io.loading import joint_name, places_in
from twinsift.io.parquet import parquet_size
from twinsift.io.parts import read_parts
from twinsift.io.paths import Stamp, expand
from twinsift.io.staging import Staging, objects_at, root_of
from twinsift.io.web.ids import with_unique_ids
from twinsift.locations import S3, URL, Place
from twinsift.settings import Settings


@dataclass(frozen=True)
class Shard:
    """One file or object. It is cheap to send to a worker."""

    name: str
    place: Place
    stamp: Stamp
    reference: bool

    def sources(self, settings: Settings, size: int) -> Iterator[Source]:
        """The rows in order, about `size` decoded bytes at a time. There is at least one."""
        staging = Staging()
        with staging.naming():
            path = staging.fetch(self.place) if isinstance(self.place, S3) else self.place
            for table in read_parts(path, settings, size):
                tables = with_unique_ids([staging.addressed(table)])
                yield Source(
                    self.name,
                    (self.place,),
                    tables,
                    settings.text or "text",
                    self.reference,
                    staging=staging,
                )


@dataclass(frozen=True)
class Shards:
    """An input's shards, in order."""

    name: str
    files: tuple[Place, ...]
    shards: Sequence[Shard]

    @property
    def stored_size(self) -> int:
        """The bytes of the files."""
        return sum(shard.stamp.size for shard in self.shards)

    def fingerprint(self) -> str:
        """It changes if the input does."""
        return hashlib.sha256(ascii(self.shards).encode()).hexdigest()

    def estimate(self) -> tuple[int, int]:
        """About how many rows there are, and how many bytes once unpacked and decoded."""
        sizes = [
            parquet_size(s.place)
            if isinstance(s.place, Path) and format_of(s.place) == "parquet"
            else (s.stamp.size // 100, s.stamp.size)
            for s in self.shards
        ]
        return sum(rows for rows, _ in sizes), sum(size for _, size in sizes)


def shards_of(data: Any, settings: Settings, *, reference: bool = False) -> Shards | None:
    """The shards of what `load` takes. None unless it is all files of tables."""
    places = places_in(data)
    if not places or (settings.crawl and not reference):
        return None
    shards = []
    for place in places:
        if isinstance(place, URL) or place == STANDARD_STREAM:
            return None
        if isinstance(place, S3):
            stamps = objects_at(place)
            files = [Path(str(at)) for at in stamps]
            if reader_of(
                Path(str(place)),
                None if place in stamps else Path(str(root_of(place))),
                files,
                settings,
            ):
                return None
            shards += [Shard(str(at), at, stamp, reference) for at, stamp in stamps.items()]
            continue
        root, files = expand(place)
        if reader_of(place, root, files, settings) or not all(file.is_file() for file in files):
            return None
        shards += [
            Shard(
                str(f), f.absolute(), Stamp(f.stat().st_size, str(f.stat().st_mtime_ns)), reference
            )
            for f in files
        ]
    return Shards(joint_name([*map(str, places)]), tuple(shard.place for shard in shards), shards)
