"""Bags of words in Matrix Market's coordinate format: a row an article, a column a word."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

# gensim reads no other kind of matrix, so the counts are called real.
_BANNER = b"%%MatrixMarket matrix coordinate real general\n"
_ENTRIES = dict.fromkeys(("row", "column", "count"), pl.Int64)


class Matrix(NamedTuple):
    rows: int = 0
    columns: int = 0
    entries: int = 0
    lines: bytes = b""
    """An entry a line, counting from 1. gensim needs them in order of rows."""

    @staticmethod
    def parse(content: bytes) -> Matrix:
        _, sizes, lines = content.split(b"\n", 2)
        rows, columns, entries = map(int, sizes.split())
        if lines.count(b"\n") != entries:
            raise ValueError("The file is cut short.")
        return Matrix(rows, columns, entries, lines)

    def header(self) -> bytes:
        return _BANNER + f"{self.rows} {self.columns} {self.entries}\n".encode()

    def extended(self, entries: pl.DataFrame, rows: int, columns: int) -> Matrix:
        """With more rows below. Their entries count from 0, in any order."""
        lines = _lines(entries.sort("row", "column"), self.rows + 1, 1)
        return Matrix(self.rows + rows, columns, self.entries + len(entries), self.lines + lines)

    def below(self, rows: int) -> bytes:
        """The lines, as they are under so many other rows."""
        if not (rows and self.entries):
            return self.lines
        entries = pl.read_csv(self.lines, has_header=False, separator=" ", schema=_ENTRIES)
        return _lines(entries, rows, 0)


def _lines(entries: pl.DataFrame, down: int, across: int) -> bytes:
    moved = entries.select(pl.col("row") + down, pl.col("column") + across, "count")
    return moved.write_csv(include_header=False, separator=" ").encode()
