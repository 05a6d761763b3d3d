"""Excel workbooks, in and out."""

from __future__ import annotations

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from twinsift.errors import InputError, import_extra
from twinsift.io.cells import column_of, text_of
from twinsift.io.formats import check_unpacked, read_bytes
from twinsift.io.header import HEADER_ROWS, find_header, headed_table
from twinsift.io.table import Table, quoted

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_CELLS = 200_000_000
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_EXACT = 10**15
_OTHERWISE = "Write .parquet, .csv or .jsonl instead."


def read_workbook(path: Path, wanted: Sequence[str]) -> list[Table]:
    """A table for each visible sheet that has the most telling of the wanted columns."""
    calamine = import_extra("python_calamine", "excel", "Reading .xlsx")
    data = read_bytes(path)
    try:
        _check_size(path, data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    except (calamine.CalamineError, *_DAMAGED) as fault:
        raise InputError(
            f"{path} is not a readable workbook ({fault}). Save it as .xlsx, with no password."
        ) from None
    headers = {
        name: find_header(rows[:HEADER_ROWS], wanted) for name, rows in sheets.items() if rows
    }
    if not headers:
        return [Table.of(str(path), pl.DataFrame())]
    best = max(headers, key=lambda name: headers[name].odds)
    chosen = [best]
    if any(headers[best].known):
        telling = headers[best].known.index(True)
        chosen = [name for name, header in headers.items() if header.known[telling]]
    tables = []
    for name in chosen:
        cells = zip(*sheets[name][headers[name].row :], strict=True)
        columns = [list(map(_value, column)) for column in cells]
        tables.append(
            headed_table(
                f"{path} sheet {quoted([name])}" if len(sheets) > 1 else str(path),
                [text_of(column[0]) or "" for column in columns],
                [_column(column[1:]) for column in columns],
            )
        )
    others = [f"{path} sheet {quoted([name])}" for name in headers if name not in chosen]
    return [replace(tables[0], passed_over=others), *tables[1:]]


def _check_size(path: Path, data: bytes) -> None:
    """The reader holds a sheet's whole rectangle, so one far-off cell can exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(path, sum(entry.file_size for entry in archive.infolist()), len(data))
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((code - 64) * 26**at for at, code in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MOST_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}; "
                        f"the limit is {MOST_CELLS:,} cells. Delete the unused rows and columns."
                    )


def _value(cell: Any) -> Any:
    """A sheet stores every number as a float, and an empty cell is read as an empty string."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    return None if cell == "" else cell


def _column(values: list[Any]) -> pl.Series:
    if {date, datetime} <= set(map(type, values)):
        # A time at midnight is read as a bare date.
        values = [datetime(v.year, v.month, v.day) if type(v) is date else v for v in values]
    return column_of(values)


def write_workbook(path: Path, stream: IO[bytes], frames: Iterable[pl.DataFrame]) -> None:
    """One sheet. Whatever Excel would round or reinterpret is written as text."""
    xlsxwriter = import_extra("xlsxwriter", "excel", "Writing .xlsx")
    # XlsxWriter leaves its archive open when a write fails, so that is made in memory.
    archive = io.BytesIO()
    with TemporaryDirectory() as scratch, _as_os_error(xlsxwriter.exceptions.FileCreateError):
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with xlsxwriter.Workbook(archive, options) as book:
            # The time of writing would make each run's bytes differ.
            book.set_properties({"created": datetime(2000, 1, 1)})
            sheet = book.add_worksheet()
            styles = {
                date: book.add_format({"num_format": "yyyy-mm-dd"}),
                datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            }
            row = 0
            for frame in frames:
                header = [frame.columns] if row == 0 else []
                if row + len(header) + frame.height > MOST_ROWS or frame.width > MOST_COLUMNS:
                    raise InputError(
                        f"{path} would exceed a sheet's {MOST_ROWS:,} rows or {MOST_COLUMNS:,} "
                        f"columns. {_OTHERWISE}"
                    )
                for values in chain(header, frame.iter_rows()):
                    for at, value in enumerate(values):
                        if not _write_cell(sheet, row, at, value, styles):
                            raise InputError(
                                f"{path} row {row + 1}, column {quoted([frame.columns[at]])} would "
                                f"exceed a cell's {MOST_CHARACTERS:,} characters. {_OTHERWISE}"
                            )
                    row += 1
    stream.write(archive.getbuffer())


@contextmanager
def _as_os_error(wrapper: type[Exception]) -> Iterator[None]:
    try:
        yield
    except wrapper as fault:
        raise fault.args[0] from None


def _write_cell(sheet: Any, row: int, at: int, value: Any, styles: dict[Any, Any]) -> bool:
    """Whether the value fits."""
    if isinstance(value, bool):
        sheet.write_boolean(row, at, value)
    elif _is_exact_number(value):
        sheet.write_number(row, at, value)
    elif type(value) in styles and _is_exact_date(value):
        sheet.write_datetime(row, at, value, styles[type(value)])
    elif (text := text_of(value)) is not None:
        # Excel counts UTF-16 units.
        if len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
            return False
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own rich-text markup, unless it is in pieces.
            sheet.write_rich_string(row, at, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, at, text)
    return True


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= 15
    return isinstance(value, int) and abs(value) < _EXACT


def _is_exact_date(value: date) -> bool:
    """A sheet has no time zones, nothing under a millisecond, and nothing before 1900."""
    if isinstance(value, datetime) and (value.tzinfo or value.microsecond % 1000):
        return False
    return value.year > 1900
