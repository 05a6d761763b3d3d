"""Columns in a form that Parquet can hold, and what they weigh."""

from __future__ import annotations

import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.errors import InputError
from twinsift.io.cells import objects
from twinsift.items import joined_ids
from twinsift.scale.engine.memory import besides
from twinsift.settings import Settings

_PICKLED = pl.Struct({"pickled by twinsift": pl.Binary})
_ROW, _CELL = 40, 8


def packed(column: pl.Series) -> pl.Series:
    """Values of mixed types are pickled, and the rest stay as they are."""
    if column.dtype != pl.Object:
        return column
    try:
        cells = [None if value is None else pickle.dumps(value) for value in column.to_list()]
    except (pickle.PicklingError, TypeError, AttributeError) as fault:
        raise InputError(
            f"An id cannot be put on disk ({fault}). Use strings or numbers."
        ) from None
    return pl.Series(_PICKLED.fields[0].name, cells, pl.Binary).to_frame().to_struct(column.name)


def unpacked(column: pl.Series) -> pl.Series:
    if column.dtype != _PICKLED:
        return column
    cells = column.struct[0].to_list()
    return objects([cell and pickle.loads(cell) for cell in cells]).alias(column.name)


@dataclass(frozen=True)
class IdForm:
    """How ids are stored. Where the two sides differ in type, each has its field of a struct."""

    given: pl.DataType
    reference: pl.DataType | None
    """None if there is no reference, or its ids are like the input's."""
    references: int

    def stored(self, ids: pl.Series, reference: bool) -> pl.Series:
        ids = packed(ids)
        if self.reference is None:
            return ids.alias("id")
        sides = {"given": self.given, "reference": self.reference}
        gaps = {side: packed(pl.Series(dtype=kind)).clear(len(ids)) for side, kind in sides.items()}
        return pl.DataFrame(gaps | {"reference" if reference else "given": ids}).to_struct("id")

    def own(self, stored: pl.Series) -> pl.Series:
        """Ids of the input, as it gave them."""
        ids = stored if self.reference is None else stored.struct.field("given")
        return unpacked(ids).alias(stored.name)

    def joined(self, stored: pl.Series) -> pl.Series:
        """Ids of either side, as `Items.after` has them."""
        if self.reference is None:
            return unpacked(stored)
        # The type depends on whether the reference has any row, and not on whether one is here.
        first = pl.concat([stored, stored.clear(1)]) if self.references else stored.clear()
        theirs, ours = unpacked(first.struct.field("reference")), self.own(stored)
        rows = np.arange(len(stored)) + len(theirs) * ours.is_not_null().to_numpy()
        return joined_ids(theirs.alias("id"), ours.alias("id")).gather(rows).alias(stored.name)


def weights(frame: pl.DataFrame, settings: Settings) -> Ints:
    """The bytes of each row's cells, and of what the rules make of it."""
    row = _ROW + besides(settings)
    return sum(map(_sizes, frame), np.full(len(frame), row, np.int64))


def _sizes(column: pl.Series) -> Ints:
    if column.dtype in (pl.String, pl.Binary):
        return column.cast(pl.Binary).bin.size().fill_null(0).to_numpy().astype(np.int64)
    if column.dtype == pl.Struct:
        return sum(map(_sizes, column.struct.unnest()), np.zeros(len(column), np.int64))
    if column.dtype.is_nested():
        return np.full(len(column), int(column.estimated_size()) // max(len(column), 1))
    return np.full(len(column), _CELL)
