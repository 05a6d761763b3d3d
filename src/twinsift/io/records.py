"""Lists of strings or dicts, and the JSON and JSON Lines files that hold them."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import column_of, is_missing, text_of, to_json
from twinsift.io.lines import Text
from twinsift.io.table import Mask, Table, fold, quoted

MOST_NESTING = 200
_BATCH = 500  # A small block reuses its memory, where a large one is paged in anew.
_POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_EXAMPLES = {pl.Null: None, pl.Boolean: True, pl.Int64: 1, pl.Int128: 2**64, pl.Float64: 0.5}
_FLAG = r'"([^"]*)"\s*:\s*(?:true|false)'
_SPACE = re.compile(r"[\s\ufeff]*")


def table_of(name: str, rows: Sequence[Any]) -> Table:
    """The table of a list of strings or of dicts."""
    return _table_of(name, rows, _are_records(rows) or False, (), 0)


def _are_records(rows: Sequence[Any]) -> bool | None:
    """The first row that is not missing tells."""
    kinds = (isinstance(row, Mapping | list | tuple) for row in rows if not is_missing(row))
    return next(kinds, None)


def _table_of(
    name: str, rows: Sequence[Any], are_records: bool, known: Sequence[Any], start: int
) -> Table:
    if not are_records:
        names = ["text"] if rows else []
        return Table(name, names, len(rows), lambda _: _texts(name, rows, start), bare=bool(rows))
    if set(map(type, rows)) != {dict}:
        for at, row in enumerate(rows, start):
            if not isinstance(row, Mapping) and not is_missing(row):
                raise _odd_row(name, at, row)
        rows = [row if isinstance(row, Mapping) else {} for row in rows]
    keys = known or list(dict.fromkeys(chain.from_iterable(rows)))
    names = [text_of(key) or "" for key in keys]
    return Table(name, names, len(rows), lambda at: column_of([row.get(keys[at]) for row in rows]))


def _texts(name: str, rows: Sequence[Any], start: int) -> pl.Series:
    texts = column_of(rows)
    if texts.dtype == pl.Object:
        for at, row in enumerate(rows, start):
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
    schema = _schema_of([data]) if _has_lines(data) else None
    if schema and (flat := _read_flat_columns(data, schema, id_name)) is not None:
        return _lines_table(name, schema.names(), flat, again)
    values = parse_json(name, data.decode())
    rows = _rows_in(name, values[0], wanted) if len(values) == 1 else values
    return _with_records(table_of(name, rows), rows)


def json_tables(text: Text, id_name: str) -> Iterator[Table] | None:
    """The same table in parts, or None for one document, which has to be read whole.

    The text is read twice, so that each part has the keys and the types of the whole file.
    """
    if text.head.lstrip().startswith(b"["):
        return None
    if _has_lines(text.head) and (schema := _readable_schema(text)):
        return _line_parts(text, schema, id_name)
    keys: dict[str, None] = {}
    count, are_records = 0, None
    for rows in _value_parts(text):
        count += len(rows)
        are_records = _are_records(rows) if are_records is None else are_records
        keys |= dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row)
    return _parsed_parts(text, bool(are_records), list(keys)) if count > 1 else None


def _readable_schema(text: Text) -> pl.Schema | None:
    """The schema, if polars can also read every line with it.

    It cannot read a line that is no object, or `true` among numbers. A file that may have the
    latter is read once more, to see.
    """
    all_objects = True
    flags: set[str] = set()

    def chunks() -> Iterator[bytes]:
        nonlocal all_objects
        for chunk, _ in text.chunks():
            lines = pl.read_lines(b"\n" + chunk).to_series()
            all_objects &= not lines.str.contains(r"^\s*[^{\s]").any()
            lines = lines.filter(lines.str.contains(r":\s*(?:true|false)"))
            keys = lines.str.extract_all(_FLAG).explode().drop_nulls().unique()
            flags.update(keys.str.replace(_FLAG, "$1"))
            yield chunk

    if (schema := _schema_of(chunks())) is None or not all_objects:
        return None
    numbers = [key for key, dtype in schema.items() if dtype.is_numeric()]
    if numbers and any("\\" in key or key in numbers for key in flags):
        try:
            for chunk, _ in text.chunks():
                pl.read_ndjson(chunk, schema={key: schema[key] for key in numbers})
        except _POLARS_FAULTS:
            return None
    return schema


def _line_parts(text: Text, schema: pl.Schema, id_name: str) -> Iterator[Table]:
    start = 0
    for chunk, line in text.chunks():
        if (flat := _read_flat_columns(chunk, schema, id_name)) is not None:
            table = _lines_table(text.name, schema.names(), flat, partial(bytes, chunk))
        else:
            rows = parse_json(text.name, chunk.decode(), line)
            table = _with_records(_table_of(text.name, rows, True, schema.names(), start), rows)
        start += table.height
        yield table


def _parsed_parts(text: Text, are_records: bool, keys: Sequence[str]) -> Iterator[Table]:
    start = 0
    for rows in filter(None, _value_parts(text)):
        yield _with_records(_table_of(text.name, rows, are_records, keys, start), rows)
        start += len(rows)


def _value_parts(text: Text) -> Iterator[list[Any]]:
    def parse(chunk: bytes, line: int, more: bool) -> tuple[list[Any], int]:
        decoded = chunk.decode()
        values, end = _parse(text.name, decoded, line, more)
        return values, len(chunk) - len(decoded[end:].encode())

    # Python's values take several times the room of their text.
    return replace(text, size=text.size // 2 + 1).parts(parse)


def _with_records(table: Table, rows: Sequence[Any]) -> Table:
    return replace(
        table, records=lambda mask: _blocks(to_json(row).encode() for row in compress(rows, mask))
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


def _has_lines(data: bytes) -> bool:
    return data.startswith(b"{") and 0 < data.find(b"\n") < len(data) - 1


def _schema_of(chunks: Iterable[bytes]) -> pl.Schema | None:
    """What polars makes of these lines, if each is an object and some key has plain values."""

    def infer(data: bytes) -> pl.Schema:
        return pl.scan_ndjson(data, infer_schema_length=None).collect_schema()

    schema = None
    try:
        for found in (infer(chunk) for chunk in chunks if not chunk.isspace()):
            if _too_deep(found.dtypes(), _inner_types):
                return None
            if schema is not None and found != schema:
                # polars has no call for the type that its JSON reader gives to two types.
                examples = (_example(pl.Struct(each)) for each in (schema, found))
                found = infer("\n".join(map(to_json, examples)).encode())
            schema = found
    except _POLARS_FAULTS:
        return None
    return schema if schema and not all(dtype.is_nested() for dtype in schema.dtypes()) else None


def _example(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return {field.name: _example(field.dtype) for field in dtype.fields}
    if isinstance(dtype, pl.List):
        return [_example(dtype.inner)]
    return _EXAMPLES.get(dtype.base_type(), "")


def _read_flat_columns(data: bytes, schema: pl.Schema, id_name: str) -> pl.DataFrame | None:
    """Those columns that polars reads faithfully.

    Nested values are left unread: polars would give every row a cell for every inner key.
    """
    flat = {key: dtype for key, dtype in schema.items() if not dtype.is_nested()}
    try:
        frame = pl.read_ndjson(data, schema=flat)
    except _POLARS_FAULTS:
        return None
    for ids in (column for column in frame if fold(column.name) == fold(id_name)):
        if not _is_faithful(ids, data):
            frame = frame.select(column for column in frame if column.name != ids.name)
    return frame if frame.width else None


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


def parse_json(name: str, text: str, first_line: int = 1) -> list[Any]:
    """Each JSON value in the text."""
    return _parse(name, text, first_line, more=False)[0]


def _parse(name: str, text: str, first_line: int, more: bool) -> tuple[list[Any], int]:
    """The values, and where they end. If `more` text follows, the last may be unfinished."""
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
                if more and _SPACE.fullmatch(text, fault.pos):
                    break
                # A record cut at the end of its line is noticed only on the next.
                line = fault.lineno if "\n" in text[at : fault.pos].rstrip() else line
                problem = f"is not valid JSON ({fault.msg.removesuffix(' at')})"
            elif isinstance(fault, ValueError):
                problem = "has a number with too many digits"
            line += first_line - 1
            raise InputError(f"{name} line {line} {problem}. Mend or remove it.") from None
        values.append(value)
        at = end
    return values, at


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
