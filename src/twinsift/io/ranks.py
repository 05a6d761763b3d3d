"""What a column sorts by: numbers and dates stored as text sort as what they spell."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from twinsift.io.cells import as_spelling, as_text, firsts
from twinsift.io.dates import as_times, telling_times
from twinsift.io.table import CellError, quoted

_MEND = "Write numbers as 1234.5, and leave the cell empty where there is none."
_NUMBER = (
    r"(?i)^[+-]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:{point}\d*)?"
    r"|{point}\d+)(?:e[+-]?\d+)?|inf|infinity)$"
)
_DATE = (
    r"(?i)\d{4} ?[-./年년] ?\d\d? ?[-./月월] ?\d|\d[./-] ?\d\d?[./-] ?\d{4}|\d[/-]\d\d?[/-]\d\d"
    r"|\b\d\d\.\d\d\.\d\d\b|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d"
)


def as_ranks(column: pl.Series, counts: Sequence[int] = ()) -> pl.Series:
    """Numbers, times or strings, and null where the value is missing.

    A part of a column needs the `telling_ranks` of the whole beside it, and the sum of its `tally`.
    """
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.Datetime, pl.Date):
        return as_times(column)
    if column.dtype.is_numeric():
        return column
    if not _is_spelt(column):
        return column.to_physical().cast(pl.Int64)
    text = as_spelling(column)
    filled, dates, *numeric = counts or _tally(text, [])
    if dates > filled / 2:
        return as_times(text)
    readings = _readings(text)
    numeric = numeric or [numbers.count() for numbers in readings]
    whole = [numbers for numbers in readings if numbers.null_count() == text.null_count()]
    if len(whole) == 2 and not whole[0].rank("dense").equals(whole[1].rank("dense")):
        row = (whole[0] != whole[1]).arg_true()[0]
        raise CellError(
            row,
            f"{quoted([text[row]])} is ambiguous: its mark may set off thousands or decimals. "
            "Write 1234 for the one, or 1.2340 for the other.",
        )
    if whole:
        return whole[0]
    if max(numeric) >= filled / 2:
        numbers = readings[numeric.index(max(numeric))]
        row = (numbers.is_null() & text.is_not_null()).arg_true()[0]
        raise CellError(row, f"{quoted([text[row]])} is not a number like the others. {_MEND}")
    return as_text(column).set(text.is_null(), None)


def tally(column: pl.Series) -> list[int]:
    """How many cells are filled, look like dates, and are numbers in each reading."""
    if not _is_spelt(column):
        return []
    text = as_spelling(column)
    return _tally(text, _readings(text))


def telling_ranks(column: pl.Series) -> list[int]:
    """Rows beside which any part of the column is read as it is in the whole."""
    if not _is_spelt(column):
        return []
    text = as_spelling(column)
    rows, filled, (one, other) = telling_times(text), text.is_not_null(), _readings(text)
    for numbers, plain in zip((one, other), _plain(text), strict=True):
        fraction = numbers.is_not_null() & plain.cast(pl.Int64, strict=False).is_null()
        rows += firsts(filled, filled & numbers.is_null(), fraction)
    if one.count() == other.count() == text.count():
        # Two readings can differ in their order only by one of these.
        rows += ((one != other) & text.is_first_distinct()).arg_true().to_list()
    return rows


def _is_spelt(column: pl.Series) -> bool:
    ordered = (pl.Datetime, pl.Date, pl.Boolean, pl.Duration, pl.Time, pl.Enum)
    return not column.dtype.is_numeric() and column.dtype not in ordered


def _tally(text: pl.Series, readings: list[pl.Series]) -> list[int]:
    return [text.count(), int(text.str.contains(_DATE).sum()), *map(pl.Series.count, readings)]


def _readings(text: pl.Series) -> list[pl.Series]:
    return list(map(_numbers, _plain(text)))


def _plain(text: pl.Series) -> list[pl.Series]:
    """With a point and then a comma for the decimal mark. Null where that spells no number."""
    figures = text.str.replace_all(r"[\s'’%\p{Sc}]", "").str.replace("−", "-")
    return [
        figures.set(~figures.str.contains(_NUMBER.format(point=point, group=group)), None)
        .str.replace_all(group, "")
        .str.replace(point, ".")
        for point, group in ((r"\.", ","), (",", r"\."))
    ]


def _numbers(plain: pl.Series) -> pl.Series:
    # Floats would tie ids and times that have over 15 digits.
    integers = plain.cast(pl.Int64, strict=False)
    if integers.null_count() == plain.null_count():
        return integers
    return plain.cast(pl.Float64, strict=False)
