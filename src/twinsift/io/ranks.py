"""What a column sorts by: numbers and dates stored as text sort as what they spell."""

from __future__ import annotations

import polars as pl

from twinsift.io.cells import as_spelling, as_text
from twinsift.io.dates import as_times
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


def as_ranks(column: pl.Series) -> pl.Series:
    """Numbers, times or strings, and null where the value is missing."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.Datetime, pl.Date):
        return as_times(column)
    if column.dtype.is_numeric():
        return column
    if column.dtype in (pl.Boolean, pl.Duration, pl.Time, pl.Enum):
        return column.to_physical().cast(pl.Int64)
    text = as_spelling(column)
    half = (len(text) - text.null_count()) / 2
    if text.str.contains(_DATE).sum() > half:
        return as_times(text)
    figures = text.str.replace_all(r"[\s'’%\p{Sc}]", "").str.replace("−", "-")
    readings = [_numbers(figures, r"\.", ","), _numbers(figures, ",", r"\.")]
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
    numbers = min(readings, key=pl.Series.null_count)
    if len(numbers) - numbers.null_count() >= half:
        row = (numbers.is_null() & text.is_not_null()).arg_true()[0]
        raise CellError(row, f"{quoted([text[row]])} is not a number like the others. {_MEND}")
    return as_text(column).set(text.is_null(), None)


def _numbers(text: pl.Series, point: str, group: str) -> pl.Series:
    """The numbers that the texts spell with these marks, and null where they spell none."""
    fits = text.str.contains(_NUMBER.format(point=point, group=group))
    plain = text.set(~fits, None).str.replace_all(group, "").str.replace(point, ".")
    # Floats would tie ids and times that have over 15 digits.
    integers = plain.cast(pl.Int64, strict=False)
    if integers.null_count() == plain.null_count():
        return integers
    return plain.cast(pl.Float64, strict=False)
