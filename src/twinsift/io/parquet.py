"""Parquet files, whole or in parts. polars holds a whole row group, so pyarrow streams parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from twinsift.errors import InputError
from twinsift.io.table import Table

_SAMPLE_ROWS, _BUFFER = 256, 2**16


def read_parquet(path: Path) -> Table:
    """The whole file."""
    with _reading(path), path.open("rb") as stream:
        return Table.of(str(path), pl.read_parquet(stream))


def parquet_size(file: Path | IO[bytes], name: str) -> tuple[int, int] | None:
    """The rows, and about how many bytes they take once decoded. None if that cannot be told."""
    with _reading(name):
        if (opened := _opened(file)) is None:
            return None
        groups = _groups(opened)
    return sum(rows for rows, _ in groups), sum(size for _, size in groups)


def parquet_tables(path: Path, size: int) -> Iterator[Table]:
    """The file in parts of about `size` bytes. A column is decoded when it is asked for."""
    with _reading(path):
        with path.open("rb") as stream:
            schema = pl.read_parquet_schema(stream)
        if (file := _opened(path)) is None:
            yield read_parquet(path)
            return
        groups = _groups(file)
    for numbers, rows, decoded in _runs(groups, size):
        step = min(max(size * rows // max(decoded, 1), 1), rows)
        cursors = [_Cursor(path, file, numbers, step, *field) for field in schema.items()]
        for start in range(0, rows, step):
            height = min(step, rows - start)
            column = cache(partial(_column, cursors, start, height))
            yield Table(str(path), list(schema), height, column)


def write_parquet_parts(
    stream: IO[bytes], schema: pl.Schema, frames: Iterable[pl.DataFrame]
) -> None:
    """A row group for each frame."""
    import pyarrow.parquet as pq

    with pq.ParquetWriter(
        stream, schema.to_frame().to_arrow().schema, compression="zstd"
    ) as writer:
        for frame in frames:
            if frame.height:
                writer.write_table(frame.to_arrow())


def _opened(file: Path | IO[bytes]) -> Any:
    """None for a file with a type that only polars has, such as integers of 128 bits."""
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
    except NotImplementedError:
        return None


def _groups(file: Any) -> list[tuple[int, int]]:
    """The rows and decoded bytes of each row group.

    The stated sizes count a repeated text only once, so the first rows are measured too.
    """
    sample = next(file.iter_batches(_SAMPLE_ROWS, use_threads=False), None)
    width = pl.DataFrame(sample).estimated_size() / len(sample) if sample else 0
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return [(g.num_rows, max(g.total_byte_size, int(width * g.num_rows))) for g in groups]


def _runs(groups: Sequence[tuple[int, int]], size: int) -> Iterator[tuple[list[int], int, int]]:
    """Row groups that fit in one part together, or one that does not, with rows and bytes."""
    numbers: list[int] = []
    rows = decoded = 0
    for number, (more_rows, more_bytes) in enumerate(groups):
        if rows and decoded + more_bytes > size:
            yield numbers, rows, decoded
            numbers, rows, decoded = [], 0, 0
        numbers.append(number)
        rows, decoded = rows + more_rows, decoded + more_bytes
    if rows:
        yield numbers, rows, decoded


@dataclass
class _Cursor:
    """One column of some row groups. It goes on from where it last stopped, if it can."""

    path: Path
    file: Any
    groups: list[int]
    step: int
    name: str
    dtype: pl.DataType
    batches: Iterator[Any] | None = None
    row: int = 0

    def read(self, start: int, height: int) -> pl.Series:
        if self.batches is None or self.row > start:
            self.batches = self.file.iter_batches(self.step, self.groups, [self.name], False)
            self.row = 0
        found = []
        while self.row < start + height:
            if (batch := next(self.batches, None)) is None:
                raise ValueError("it has fewer rows than it states")
            if self.row + len(batch) > start:
                cells = pl.Series(self.name, batch.column(self.name)).cast(self.dtype)
                found.append(cells[max(start - self.row, 0) : start + height - self.row])
            self.row += len(batch)
        return pl.concat(found)


def _column(cursors: Sequence[_Cursor], start: int, height: int, at: int) -> pl.Series:
    with _reading(cursors[at].path):
        return cursors[at].read(start, height)


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as fault:
        reason = str(fault).partition("\n")[0]
        raise InputError(f"Cannot read {name} as Parquet ({reason}). Get a whole copy.") from None
