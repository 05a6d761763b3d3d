"""Parquet files, whole or in parts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import polars as pl

from twinsift.errors import InputError
from twinsift.io.table import Table

_SAMPLE = 1000


def read_parquet(path: Path) -> Table:
    """The whole file."""
    with _reading(path), path.open("rb") as stream:
        return Table.of(str(path), pl.read_parquet(stream))


def parquet_size(path: Path) -> tuple[int, int]:
    """The rows, and about how many bytes they take once decoded."""
    with _reading(path):
        rows, sample = (
            _scan(path).select(pl.len()).collect().item(),
            _scan(path).head(_SAMPLE).collect(),
        )
    return rows, int(sample.estimated_size() * rows / max(len(sample), 1))


def parquet_tables(path: Path, size: int) -> Iterator[Table]:
    """The file in parts of about `size` bytes. A column is decoded when it is asked for."""
    rows, decoded = parquet_size(path)
    names, step = _scan(path).collect_schema().names(), max(size * rows // max(decoded, 1), 1)

    def column(start: int, at: int) -> pl.Series:
        with _reading(path):
            return _scan(path).select(pl.nth(at)).slice(start, step).collect().to_series()

    for start in range(0, max(rows, 1), step):
        yield Table(str(path), names, min(step, rows - start), cache(partial(column, start)))


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as fault:
        reason = str(fault).partition("\n")[0]
        raise InputError(f"Cannot read {path} as Parquet ({reason}). Get a whole copy.") from None
