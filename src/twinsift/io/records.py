"""Lists of strings or dicts, and the JSON and JSON Lines files that hold them."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, islice
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import column_of, is_missing, text_of, to_json
from twinsift.io.table import Mask, Table, fold, quoted

MOST_NESTING = 200
_BATCH = 10_000
_SPACE = re.compile(r"[\s\ufeff]*")


def table_of(name: str, rows: Sequence[Any]) -> Table:
    """The table of a list of strings or of dicts."""
    first = next((row for row in rows if not is_missing(row)), "")
    if not isinstance(first, Mapping | list | tuple):
        names = ["text"] if rows else []
        return Table(name, names, len(rows), lambda _: _texts(name, rows), bare=bool(rows))
    if set(map(type, rows)) != {dict}:
        for at, row in enumerate(rows):
            if not isinstance(row, Mapping) and not is_missing(row):
                raise _odd_row(name, at, row)
        rows = [row if isinstance(row, Mapping) else {} for row in rows]
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    names = [text_of(key) or "" for key in keys]
    return Table(name, names, len(rows), lambda at: column_of([row.get(keys[at]) for row in rows]))


def _texts(name: str, rows: Sequence[Any]) -> pl.Series:
    texts = column_of(rows)
    if texts.dtype == pl.Object:
        for at, row in enumerate(rows):
            if isinstance(row, Mapping | PathLike):
                raise _odd_row(name, at, row)
    return texts


def _odd_row(name: str, at: int, row: Any) -> InputError:
    return InputError(
        f"{name} row {at} (counting from 0) is {quoted([row])}. "
        "Make every row a text, or every row a record with named fields."
    )


def read_json(
    name: str, data: bytes, again: Callable[[], bytes], wanted: Sequence[str], id_name: str
) -> Table:
    """The table in JSON or JSON Lines: programs write each under the other's extension.

    `again` gives `data` anew, so that it need not be held beside the columns read from it.
    """
    if (read := _read_flat_columns(data, id_name)) is not None:
        return _lines_table(name, *read, again)
    values = parse_json(name, data.decode())
    rows = _rows_in(name, values[0], wanted) if len(values) == 1 else values
    return replace(
        table_of(name, rows),
        records=lambda mask: _blocks(to_json(row).encode() for row in compress(rows, mask)),
    )


def _lines_table(
    name: str, keys: list[str], flat: pl.DataFrame, again: Callable[[], bytes]
) -> Table:
    def lines(mask: Mask) -> Iterator[bytes]:
        return compress(filter(None, map(bytes.strip, io.BytesIO(again()))), mask.tolist())

    def exact(mask: Mask) -> pl.DataFrame:
        rows = list(map(json.loads, lines(mask)))
        return pl.DataFrame({key: column_of([row.get(key) for row in rows]) for key in keys})

    def column(at: int) -> pl.Series:
        if keys[at] in flat.schema:
            return flat[keys[at]]
        return column_of([json.loads(line).get(keys[at]) for line in lines(every)])

    every = np.ones(flat.height, dtype=bool)
    return Table(
        name, keys, flat.height, column, records=lambda mask: _blocks(lines(mask)), exact=exact
    )


def _blocks(lines: Iterator[bytes]) -> Iterator[bytes]:
    while batch := list(islice(lines, _BATCH)):
        yield b"\n".join([*batch, b""])


def _read_flat_columns(data: bytes, id_name: str) -> tuple[list[str], pl.DataFrame] | None:
    """The keys of one object a line, and those columns that polars reads faithfully.

    Nested values are left unread: polars would give every row a cell for every inner key.
    """
    if not data.startswith(b"{") or not 0 < data.find(b"\n") < len(data) - 1:
        return None
    try:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        flat = {key: dtype for key, dtype in schema.items() if not dtype.is_nested()}
        if not flat or _too_deep(schema.dtypes(), _inner_types):
            return None
        frame = pl.read_ndjson(data, schema=flat)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    for ids in (column for column in frame if fold(column.name) == fold(id_name)):
        if not _is_faithful(ids, data):
            frame = frame[[key for key in frame.columns if key != ids.name]]
    return (schema.names(), frame) if frame.width else None


def _is_faithful(ids: pl.Series, data: bytes) -> bool:
    """polars turns 7 into "7" or 7.0 to suit the other ids."""
    if ids.dtype != pl.String:
        return ids.dtype.is_integer()
    unquoted = re.escape(to_json(ids.name).encode()) + rb'\s*:\s*[^\s"n]'
    return not (ids.str.contains(r"^(?:-?\d|true|false|[\[{])").any() and re.search(unquoted, data))


def _inner_types(dtype: Any) -> Iterable[Any]:
    if isinstance(dtype, pl.Struct):
        return (field.dtype for field in dtype.fields)
    return [dtype.inner] if isinstance(dtype, pl.List) else ()


def _inner_values(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _too_deep(level: Sequence[Any], inner: Callable[[Any], Iterable[Any]]) -> bool:
    for _ in range(MOST_NESTING):
        level = list(chain.from_iterable(map(inner, level)))
    return bool(level)


def parse_json(name: str, text: str) -> list[Any]:
    """Each JSON value in the text."""
    decode = json.JSONDecoder().raw_decode
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and (at := space.end()) < len(text):
        try:
            value, end = decode(text, at)
            brackets = text.count("[", at, end) + text.count("{", at, end)
            if brackets > MOST_NESTING and _too_deep([value], _inner_values):
                raise RecursionError
        except (ValueError, RecursionError) as fault:
            line = text.count("\n", 0, at) + 1
            problem = f"nests deeper than {MOST_NESTING} levels, which is the limit"
            if isinstance(fault, json.JSONDecodeError):
                # A record cut at the end of its line is noticed only on the next.
                line = fault.lineno if "\n" in text[at : fault.pos].rstrip() else line
                problem = f"is not valid JSON ({fault.msg.removesuffix(' at')})"
            elif isinstance(fault, ValueError):
                problem = "has a number with too many digits"
            raise InputError(f"{name} line {line} {problem}. Mend or remove it.") from None
        values.append(value)
        at = end
    return values


def _rows_in(name: str, document: Any, wanted: Sequence[str]) -> list[Any]:
    """The records of a document: an array, the layouts that pandas writes, or an API's envelope."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    known = [value for key, value in document.items() if fold(key) in wanted]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        if all(isinstance(row, list) for row in document["data"]):
            return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    elif values and all(isinstance(value, dict) for value in values):
        if known:
            labels = dict.fromkeys(chain.from_iterable(values))
            return [{key: cells.get(label) for key, cells in document.items()} for label in labels]
        if any(fold(key) in wanted for key in values[0]):
            has_id = any(fold(key) == "id" for key in values[0])
            return values if has_id else [{"id": key} | row for key, row in document.items()]
    elif known and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if any(fold(key) == wanted[0] and isinstance(v, str) for key, v in document.items()):
        return [document]
    lists = dict(_record_lists(document, wanted))
    if len(lists) > 1:
        raise InputError(
            f"{name} holds several lists of records: {quoted(list(lists))}. Save one to a file."
        )
    return next(iter(lists.values()), [document])


def _record_lists(document: dict[str, Any], wanted: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", rows) for inner, rows in _record_lists(value, wanted))
        elif isinstance(value, list):
            first = value[0] if value else None
            if len(document) == 1 or (isinstance(first, dict) and {*map(fold, first)} & {*wanted}):
                yield key, value
