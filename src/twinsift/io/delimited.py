"""CSV and TSV. polars reads a well-formed file, and a tolerant splitter reads any other."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.header import HEADER_ROWS, find_header, headed_table
from twinsift.io.table import Table

_SAMPLE = 2**17
_BLOCK = 2**22
_QUOTED = r'^"(?:[^"]|"")*"$'
_QUOTE, _CR, _LF = b'"\r\n'
Row = list[str | None]


@dataclass(frozen=True)
class _Dialect:
    separator: str
    """Empty for a file of one column."""
    padded: bool = False
    """Whether a space follows each separator."""


def read_delimited(name: str, data: bytes, usual: str, wanted: Sequence[str]) -> Table:
    """The table in UTF-8 `data`. Every value is a string. `usual` is the likeliest separator."""
    dialect, header, start = _sniff(name, data, usual, wanted)
    if not header:
        return Table.of(name, pl.DataFrame())
    frame = None
    if (dialect.separator or usual) == "\t" and data.find(b'"', start) >= 0:
        frame = _read_row_a_line(data, start, len(header))
    if frame is None and not dialect.padded and _well_formed(data, start, dialect.separator):
        with suppress(pl.exceptions.PolarsError):
            frame = _read_fast(data, start, dialect.separator, len(header), '"')
    if frame is None:
        frame = _read_tolerantly(name, data, start, dialect, len(header))
    return headed_table(name, header, frame.get_columns())


def _sniff(
    name: str, data: bytes, usual: str, wanted: Sequence[str]
) -> tuple[_Dialect, list[str], int]:
    """The dialect that gives the likeliest header, that header, and where the rows start."""
    sample = data[: max(_SAMPLE, data.find(b"\n") + 1)].decode(errors="ignore").encode()
    stated = re.match(rb'"?sep=([^\w"\r\n\x80-\xff])', sample, re.IGNORECASE)
    readings, faults = [], []
    for separator in stated[1].decode() if stated else dict.fromkeys(usual + ",;\t|"):
        rows: list[tuple[Row, int]] = []
        try:
            rows.extend(islice(_split(name, sample, 0, _Dialect(separator)), HEADER_ROWS))
        except InputError as fault:
            faults.append(str(fault))
        if any(any(cells) for cells, _ in rows):
            header = find_header([cells for cells, _ in rows], wanted)
            readings.append((header, separator, *rows[header.row]))
    if not readings:
        if faults:
            raise InputError(faults[0])
        return _Dialect(usual), [], 0
    _, separator, cells, start = max(readings, key=lambda reading: reading[0].odds)
    names = [cell or "" for cell in cells]
    if len(names) == 1:
        return _Dialect(""), names, start
    padded = all(cell.startswith(" ") for cell in names[1:])
    if padded:
        names = [cell.removeprefix(" ").strip('"') for cell in names]
    return _Dialect(separator, padded), names, start


def _split(name: str, data: bytes, start: int, dialect: _Dialect) -> Iterator[tuple[Row, int]]:
    """Each row, and where it ends. Quotes that do not wrap a whole field are part of its text."""
    separator = re.escape(dialect.separator)
    end = rf"({separator or '(?!)'}{' ?' * dialect.padded})|\r*\n|\r|\Z"
    field = re.compile(rf'(?:"((?:[^"]++|"")*+)" *|([^{separator}\r\n]*+))(?:{end})'.encode())
    row: Row = []
    for match in field.finditer(data, start):
        inside, plain, more = match.groups()
        if inside is not None:
            row.append(inside.replace(b'""', b'"').decode())
        elif plain.startswith(b'"') and plain.count(b'"') % 2:
            raise InputError(
                f"{name} line {_line(data, match.start())} opens a quote that is not closed at the "
                'end of its field. Close it, and write each quote inside the field as "".'
            )
        else:
            row.append(plain.decode() or None)
        if more is None:
            yield row, match.end()
            row = []


def _line(data: bytes, at: int) -> int:
    return 1 + (data.count(b"\n", 0, at) or data.count(b"\r", 0, at))


def _well_formed(data: bytes, start: int, separator: str) -> bool:
    """Whether quotes only wrap whole fields and no line ends in a bare CR.

    polars drops the quotes of `"a" and "b"` without a word, so it sees only files that pass.
    """
    if data[start - 1] != _LF:
        return False
    edge = np.zeros(256, dtype=bool)
    edge[[_QUOTE, _CR, _LF, *separator.encode()]] = True
    codes = np.frombuffer(data, dtype=np.uint8)
    inside = 0
    for at in range(start, len(data), _BLOCK):
        block = codes[at : at + _BLOCK]
        quotes = np.flatnonzero(block == _QUOTE) + at
        outer = np.concatenate([quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1])
        if not edge[codes.take(outer, mode="clip")].all():
            return False
        if data.find(b"\r", at, at + _BLOCK) >= 0:
            returns = np.flatnonzero(block == _CR) + at
            bare = returns[codes.take(returns + 1, mode="clip") != _LF]
            if ((np.searchsorted(quotes, bare) + inside) % 2 == 0).any():
                return False
        inside = (inside + len(quotes)) % 2
    return not inside


def _read_fast(
    data: bytes, start: int, separator: str, width: int, quote: str | None
) -> pl.DataFrame:
    return pl.read_csv(
        io.BytesIO(data),
        has_header=False,
        skip_lines=data.count(b"\n", 0, start),
        separator=separator or "\x1f",
        quote_char=quote,
        schema={str(at): pl.String for at in range(width)},
        raise_if_empty=False,
    )


def _read_row_a_line(data: bytes, start: int, width: int) -> pl.DataFrame | None:
    """A TSV file in which each line is a whole row, or None for any other.

    Most programs write TSV without quoting, so a quote there must not join two lines.
    """
    if data[start - 1] != _LF or (width == 1 and _well_formed(data, start, "")):
        return None
    lines = pl.read_lines(data).to_series().slice(data.count(b"\n", 0, start))
    if (
        (lines.str.count_matches("\t", literal=True) != width - 1) & lines.str.contains(r"[^ ]")
    ).any():
        return None
    del lines
    frame = _read_fast(data, start, "\t", width, None)
    cell = pl.all()
    if not all(
        frame.select((~cell.str.starts_with('"') | cell.str.contains(_QUOTED)).all()).row(0)
    ):
        return frame
    unquoted = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    return frame.select(pl.when(cell.str.starts_with('"')).then(unquoted).otherwise(cell))


def _read_tolerantly(
    name: str, data: bytes, start: int, dialect: _Dialect, width: int
) -> pl.DataFrame:
    rows: list[Row] = []
    widest = 0
    for row, end in _split(name, data, start, dialect):
        if any(cell is not None for cell in row):
            # An exporter that ends rows with a separator does so from the first row on.
            widest = widest or max(width, len(row))
            if len(row) > widest or any(row[width:]):
                raise InputError(
                    f"{name} line {_line(data, start)} has {len(row)} fields, but the header has "
                    f"{width}. Put quotes around each text that holds {dialect.separator!r}."
                )
            rows.append(row[:width] + [None] * (width - len(row)))
        start = end
    return pl.DataFrame(rows, {str(at): pl.String for at in range(width)}, orient="row")
