"""The one reading of the input, into files of rows that are not yet numbered.

A slab is two files: the fields that each row has by itself, and the cells, as they were given, of
the columns that only the whole input can settle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import polars as pl

from twinsift.arrays import batches
from twinsift.errors import InputError
from twinsift.io.cells import stack
from twinsift.io.pages import html_column, html_signs, reads_html, with_pages
from twinsift.io.source import Source
from twinsift.io.staging import Staging
from twinsift.io.table import Table, fold
from twinsift.io.web.ids import web_ids
from twinsift.io.web.page import frame_of
from twinsift.items import Items
from twinsift.scale.engine.stages import Spill, Stages, for_tasks
from twinsift.scale.pieces.stored import packed, unpacked, weights
from twinsift.settings import Settings

if TYPE_CHECKING:
    from twinsift.scale.shards import Shard, Shards

_MOST_TASKS = 512


class Slab(TypedDict):
    name: str
    height: int
    weight: int
    kinds: dict[str, str]
    """The type of each column of cells that has any value."""


@dataclass(frozen=True)
class Side:
    """The input or the reference, once it is read."""

    slabs: list[Slab]
    shard_heights: list[int]
    blank: Items
    """Its fields, with no rows."""
    outline: Source | None
    """Its tables' names and heights, with no cells. None if its columns are settled already."""
    remarks: list[str]
    passed_over: list[str]


def read_side(given: Shards | Source, reference: bool, settings: Settings, stages: Stages) -> Side:
    name, size = "reference" if reference else "input", stages.workers.piece_size
    if isinstance(given, Source):
        if "image" in settings.match:
            given = replace(
                given, staging=_Kept(stages.spill.folder / "pieces" / "pictures" / name)
            )
        items = given.items(settings)
        writer = _Writer(stages.spill / "pieces", name, settings, size)

        def write() -> list[Slab]:
            fields = items.columns()
            writer.add({"id": fields.pop("id")}, fields, len(items))
            return writer.finish()

        blank: dict[str, Any] = {key: cells.clear() for key, cells in items.columns().items()}
        return Side(
            stages.once(f"read-{name}", write),
            [len(items)],
            Items(**blank),
            None,
            [remark for table in given.tables for remark in table.remarks],
            [part for table in given.tables for part in table.passed_over],
        )
    shards, step = given.shards, len(given.shards) // _MOST_TASKS + 1
    tasks = [(f"{name}-{at}", shards[at : at + step]) for at in range(0, len(shards), step)]
    job = partial(_read, stages.spill / "pieces", for_tasks(settings), size)
    answers = stages.run(f"read-{name}", job, tasks, "Reading")
    files = [[_File(**file) for file in shard] for _, read in answers for shard in read]
    every = [file for shard in files for file in shard]

    def outline(tables: list[Table]) -> Source:
        return Source(given.name, (), tables, settings.column("text"), reference)

    # The first file of each sort is enough to find a missing column, and to be named for it.
    sorts = {(*file.names, file.bare, file.pages): file for file in reversed(every)}
    firsts = [file for file in every if sorts[*file.names, file.bare, file.pages] is file]
    view = outline([file.outline(file.shown, 0) for file in firsts])
    return Side(
        [slab for slabs, _ in answers for slab in slabs],
        [sum(file.height for file in shard) for shard in files],
        outline([file.outline(file.names, 0) for file in firsts]).items_of(view, settings),
        outline([file.outline(file.shown, file.height) for file in every]),
        [remark for file in every for remark in file.remarks],
        [part for file in every for part in file.passed_over],
    )


def read_cells(spill: Spill, slab: Slab, name: str) -> pl.Series:
    """One column of a slab, as it was given."""
    cells = (spill / "cells").scan(slab["name"])
    if name not in cells.collect_schema():
        return _gap(slab["height"])
    return unpacked(cells.select(name).collect().to_series())


def _gap(height: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(height)


@dataclass
class _File:
    """What the parts of one file or sheet have shown so far."""

    name: str
    names: list[str] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    """The names in its view."""
    height: int = 0
    bare: bool = False
    pages: bool = False
    remarks: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def view(self, table: Table, settings: Settings) -> Table | None:
        """The next part as the rules see it. None if it shows that those before it were pages."""
        signs = {*self.signs, *html_signs(table, settings)}
        misread = self.height and not self.pages and reads_html(table, settings, signs)
        self.signs = sorted(signs)
        if misread:
            return None
        view = with_pages(table, settings, signs)
        self.names, self.shown = list(table.names), list(view.names)
        self.height += table.height
        self.bare, self.pages = table.bare, view.pages is not None
        self.remarks = [*dict.fromkeys([*self.remarks, *table.remarks])]
        self.passed_over = [*dict.fromkeys([*self.passed_over, *table.passed_over])]
        return view

    def outline(self, names: list[str], height: int) -> Table:
        pages = frame_of([]) if self.pages else None
        return Table(self.name, names, height, lambda _: _gap(0), self.bare, pages=pages)


class _Kept(Staging):
    """Copies of pictures in S3 must outlast the task, where every worker finds them."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._root = folder


def _read(
    spill: Spill, settings: Settings, size: int, task: tuple[str, Sequence[Shard]]
) -> tuple[list[Slab], list[list[dict[str, Any]]]]:
    name, shards = task
    writer, found = _Writer(spill, name, settings, size), []
    for shard in shards:
        files, before = dict[str, _File](), writer.mark()
        staging = _Kept(spill.folder / "pictures" / name)
        while not _read_shard(shard.sources(settings, size), files, writer, staging):
            writer.back_to(before)
            files = {key: _File(key, signs=file.signs) for key, file in files.items()}
        found.append(list(map(vars, files.values())))
    return writer.finish(), found


def _read_shard(
    parts: Iterator[Source], files: dict[str, _File], writer: _Writer, staging: Staging
) -> bool:
    """False if it must be read again, for a late row has shown that its column of HTML counts."""
    settings, fault = writer.settings, None
    for part in parts:
        for table in part.tables:
            file = files.setdefault(table.name, _File(table.name))
            if (view := file.view(table, settings)) is None:
                return False
            source = replace(part, tables=[view], part=True, staging=staging)
            try:
                fields = source.fields(settings)
            except InputError as error:
                if file.pages or not html_column(table, settings):
                    raise
                fault = error  # Pages would have the column that these rows lack.
                continue
            names = {key: each.name for key, each in source.wholes(settings).items()}
            cells = {key: view.get(name) for key, name in names.items()}
            cells |= {"id": view.get(settings.column("id"))}
            if fold(settings.column("id")) == "id":
                cells["web"] = web_ids(table)
            writer.add({k: v for k, v in cells.items() if v is not None}, fields, view.height)
    if fault:
        raise fault
    return True


_Rows = tuple[dict[str, pl.Series], dict[str, pl.Series], int]


class _Writer:
    """Gathers rows, and writes a slab whenever they weigh enough."""

    def __init__(self, spill: Spill, name: str, settings: Settings, size: int) -> None:
        self._spill, self._name, self.settings, self._size = spill, name, settings, size
        self._slabs: list[Slab] = []
        self._held: list[_Rows] = []
        self._weight = 0

    def mark(self) -> tuple[int, list[_Rows], int]:
        return len(self._slabs), list(self._held), self._weight

    def back_to(self, mark: tuple[int, list[_Rows], int]) -> None:
        written, self._held, self._weight = mark
        del self._slabs[written:]

    def add(self, cells: dict[str, pl.Series], fields: dict[str, pl.Series], height: int) -> None:
        rows = pl.DataFrame({"row": pl.int_range(height, eager=True)} | cells | fields)
        sizes = weights(rows, self.settings)
        if not height:  # The type of its ids may be all there is.
            self._held.append((cells, fields, 0))
        sizes[:1] += self._weight
        for part in batches(sizes, self._size):
            if part.start:
                self.finish()
            own, others = ({k: v[part] for k, v in each.items()} for each in (cells, fields))
            self._held.append((own, others, part.stop - part.start))
            self._weight = int(sizes[part].sum())
        if self._weight >= self._size:
            self.finish()

    def finish(self) -> list[Slab]:
        held, name = self._held, f"{self._name}-{len(self._slabs)}"
        if not held:
            return self._slabs
        keys = dict.fromkeys(key for own, _, _ in held for key in own)
        cells = {k: stack([own[k] if k in own else _gap(n) for own, _, n in held]) for k in keys}
        # With this column, even rows that have no field have a number.
        frames = (pl.DataFrame(fields | {"row": _gap(height)}) for _, fields, height in held)
        frame = pl.concat(frames, how="diagonal")
        (self._spill / "fields").write(name, frame)
        stored = {key: packed(column) for key, column in cells.items()}
        (self._spill / "cells").write(name, pl.DataFrame(stored | {"row": frame["row"]}))
        kinds = {key: str(column.dtype) for key, column in cells.items() if column.count()}
        self._slabs.append(Slab(name=name, height=len(frame), weight=self._weight, kinds=kinds))
        self._held, self._weight = [], 0
        return self._slabs
