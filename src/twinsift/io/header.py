"""Where the table starts in a sheet or a CSV file, which may have a title above it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from twinsift.io.table import Table, fold

HEADER_ROWS = 100


class Header(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    known: tuple[bool, ...]
    """Which of the wanted names it holds."""
    width: int
    height: int
    """Minus the row's number, so that a tie goes to the higher row."""

    @property
    def row(self) -> int:
        return -self.height


def find_header(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> Header:
    """The likeliest header among the first rows. `wanted` is folded, most telling first.

    A row that follows a full row is data, whatever words it holds.
    """
    filled = [
        [fold(cell) for cell in row if cell is not None and str(cell).strip()] for row in rows
    ]
    widest = max(map(len, filled), default=0)
    first = next((at for at, cells in enumerate(filled) if cells), 0)
    first = next((at for at, cells in enumerate(filled) if len(cells) * 2 > widest), first)
    best = Header((False,) * len(wanted), len(filled[first]) if filled else 0, -first)
    in_table = False
    for at, cells in enumerate(filled):
        known = tuple(name in cells for name in wanted)
        if any(known) and not in_table:
            best = max(best, Header(known, len(cells), -at))
        in_table = bool(cells) and (in_table or len(cells) == widest)
    return best


def headed_table(name: str, header: Sequence[str], columns: Sequence[pl.Series]) -> Table:
    """The table without its empty rows, and without columns that have no name and no value."""
    kept = [
        (title, column)
        for title, column in zip(header, columns, strict=True)
        if title.strip() or column.null_count() < len(column)
    ]
    frame = pl.DataFrame({str(at): column for at, (_, column) in enumerate(kept)})
    if kept:
        # Where the text is the only cell, a text of spaces is still an item.
        blank = pl.all_horizontal(
            pl.col(at).is_null() | ~pl.col(at).str.contains(r"\S")
            if dtype == pl.String and len(kept) > 1
            else pl.col(at).is_null()
            for at, dtype in frame.schema.items()
        )
        frame = frame.filter(~blank)
    return Table(name, [title for title, _ in kept], frame.height, frame.to_series)
