"""The items on disk. What is learnt later is laid over them, so no text is written twice."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import polars.selectors as cs

from twinsift.arrays import Ints
from twinsift.items import Items
from twinsift.scale.engine.stages import Spill
from twinsift.scale.pieces.stored import IdForm


@dataclass(frozen=True)
class Pieces:
    """Runs of rows, the reference's first. No piece holds both sides."""

    spill: Spill
    slabs: tuple[tuple[str, ...], ...]
    """The files of each piece."""
    starts: Ints
    """The first row of each piece, and then the number of rows."""
    shard_starts: Ints
    """Likewise for the reference's shards and then the input's."""
    references: int
    weight: int
    schema: Mapping[str, pl.DataType]
    form: IdForm
    layers: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Folders with a file for each piece, and its columns. A null text changes nothing."""

    def __len__(self) -> int:
        return len(self.slabs)

    def read(self, piece: int, columns: Collection[str] | None = None) -> pl.DataFrame:
        """`row` and the columns of `Items`, or those of them that are asked for."""
        wanted = [name for name in self.schema if columns is None or name in columns]
        rows = pl.int_range(int(self.starts[piece]), int(self.starts[piece + 1]), eager=True)
        found: dict[str, pl.Series] = {}
        layers = [([(self.spill / name).scan(piece)], names) for name, names in self.layers[::-1]]
        slabs = [(self.spill / "fields").scan(slab) for slab in self.slabs[piece]]
        for scans, names in [*layers, (slabs, wanted)] if len(rows) else ():
            left = [n for n in wanted if n in names and (n == "text" or n not in found)]
            if left:
                some = (scan.select(cs.by_name("row", *left, require_all=False)) for scan in scans)
                for name, cells in pl.concat(some, how="diagonal").collect().to_dict().items():
                    found[name] = found[name].fill_null(cells) if name in found else cells
        gaps = (name for name in wanted if name not in found)
        found |= {name: pl.Series(dtype=self.schema[name]).clear(len(rows)) for name in gaps}
        return pl.DataFrame({"row": rows} | {name: found[name] for name in wanted})

    def items(self, frame: pl.DataFrame) -> Items:
        """The items of rows that `read` gave, in ascending order."""
        columns: dict[str, Any] = {name: frame[name] for name in self.schema if name in frame}
        return Items(**columns, references=int((frame["row"] < self.references).sum()))

    def ids(self, stored: pl.Series) -> pl.Series:
        """Stored ids of the input, as the table's `id` has them."""
        return self.form.own(stored)

    def owner_ids(self, stored: pl.Series) -> pl.Series:
        """Stored ids of either side, as the table's `duplicate_of` has them."""
        return self.form.joined(stored)

    def under(self, layer: str, schema: Mapping[str, pl.DataType]) -> Pieces:
        """The pieces with these columns taken from the files in that folder."""
        layers = (*self.layers, (layer, tuple(schema)))
        return replace(self, layers=layers, schema={**self.schema, **schema})
