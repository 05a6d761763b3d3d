"""A big input as files or partitions, each of which is streamed a bounded part at a time."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeAlias

import polars as pl

from twinsift.errors import InputError
from twinsift.io import Outputs, Source
from twinsift.io.folders import Draft, shard_names
from twinsift.io.formats import format_of
from twinsift.io.frames import is_dask, take_from_dask
from twinsift.io.kept import Chosen, as_source, stream_kept
from twinsift.io.loading import places_in
from twinsift.io.staging import Staging
from twinsift.io.table import Found, Mask, Origin, Table
from twinsift.io.web.ids import with_unique_ids
from twinsift.locations import Place
from twinsift.scale.engine import memory
from twinsift.scale.engine.stages import for_tasks
from twinsift.scale.engine.workers import Threads, Workers
from twinsift.scale.shards.files import FileShard, file_shards
from twinsift.settings import Settings

Masks: TypeAlias = Callable[[int], Mask]
"""Gives the chosen rows of the shard with this number. It must be picklable."""
_SAMPLES = 4


class Shard(Protocol):
    """One file, object or partition. It is cheap to send to a worker."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """It changes if the rows may have."""

    @property
    def stored_size(self) -> int: ...

    @property
    def kind(self) -> str:
        """Shards of one kind are alike in how their stored size relates to their rows."""

    @property
    def origin(self) -> Origin:
        """What its file in an output folder is named after."""

    def measure(self) -> tuple[int, int]:
        """About how many rows it has, and how many bytes once unpacked and decoded."""

    def sources(self, settings: Settings, size: int) -> Iterator[Source]:
        """The rows in order, about `size` decoded bytes at a time. There is at least one part."""


@dataclass(frozen=True)
class Shards:
    """An input's shards, in order."""

    name: str
    files: tuple[Place, ...]
    shards: Sequence[Shard]
    own_take: Callable[[Sequence[Mask]], Any] | None = None

    @property
    def stored_size(self) -> int:
        """The bytes of the files. A partition of a Dask DataFrame counts as a large one."""
        return sum(shard.stored_size for shard in self.shards)

    def fingerprint(self) -> str:
        """It changes if the input does."""
        versions = [shard.version for shard in self.shards]
        return hashlib.sha256(ascii(versions).encode()).hexdigest()

    def estimate(self) -> tuple[int, int]:
        """About how many rows there are, and how many bytes once unpacked and decoded.

        The densest of a few shards of each kind stands for the others of that kind.
        """
        kinds: dict[str, list[Shard]] = {}
        for shard in self.shards:
            if shard.stored_size:
                kinds.setdefault(shard.kind, []).append(shard)
        rows = size = 0.0
        for shards in kinds.values():
            shards.sort(key=lambda shard: -shard.stored_size)
            step = 1 if len(shards) <= _SAMPLES else max(len(shards) // (2 * _SAMPLES), 1)
            known = [(shard.stored_size, *shard.measure()) for shard in shards[::step][:_SAMPLES]]
            left = sum(shard.stored_size for shard in shards) - sum(each[0] for each in known)
            rows += sum(n for _, n, _ in known) + left * max(n / stored for stored, n, _ in known)
            size += sum(n for _, _, n in known) + left * max(n / stored for stored, _, n in known)
        return int(rows), int(size)

    def _with_unique_ids(self, settings: Settings, workers: Workers) -> Sequence[Shard]:
        """The shards, with `#2` and so on after an id that several archives or feeds give."""
        web = {
            at: shard
            for at, shard in enumerate(self.shards)
            if isinstance(shard, FileShard) and shard.is_web
        }
        if len(web) < 2:
            return self.shards
        given = workers.map(partial(_ids, for_tasks(settings)), [*web.values()], "Reading ids")
        tables = [replace(Table.of("", ids.to_frame("id")), found=Found()) for ids in given]
        shards = list(self.shards)
        for (at, shard), ids, table in zip(
            web.items(), given, with_unique_ids(tables), strict=True
        ):
            rows = (table.column(0) != ids).arg_true()
            shards[at] = replace(
                shard, renamed=tuple(zip(rows, table.column(0)[rows], strict=True))
            )
        return shards

    def write(
        self, outputs: Outputs, path: Place, masks: Masks, settings: Settings, workers: Workers
    ) -> None:
        """Write the chosen rows: to a folder on the workers, or to one file in this process."""
        shards, size = self._with_unique_ids(settings, workers), workers.piece_size
        if (folder := outputs.folder(path)) is None:
            outputs.stream_rows(
                path, _all_chosen(shards, masks, settings, size), settings.column("text")
            )
            return
        drafts = folder.drafts(shard_names([shard.origin for shard in shards]))
        tasks = list(enumerate(zip(shards, drafts, strict=True)))
        workers.map(partial(_write, masks, for_tasks(settings), size), tasks, "Writing")

    def take(self, masks: Masks, settings: Settings) -> Any:
        """The chosen rows: a polars frame for files, and a lazy one of Dask's for one of those."""
        if self.own_take:
            return self.own_take([masks(at) for at in range(len(self.shards))])
        workers = Threads(settings)
        size = workers.piece_size
        parts = _all_chosen(self._with_unique_ids(settings, workers), masks, settings, size)
        return Source.take(*as_source([table.rows(mask) for table, mask in parts]))


def shards_of(data: Any, settings: Settings, *, reference: bool = False) -> Shards | None:
    """The shards of what `load` takes. None unless it is files of tables or a Dask DataFrame."""
    if settings.crawl and not reference:
        return None
    if is_dask(data):
        from twinsift.scale.shards.partitions import dask_shards

        name = "the reference" if reference else "the input"
        parts, partitions = dask_shards(data, name, reference)
        return Shards(name, (), partitions, partial(take_from_dask, data, parts))
    if (found := file_shards(places_in(data), settings, reference)) is None:
        return None
    name, shards = found
    return Shards(name, tuple(shard.given for shard in shards), shards)


def _ids(settings: Settings, shard: FileShard) -> pl.Series:
    (table,) = shard.tables(settings, memory.SMALLEST_PIECE, Staging())
    return table.column(table.names.index("id"))


def _chosen(shard: Shard, mask: Mask, settings: Settings, size: int) -> Chosen:
    start = 0
    for source in shard.sources(settings, size):
        start += len(source)
        if start > len(mask):
            break
        yield from source.split(mask[start - len(source) : start])
    if start != len(mask):
        raise InputError(f"{shard.name} changed after it was read. Run again on a copy.")


def _all_chosen(shards: Sequence[Shard], masks: Masks, settings: Settings, size: int) -> Chosen:
    for at, shard in enumerate(shards):
        yield from _chosen(shard, masks(at), settings, size)


def _write(
    masks: Masks, settings: Settings, size: int, task: tuple[int, tuple[Shard, Draft]]
) -> None:
    at, (shard, draft) = task
    with draft.open() as (path, stream):
        # The sheets of a workbook and the partitions of a frame may differ in their columns.
        alike = isinstance(shard, FileShard) and format_of(path) != "xlsx"
        parts = _chosen(shard, masks(at), settings, size)
        stream_kept(path, stream, parts, settings.column("text"), alike=alike)
