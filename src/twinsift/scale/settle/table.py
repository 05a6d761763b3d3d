"""The table, a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags
from twinsift.group.table import settle_by
from twinsift.match.matcher import Matcher
from twinsift.scale.engine.stages import Stages
from twinsift.scale.plan import Plan
from twinsift.scale.settle.bins import Bins


@dataclass(frozen=True)
class SpilledTable:
    """On disk, a group goes by its first row, and ids are as the pieces store them."""

    plan: Plan
    files: list[str]
    """Those with the rows that are in groups."""

    @property
    def pieces(self) -> range:
        """The input's, which follow those of the reference set."""
        starts, references = self.plan.pieces.starts, self.plan.pieces.references
        first = int(np.searchsorted(starts[:-1], references))
        return range(min(first, len(starts) - 2), len(starts) - 1)

    def parts(self, ids: bool = True) -> Iterator[pl.DataFrame]:
        """At least one frame. Without `ids`, they have none."""
        pieces, firsts = self.plan.pieces, np.empty(0, np.int64)
        if self.files:
            grouped = (self.plan.spill / "fates").scan(*self.files)
            leading = grouped.filter(pl.col("row") == pl.col("group")).select("row").collect()
            firsts = np.sort(leading["row"].to_numpy())
        for piece in self.pieces:
            part = (self.plan.spill / "table").read(piece)
            number = pl.Series(firsts.searchsorted(part["group"].fill_null(0).to_numpy()) + 1)
            part = part.with_columns(group=number.set(part["group"].is_null(), None))
            if ids:
                own, owners = pieces.ids(part["id"]), pieces.owner_ids(part["duplicate_of"])
                yield part.with_columns(own.alias("id"), owners.alias("duplicate_of"))
            else:
                yield part.drop("id", "duplicate_of")

    def row(self, row: int) -> dict[str, Any]:
        """With its `duplicate_of`, but not its `id` or `group`, as the table has them."""
        piece = int(self.plan.piece_of(np.array([row]))[0])
        part = (
            (self.plan.spill / "table").read(piece).slice(row - self.plan.pieces.starts[piece], 1)
        )
        return part.with_columns(self.plan.pieces.owner_ids(part["duplicate_of"])).row(
            0, named=True
        )

    def keep(self, start: int, stop: int) -> Flags:
        """Which of these rows are kept."""
        if start == stop:
            return np.zeros(0, np.bool_)
        first, last = self.plan.piece_of(np.array([start, stop - 1])).tolist()
        flags = (self.plan.spill / "table").scan(*range(first, last + 1)).select("keep").collect()
        return flags["keep"].to_numpy()[start - self.plan.pieces.starts[first] :][: stop - start]


def settle(stages: Stages, bins: Bins) -> SpilledTable:
    table = SpilledTable(bins.plan, bins.run(stages, "fates", _fates, "Comparing"))
    stages.run("table", partial(_assemble, table), table.pieces, None)
    return table


def _fates(matcher: Matcher, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    table = settle_by(matcher).table.drop("note").drop_nulls("group").rename({"id": "row"})
    owner = frame["row"].search_sorted(table["duplicate_of"].fill_null(0))
    yield table.with_columns(
        group=pl.col("row").min().over("group"),
        duplicate_of=pl.when(~pl.col("keep")).then(frame["id"].gather(owner)),
    )


def _assemble(table: SpilledTable, piece: int) -> None:
    plan = table.plan
    rows = plan.pieces.read(piece, ["id"])
    alone = {
        "group": pl.lit(None, pl.Int64),
        "group_size": pl.lit(1, pl.Int64),
        "keep": pl.lit(True),
        "duplicate_of": pl.lit(None, rows["id"].dtype),
        "similarity": pl.lit(None, pl.Float64),
        "match": pl.lit(None, pl.String),
        "note": pl.lit((plan.spill / "facts").scan(piece).select("note").collect()["note"]),
    }
    rows = rows.with_columns(**alone)
    if plan.settings.against is not None:
        rows = rows.with_columns(in_reference=False)
    if table.files:
        fates = (plan.spill / "fates").between(piece, piece + 1, table.files).drop("bucket")
        fates = fates.with_columns(note=pl.lit(None, pl.String))
        rows = rows.update(fates, on="row", include_nulls=True)
    (plan.spill / "table").write(piece, rows.drop("row"))
