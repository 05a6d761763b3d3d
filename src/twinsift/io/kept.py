"""The chosen rows of an input as one file, whether they come all at once or a part at a time."""

from __future__ import annotations

import io
import pickle
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import polars as pl

from twinsift.io.cells import objects, typed
from twinsift.io.formats import known_format
from twinsift.io.source import Source
from twinsift.io.table import Mask, Table
from twinsift.io.writers import json_lines, write_frames, write_large_frames, write_records

Chosen: TypeAlias = Iterable[tuple[Table, Mask]]
_Frames: TypeAlias = Callable[[], Iterator[pl.DataFrame]]


def write_kept(path: Path, stream: IO[bytes], source: Source, mask: Mask) -> None:
    """Write the rows with their values as given, in the format that `path` names."""
    kind = known_format(path)
    if kind in ("json", "jsonl"):
        _write_json(path, stream, source.split(mask))
        return
    rows = source.rows(mask)
    if kind == "parquet":
        rows = pl.DataFrame({column.name: typed(column) for column in rows})
    write_frames(path, stream, [rows], source.text_column)


def stream_kept(
    path: Path, stream: IO[bytes], parts: Chosen, text_column: str, *, alike: bool = False
) -> None:
    """The same, holding one part at a time. Parts are `alike` if they have one schema.

    Other parts wait in a temporary file beside `path` until all the columns are known.
    """
    kind = known_format(path)
    frames: Iterator[pl.DataFrame] = (table.rows(mask) for table, mask in parts)
    if kind in ("json", "jsonl"):
        _write_json(path, stream, parts)
    elif alike:
        write_large_frames(path, stream, frames, text_column)
    else:
        with _of_one_schema(frames, path.parent) as joined:
            frames = _typed(joined) if kind == "parquet" else joined()
            write_large_frames(path, stream, frames, text_column)


def as_source(frames: Sequence[pl.DataFrame]) -> tuple[Source, Mask]:
    """Frames as the tables of one input, and the mask of all its rows."""
    source = Source("", (), [Table.of("", frame) for frame in frames], "text")
    return source, np.ones(len(source), dtype=bool)


def _write_json(path: Path, stream: IO[bytes], parts: Chosen) -> None:
    blocks = (
        table.records(mask) if table.records else json_lines(table.rows(mask))
        for table, mask in parts
    )
    write_records(path, stream, chain.from_iterable(blocks))


@contextmanager
def _of_one_schema(frames: Iterable[pl.DataFrame], folder: Path) -> Iterator[_Frames]:
    """A way to go through the frames, each with the columns and types that all have together.

    Below a few rows that stand for all the frames, a frame comes out as it would among them.
    """

    def again(count: int) -> Iterator[pl.DataFrame]:
        spool.seek(0)
        for _ in range(count):
            frame = _unpacked(spool)
            rows = Source.rows(*as_source([*examples, frame]))
            yield rows.slice(rows.height - frame.height)

    examples: list[pl.DataFrame] = []
    seen: set[Hashable] = set()
    count = 0
    with tempfile.TemporaryFile(dir=folder) as spool:
        for frame in frames:
            pickle.dump([(column.name, _packed(column)) for column in frame], spool)
            count += 1
            example = pl.DataFrame({column.name: _example(column) for column in frame})
            if not (traits := set(map(_traits, example))) <= seen or not examples:
                examples.append(example)
                seen |= traits
        yield partial(again, count)


def _example(column: pl.Series) -> pl.Series:
    """Two values that call for the same type as all of them, among any others."""
    if column.null_count() == len(column):
        return column.clear(2)
    if column.dtype == pl.Object:
        return objects([[], []])
    if column.dtype.is_integer():
        return column.gather([column.arg_min() or 0, column.arg_max() or 0])
    return column.drop_nulls().gather([0, 0])


def _traits(example: pl.Series) -> Hashable:
    is_number = example.dtype.is_integer() and not example.null_count()
    ranges = tuple((v < 0, -(2**63) <= v < 2**63, v < 2**64) for v in example) if is_number else ()
    return example.name, example.dtype, example.null_count(), ranges


def _packed(column: pl.Series) -> object:
    if column.dtype == pl.Object:
        return column.to_list()
    return column.to_frame().write_ipc_stream(None, compression="lz4").getvalue()


def _unpacked(spool: IO[bytes]) -> pl.DataFrame:
    columns = {}
    for name, cells in pickle.load(spool):
        is_list = isinstance(cells, list)
        columns[name] = objects(cells) if is_list else pl.read_ipc_stream(io.BytesIO(cells))[:, 0]
    return pl.DataFrame(columns)


def _typed(frames: _Frames) -> Iterator[pl.DataFrame]:
    """Each column of objects in a polars type, if one gives every value of every frame back."""
    names = [name for name, dtype in next(frames()).schema.items() if dtype == pl.Object]
    found: dict[str, set[pl.DataType]] = {name: set() for name in names}
    for frame in frames() if names else ():
        for name, dtypes in found.items():
            dtypes.add(typed(frame[name]).dtype)
    common = {name: dtype for name in names if (dtype := _supertype(found[name])) is not None}
    doubtful = [name for name, dtype in common.items() if found[name] - {dtype, pl.Null()}]
    for frame in frames() if doubtful else ():
        for name in common.keys() & doubtful:
            if _as(frame[name], common[name]).to_list() != frame[name].to_list():
                del common[name]
    for frame in frames():
        yield frame.with_columns(_as(frame[name], dtype) for name, dtype in common.items())


def _supertype(dtypes: set[pl.DataType]) -> pl.DataType | None:
    if pl.Object() in dtypes:
        return None
    try:
        empty = [pl.DataFrame(schema={"": dtype}) for dtype in sorted(dtypes, key=str)]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return None


def _as(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        return typed(column).cast(dtype, strict=False)
    except pl.exceptions.PolarsError:
        return pl.Series(column.name, dtype=dtype).clear(len(column))
