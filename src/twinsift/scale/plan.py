"""What every task of a run is told."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.items import Items
from twinsift.match.image_logos import LOGO
from twinsift.match.matcher import Matcher
from twinsift.scale.engine.stages import Spill
from twinsift.scale.pieces import Pieces
from twinsift.settings import Settings


@dataclass(frozen=True)
class Plan:
    """Items are known by their `row` in the whole input, where the reference set comes first."""

    pieces: Pieces
    spill: Spill
    settings: Settings
    size: int
    """The weight of items that one task may hold."""
    pictures: Spill | None = None
    """Descriptors, which stand in for each piece's pictures."""

    def read(self, piece: int) -> pl.DataFrame:
        frame = self.pieces.read(piece)
        if self.pictures is None:
            return frame
        is_logo = pl.field("key").is_in(self.pictures.read("logos")["key"].implode())
        note = pl.when(is_logo).then(pl.lit(LOGO)).otherwise(pl.field("note")).alias("note")
        described = self.pictures.read(piece).select(pl.col("image").struct.with_fields(note))
        return frame.with_columns(described)

    def items(self, frame: pl.DataFrame) -> Items:
        """Those of a frame whose rows ascend, with their rows for ids."""
        return replace(self.pieces.items(frame), id=frame["row"].alias("id"))

    def matcher(self, frame: pl.DataFrame) -> Matcher:
        """For items that are known to have likely partners, which no quick pass would rule out."""
        return Matcher(self.items(frame), replace(self.settings, screen=False))

    def piece_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.pieces.starts, rows, "right") - 1

    def write_links(self, name: str, a: Ints, b: Ints) -> str:
        """Note that these rows must meet in one task."""
        (self.spill / "links").write(name, pl.DataFrame({"a": a[a != b], "b": b[a != b]}))
        return name
