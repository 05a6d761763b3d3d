"""The user's own embeddings, as one column of equal arrays."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twinsift.errors import InputError
from twinsift.io.cells import is_missing
from twinsift.io.table import CellError, quoted


def as_vectors(column: pl.Series) -> pl.Series:
    """A column of lists, arrays or JSON text. An empty cell or list is a missing vector."""
    if isinstance(column.dtype, pl.Array) and column.dtype.inner == pl.Float32:
        return _arrays(column.to_numpy())
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
        lists = column.cast(pl.List(pl.Float32))
        sizes = lists.list.len().fill_null(0).to_numpy()
        values = lists.filter(pl.Series(sizes > 0)).explode().to_numpy()
    else:
        cells = [_numbers(row, cell) for row, cell in enumerate(column.to_list())]
        sizes = np.array(list(map(len, cells)), np.int64)
        values = np.concatenate([np.empty(0, np.float32), *cells])
    filled = np.flatnonzero(sizes)
    width = int(sizes[filled[0]]) if len(filled) else 1
    for row in filled[sizes[filled] != width][:1]:
        raise CellError(
            int(row),
            f"the vector has {sizes[row]} numbers, and earlier ones have {width}. "
            "Embed every row with one model.",
        )
    matrix = np.full((len(column), width), np.nan, np.float32)
    matrix[filled] = values.reshape(-1, width)
    return _arrays(matrix)


def matrix_as_vectors(given: Any, height: int) -> pl.Series:
    """A 2-D array with a row for each item."""
    try:
        if isinstance(given, list | tuple | pl.Series) or getattr(given, "ndim", 2) == 1:
            vectors = as_vectors(pl.Series(list(given), dtype=pl.Object))
        else:
            vectors = _arrays(_matrix(given))
    except CellError as fault:
        raise InputError(f"vectors row {fault.row} (counting from 0): {fault}") from None
    if len(vectors) != height:
        raise InputError(
            f"vectors has {len(vectors):,} rows and the input has {height:,}. Give one for each."
        )
    return vectors


def _matrix(given: Any) -> NDArray[np.float32]:
    try:
        matrix = np.asarray(given).astype(np.float32)
        if matrix.ndim == 2 and matrix.shape[1]:
            return matrix
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InputError("vectors must be a column's name, or a 2-D array of numbers in main memory.")


def _numbers(row: int, cell: Any) -> NDArray[np.float32]:
    if is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
        return np.empty(0, np.float32)
    try:
        values = np.asarray(json.loads(cell) if isinstance(cell, str) else cell)
        if values.ndim == 1 and values.dtype.kind in "biuf":
            return values.astype(np.float32)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise CellError(row, f"{quoted([cell])} is no vector. Give a list of numbers, as [0.1, -0.2].")


def _arrays(matrix: NDArray[np.float32]) -> pl.Series:
    """A row of nothing but NaN is how an array says that it has no vector."""
    missing = np.asarray(np.isnan(matrix).all(axis=1))
    for row in np.flatnonzero(~missing & ~np.isfinite(matrix).all(axis=1))[:1]:
        raise CellError(int(row), "the vector has a missing or infinite number. Embed it again.")
    vectors = pl.Series(matrix, dtype=pl.Array(pl.Float32, matrix.shape[1]))
    if not missing.any():
        return vectors
    return pl.select(pl.when(pl.Series(~missing)).then(vectors)).to_series()
