"""CSV and TSV. polars reads a well-formed file, and a tolerant splitter reads any other."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.header import HEADER_ROWS, find_header, headed_table
from twinsift.io.lines import Text, breaks, occurrences
from twinsift.io.table import Table

_SAMPLE = 2**17
_BLOCK = 2**22
_QUOTED = r'^"(?:[^"]|"")*"$'
_BLANK_LINES = re.compile(rb"(?: *\r?(?:\n|\Z))+")
_OPEN = re.compile(rb'"(?:[^"]++|"")*+')
_FENCE = re.compile(rb"(?:^|[\r\n])```+\w* *[\r\n]")
_QUOTE, _CR, _LF = b'"\r\n'
Row = list[str | None]


@dataclass(frozen=True)
class _Dialect:
    separator: str
    """Empty for a file of one column."""
    padded: bool = False
    """Whether a space follows each separator."""


@dataclass(frozen=True)
class _Layout:
    """How the rows of one file are read."""

    name: str
    dialect: _Dialect
    width: int
    widest: int
    """The fields of the first row: an exporter that ends rows with a separator does so there."""
    row_a_line: bool = False
    """Most programs write TSV without quoting, so a quote there must not join two lines."""
    unquote: bool = False
    fenced: bool = False
    """Whether a Markdown fence opens above the header, so that the closing one is no row."""


class _Unfinished(InputError):
    """A quote that is still open where the data ends."""


def read_delimited(name: str, data: bytes, usual: str, wanted: Sequence[str]) -> Table:
    """The table in UTF-8 `data`. Every value is a string. `usual` is the likeliest separator."""
    dialect, header, start = _sniff(name, data, usual, wanted)
    if not header:
        return Table.of(name, pl.DataFrame())
    layout = _layout(name, data, start, dialect, len(header))
    if (dialect.separator or usual) == "\t" and data[start - 1] == _LF:
        layout = _with_quoting(layout, lambda: [(data, start)])
    return headed_table(name, header, _read(layout, data, start, 1, False)[0].get_columns())


def delimited_tables(text: Text, usual: str, wanted: Sequence[str]) -> Iterator[Table]:
    """The same table in parts. What depends on all the rows takes a reading of its own."""
    name, head = text.name, text.head
    dialect, header, start = _sniff(name, head, usual, wanted)
    if not header:
        return
    layout = _layout(name, head, start, dialect, len(header))
    # Each chunk goes below a line break, as the rows of a whole file do.
    if (dialect.separator or usual) == "\t" and head[start - 1] == _LF:
        lines = replace(text, only_lf=True)
        layout = _with_quoting(layout, lambda: ((b"\n" + c, 1) for c, _ in lines.chunks(start)))
        text = lines if layout.row_a_line else text

    def read(chunk: bytes, line: int, more: bool) -> tuple[pl.DataFrame, int]:
        frame, end = _read(layout, b"\n" + chunk, 1, line - 1, more)
        return frame, end - 1

    empty = {at for at, title in enumerate(header) if not title.strip()}
    for frame in text.parts(read, start) if empty else ():
        if not (empty := {at for at in empty if frame[:, at].null_count() == frame.height}):
            break
    kept = [at for at in range(len(header)) if at not in empty]
    for frame in text.parts(read, start):
        # Under a number, a column with no name stays though it is empty in this part.
        table = headed_table(name, list(map(str, kept)), [frame[:, at] for at in kept])
        yield replace(table, names=[header[at] for at in kept])


def _read(
    layout: _Layout, data: bytes, start: int, first_line: int, more: bool
) -> tuple[pl.DataFrame, int]:
    """The rows, and where they end. If `more` data follows, the last may be unfinished."""
    frame, end = _read_lines(layout, data, start, first_line, more)
    if layout.fenced:
        others = (pl.col(name).is_null() for name in frame.columns[1:])
        frame = frame.remove(pl.first().str.contains(r"^```+\s*$"), *others)
    return frame, end


def _read_lines(
    layout: _Layout, data: bytes, start: int, first_line: int, more: bool
) -> tuple[pl.DataFrame, int]:
    if layout.row_a_line:
        frame, cell = _read_row_a_line(data, start, layout.width), pl.all()
        if layout.unquote:
            inside = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
            frame = frame.select(pl.when(cell.str.starts_with('"')).then(inside).otherwise(cell))
        return frame, len(data)
    whole, separator = data[: _outside_quotes(data)] if more else data, layout.dialect.separator
    if not layout.dialect.padded and len(whole) > start and _well_formed(whole, start, separator):
        with suppress(pl.exceptions.PolarsError):
            return _read_fast(whole, start, separator, layout.width, '"'), len(whole)
    return _read_tolerantly(layout, data, start, first_line, more)


def _outside_quotes(data: bytes) -> int:
    """The end of the last line that has an even number of quotes before it."""
    end, quotes = len(data), occurrences(b'"', data, len(data))
    while quotes % 2:
        before = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        end, quotes = before, quotes - data.count(b'"', before, end)
    return end


def _layout(name: str, data: bytes, start: int, dialect: _Dialect, width: int) -> _Layout:
    widest = _first_width(data, start, dialect, width)
    return _Layout(name, dialect, width, widest, fenced=bool(_FENCE.search(data, 0, start)))


def _first_width(data: bytes, start: int, dialect: _Dialect, width: int) -> int:
    with suppress(InputError):  # Whatever reads that row will say so.
        for row, _ in _split("", data, start, dialect):
            if any(cell is not None for cell in row):
                return max(width, len(row))
    return width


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


def _split(
    name: str, data: bytes, start: int, dialect: _Dialect, first_line: int = 1
) -> Iterator[tuple[Row, int]]:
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
            line = first_line + breaks(data, match.start())
            raise (_Unfinished if _OPEN.fullmatch(data, match.start()) else InputError)(
                f"{name} line {line} opens a quote that is not closed at the end of its field. "
                'Close it, and write each quote inside the field as "".'
            )
        else:
            row.append(plain.decode() or None)
        if more is None:
            yield row, match.end()
            row = []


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


def _read_row_a_line(data: bytes, start: int, width: int) -> pl.DataFrame:
    # polars takes the number of fields from the first line, so that must not be a blank one.
    if width > 1 and (blank := _BLANK_LINES.match(data, start)):
        start = blank.end()
    if start == len(data):
        return pl.DataFrame(schema={str(at): pl.String for at in range(width)})
    return _read_fast(data, start, "\t", width, None)


def _with_quoting(layout: _Layout, chunks: Callable[[], Iterable[tuple[bytes, int]]]) -> _Layout:
    """The layout of a TSV file, in which each line may be a whole row whatever its quotes."""
    if not any(data.find(b'"', start) >= 0 for data, start in chunks()):
        return layout
    cell, unquote, well_formed, inside = pl.all(), True, layout.width == 1, b""
    for data, start in chunks():
        lines = pl.read_lines(data).to_series().slice(data.count(b"\n", 0, start))
        tabs = lines.str.count_matches("\t", literal=True)
        if ((tabs != layout.width - 1) & lines.str.contains(r"[^ ]")).any():
            return layout
        del lines
        if well_formed:
            # A field that spans two chunks is closed in one and opened again in the next.
            rows = b"\n" + inside + data[start:]
            inside = b'"' * (rows.count(b'"') % 2)
            well_formed = _well_formed(rows + inside, 1, "")
        if unquote:
            wrapped = ~cell.str.starts_with('"') | cell.str.contains(_QUOTED)
            frame = _read_row_a_line(data, start, layout.width)
            unquote = all(frame.select(wrapped.all()).row(0))
    return replace(layout, row_a_line=not well_formed or bool(inside), unquote=unquote)


def _read_tolerantly(
    layout: _Layout, data: bytes, start: int, first_line: int, more: bool
) -> tuple[pl.DataFrame, int]:
    name, dialect, width = layout.name, layout.dialect, layout.width
    rows: list[Row] = []
    with suppress(_Unfinished) if more else nullcontext():
        for row, end in _split(name, data, start, dialect, first_line):
            if any(cell is not None for cell in row):
                if len(row) > layout.widest or any(row[width:]):
                    raise InputError(
                        f"{name} line {first_line + breaks(data, start)} has {len(row)} fields, "
                        f"but the header has {width}. Put quotes around each text that holds "
                        f"{dialect.separator!r}."
                    )
                rows.append(row[:width] + [None] * (width - len(row)))
            start = end
    return pl.DataFrame(rows, {str(at): pl.String for at in range(width)}, orient="row"), start
