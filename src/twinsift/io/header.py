"""Where the table starts in a sheet or a CSV file, which may have a title above it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from twinsift.io.table import Table, fold

HEADER_ROWS = 100


class Header(NamedTuple):
    """The row that names the columns."""

    row: int
    known: tuple[bool, ...]
    """Which of the wanted names it holds."""
    odds: tuple[int, ...]
    """Greater for the likelier of two headers."""


def find_header(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> Header:
    """The likeliest header among the first rows. `wanted` is folded, most telling first.

    Below a full row, one cell that reads "text" is data: it takes two such names to be a header.
    """
    filled = [
        [fold(cell) for cell in row if cell is not None and str(cell).strip()] for row in rows
    ]
    widest = max(map(len, filled), default=0)
    first = next((at for at, cells in enumerate(filled) if len(cells) * 2 > widest), 0)
    best = Header(first, (False,) * len(wanted), (0, 0, len(filled[first]), 0, -first))
    in_table, gaps = False, 0
    for at, cells in enumerate(filled):
        known = tuple(name in cells for name in wanted)
        if len({*cells} & {*wanted}) > in_table and known != best.known:
            # Export details such as "Title, ..." end in an empty row, so a tie goes below it.
            odds = (known[0], sum(known), len(cells), gaps, -at)
            best = max(best, Header(at, known, odds), key=lambda header: header.odds)
        # Stopping here keeps a second header, as in joined exports, from hiding the rows above it.
        if best.known[0] and cells and (at > best.row or len(cells) > 1):
            break
        # Over a single column, a title is as wide as the table.
        is_full = len(cells) == widest and (widest > 1 or at > first)
        in_table = bool(cells) and (in_table or is_full)
        gaps += not cells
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
        # Filtering copies the columns, even when every row passes.
        if (empty := frame.select(blank).to_series()).any():
            frame = frame.filter(~empty)
    return Table(name, [title for title, _ in kept], frame.height, frame.to_series)
