"""Frames to the bytes of each format, one frame at a time."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import as_text, is_missing, needs_python, to_json
from twinsift.io.excel import write_workbook
from twinsift.io.formats import known_format
from twinsift.io.parquet import write_parquet_parts
from twinsift.io.table import Table, quoted

_BATCH = 10_000
_ROW_GROUP = 2**17


def write_frames(
    path: Path, stream: IO[bytes], frames: Iterable[pl.DataFrame], text_column: str
) -> None:
    """Write the frames to `stream` in the format that `path` names."""
    kind = known_format(path)
    if kind == "parquet":
        with _disk_faults():
            _write_parquet(path, stream, iter(frames))
    elif kind == "xlsx":
        write_workbook(path, stream, frames)
    elif kind in ("json", "jsonl"):
        write_records(path, stream, chain.from_iterable(map(json_lines, frames)))
    else:
        for at, frame in enumerate(chain.from_iterable(map(_batches, frames))):
            if kind == "txt":
                stream.write(_text_lines(path, frame, text_column))
            elif frame.width:
                stream.write(_delimited(frame, "," if kind == "csv" else "\t", header=at == 0))


def write_large_frames(
    path: Path, stream: IO[bytes], frames: Iterator[pl.DataFrame], text_column: str
) -> None:
    """The same, for frames so large that a Parquet row group must not join several."""
    if known_format(path) == "parquet":
        frames = (_with_text(frame, _is_beyond_parquet) for frame in frames)
        first = next(frames)
        frames, schema = chain([first], frames), first.schema
        del first
        if schema and "Int128" not in str(schema):  # Only polars has that type.
            write_parquet_parts(stream, schema, frames)
            return
    write_frames(path, stream, frames, text_column)


def write_records(path: Path, stream: IO[bytes], blocks: Iterable[bytes]) -> None:
    """Write blocks of JSON Lines as they are, or as the items of one array."""
    if known_format(path) == "jsonl":
        for block in blocks:
            stream.write(block)
        return
    stream.write(b"[")
    for at, block in enumerate(filter(None, blocks)):
        stream.write((b",\n" if at else b"\n") + block[:-1].replace(b"\n", b",\n"))
    stream.write(b"\n]\n")


def json_lines(frame: pl.DataFrame) -> Iterator[bytes]:
    """The rows as blocks of JSON Lines."""
    # polars has no JSON for objects or bytes, at any depth.
    native = not any(word in str(frame.dtypes) for word in ("Object", "Binary"))
    for batch in frame.iter_slices(_BATCH):
        if native:
            batch.write_ndjson(lines := io.BytesIO())
            yield lines.getvalue()
        else:
            rows = batch.iter_rows(named=True)
            records = ({k: None if is_missing(v) else v for k, v in row.items()} for row in rows)
            yield "".join(f"{to_json(record)}\n" for record in records).encode()


def _batches(frame: pl.DataFrame) -> Iterable[pl.DataFrame]:
    return frame.iter_slices(_BATCH) if frame.height else [frame]


def _with_text(frame: pl.DataFrame, where: Callable[[pl.DataType], bool]) -> pl.DataFrame:
    return pl.DataFrame({c.name: as_text(c) if where(c.dtype) else c for c in frame})


def _delimited(frame: pl.DataFrame, separator: str, *, header: bool) -> bytes:
    # A lone null would make an empty line, which readers skip.
    null, lines = '""' if frame.width == 1 else "", io.BytesIO()
    frame = _with_text(frame, needs_python)
    frame.write_csv(lines, separator=separator, include_header=header, null_value=null)
    return lines.getvalue()


def _text_lines(path: Path, frame: pl.DataFrame, text_column: str) -> bytes:
    if not frame.width:
        return b""
    column = frame.to_series() if frame.width == 1 else Table.of(str(path), frame).get(text_column)
    mend = "Write .csv, .jsonl or .parquet instead."
    if column is None:
        raise InputError(
            f"{path} can hold only texts, and these rows have {quoted(frame.columns)}. {mend}"
        )
    texts = as_text(column).fill_null("")
    if len(broken := texts.filter(texts.str.contains(r"[\r\n]"))):
        raise InputError(
            f"{path} holds one text a line, but {quoted([broken[0]])} has a line break. {mend}"
        )
    return (texts + "\n").str.join().item().encode() if len(texts) else b""


def _is_beyond_parquet(dtype: pl.DataType) -> bool:
    return dtype == pl.Object or "Struct({})" in str(dtype)


@contextmanager
def _disk_faults() -> Iterator[None]:
    """polars reports a full disk as a Parquet file that is out of specification."""
    try:
        yield
    except pl.exceptions.PolarsError as fault:
        if found := re.search(r"\(os error (\d+)\)", str(fault)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from None
        raise


def _write_parquet(path: Path, stream: IO[bytes], frames: Iterator[pl.DataFrame]) -> None:
    frames = (_with_text(frame, _is_beyond_parquet) for frame in frames)
    first, second = next(frames), next(frames, None)
    if second is None:
        first.rechunk().write_parquet(stream, row_group_size=_ROW_GROUP)
        return
    # polars cannot append to a Parquet file, but it can stream many files into one.
    with TemporaryDirectory(prefix=".twinsift-", dir=path.parent) as scratch:
        parts = []
        for at, frame in enumerate(chain([first, second], frames)):
            parts.append(Path(scratch, f"{at}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(stream, row_group_size=_ROW_GROUP)
