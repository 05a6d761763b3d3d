"""One file as consecutive tables that each fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from twinsift.io.delimited import delimited_tables
from twinsift.io.files import read_file, wanted_columns
from twinsift.io.formats import MOST_RATIO, damage, format_of, through_compression
from twinsift.io.lines import Text, breaks, line_tables
from twinsift.io.parquet import parquet_size, parquet_tables
from twinsift.io.records import json_tables
from twinsift.io.table import Table
from twinsift.settings import Settings

_SAMPLE, _READ_AHEAD, _MARGIN = 2**22, 2**17, 1.1
_PACKING, _SHORT_ROW = 10, 50
"""The guesses for a file that cannot be sampled."""


def read_parts(path: Path, settings: Settings, size: int) -> Iterator[Table]:
    """The rows of `read_file`, about `size` bytes at a time. A file of no rows gives one table."""
    text = Text(path, size)
    if (tables := _streamed(text, settings)) is None:
        yield from read_file(path, settings)
        return
    start, empty, said = 0, None, 0
    for table in tables:
        if table.height:
            yield replace(table, folder=path.parent, start=start, remarks=text.remarks[said:])
            start, said = start + table.height, len(text.remarks)
        else:
            empty = replace(table, folder=path.parent)
    if not start:
        yield from [empty] if empty else read_file(path, settings)


def measure(name: str, file: IO[bytes], stored: int) -> tuple[int, int]:
    """About how many rows and decoded bytes a file of `stored` bytes has, erring high."""
    path = Path(name)
    kind = format_of(path)
    if kind in ("parquet", "xlsx"):
        found = parquet_size(file, name) if kind == "parquet" else None
        return found or (stored * _PACKING // _SHORT_ROW + 1, stored * _PACKING)
    sample = bytearray()
    # Whatever reads a damaged file will say so.
    with suppress(*damage()), through_compression(path, file, "rb") as stream:
        while len(sample) < _SAMPLE and (block := stream.read(_SAMPLE // 16)):
            sample += block
    lines, scale = breaks(bytes(sample), len(sample)) + 1, 1.0
    if len(sample) >= _SAMPLE:
        # An unpacker reads ahead, which hides how well a file packs.
        used = min(max(file.tell() - _READ_AHEAD, _SAMPLE // MOST_RATIO), _SAMPLE)
        scale = _MARGIN * max(stored / used, 1)
    # A document may be all on one line.
    rows = max(lines, sample.count(b"{")) if kind == "json" or lines == 1 else lines
    return int(rows * scale), int(len(sample) * scale)


def _streamed(text: Text, settings: Settings) -> Iterable[Table] | None:
    kind = format_of(text.path)
    if kind == "parquet":
        return parquet_tables(text.path, text.size)
    if kind == "txt":
        return line_tables(text.name, (chunk for chunk, _ in text.chunks()))
    if kind in ("csv", "tsv"):
        return delimited_tables(text, "," if kind == "csv" else "\t", wanted_columns(settings))
    return json_tables(text, settings.column("id")) if kind in ("json", "jsonl") else None
