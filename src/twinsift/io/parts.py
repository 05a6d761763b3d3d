"""One file as consecutive tables that each fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from twinsift.io.delimited import delimited_tables
from twinsift.io.files import read_file, wanted_columns
from twinsift.io.formats import format_of
from twinsift.io.lines import Text, line_tables
from twinsift.io.parquet import parquet_tables
from twinsift.io.records import json_tables
from twinsift.io.table import Table
from twinsift.settings import Settings


def read_parts(path: Path, settings: Settings, size: int) -> Iterator[Table]:
    """The rows of `read_file`, about `size` bytes at a time. A file of no rows gives one table."""
    if (tables := _streamed(path, settings, size)) is None:
        yield from read_file(path, settings)
        return
    start, empty = 0, None
    for table in tables:
        if table.height:
            yield replace(table, folder=path.parent, start=start)
            start += table.height
        else:
            empty = replace(table, folder=path.parent)
    if not start:
        yield from [empty] if empty else read_file(path, settings)


def _streamed(path: Path, settings: Settings, size: int) -> Iterable[Table] | None:
    kind, text = format_of(path), Text(path, size)
    if kind == "parquet":
        return parquet_tables(path, size)
    if kind == "txt":
        return line_tables(text.name, (chunk for chunk, _ in text.chunks()))
    if kind in ("csv", "tsv"):
        return delimited_tables(text, "," if kind == "csv" else "\t", wanted_columns(settings))
    return json_tables(text, settings.id or "id") if kind in ("json", "jsonl") else None
