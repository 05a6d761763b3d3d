"""Dates in any common spelling, as times in UTC."""

from __future__ import annotations

import re
from datetime import UTC, datetime

import polars as pl

from twinsift.io.cells import as_spelling, firsts
from twinsift.io.table import CellError, quoted

_TIME = pl.Datetime("us", "UTC")
_MEND = "Write dates as 2024-01-31 or 2024-01-31T09:30:00Z."
_YEAR_LAST = (
    r"^(?:\p{L}+\.?,? )?(?<a>\d\d?)(?<mark>[./-]) ?(?<b>\d\d?)[./-] ?(?<year>\d{4}|\d\d)\b"
    r",?(?<rest>.*)$"
)
_YEAR_FIRST = r"^(\d{4}) ?[-./年년] ?(\d\d?) ?[-./月월] ?(\d\d?)[日일.]?(?:T|,? +|$)"
_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %I:%M:%S %p",
    "%Y-%m-%d %I:%M %p",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %z %Y",
)
# Hours east of UTC. CST is North America's, as in mail and feeds. IST is left out: it names three.
_ZONES = {
    "UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10,
    "AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6,
    "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
_DAY = 86_400_000_000
_EXCEL_DAY_OF_1970 = 25_569


def as_times(column: pl.Series) -> pl.Series:
    """Times in UTC, and null for an empty cell. A time without a zone is taken as UTC."""
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").cast(_TIME)
    if column.dtype in (pl.Datetime, pl.Date):
        return column.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
    given = as_spelling(column)
    numbers = _numbers(given)
    times = _from_numbers(given, numbers)
    text = given.set(numbers.is_not_null(), None)
    text = _year_first(text).str.replace(_YEAR_FIRST, "$1-$2-$3 ").str.strip_chars_end()
    text = text.str.replace(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT)$", "$1 +0000")
    for spelling in _FORMATS:
        left = text.set(times.is_not_null(), None)
        if left.null_count() == len(left):
            break
        read = left.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False)
        # chrono reads a two-digit year as one of the first century.
        times = times.fill_null(read.set(read.dt.year() < 100, None))
    left = text.set(times.is_not_null(), None)
    parsed = {value: _parse(value) for value in left.drop_nulls().unique()}
    if parsed:
        times = times.fill_null(pl.Series([parsed.get(value) for value in left], dtype=_TIME))
    if len(unread := (times.is_null() & given.is_not_null()).arg_true()):
        raise CellError(unread[0], f"{quoted([given[unread[0]]])} is not a readable date. {_MEND}")
    return times


def telling_times(column: pl.Series) -> list[int]:
    """A few rows beside which any part of the column is read as it is in the whole."""
    if column.dtype in (pl.Datetime, pl.Date):
        return []
    given = as_spelling(column)
    numbers = _numbers(given)
    extremes = (numbers == numbers.min(), numbers == numbers.max()) if numbers.count() else ()
    signs = _order_signs(_year_last(given.set(numbers.is_not_null(), None)))
    return firsts(*extremes, numbers.is_nan(), *signs)


def lenient_time(text: str | None) -> datetime | None:
    """One date on its own, as a web page gives it. None unless it can mean only one thing."""
    if not text or len(text) > 100 or not re.search(r"^\d{4}\D?\d\d\D?\d|[A-Za-z]{3}", text):
        return None
    return _parse(text)


def _numbers(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _from_numbers(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Years, compact dates, Excel's day numbers or epoch times, by the range of the column."""
    if numbers.null_count() == len(numbers):
        return pl.Series(dtype=_TIME).clear(len(numbers))
    digits = text.str.strip_suffix(".0")
    for low, high, rest in ((1500, 2200, "0101000000"), (15e6, 22e6, "000000"), (15e12, 22e12, "")):
        if numbers.is_between(low, high).all():
            return (digits + rest).str.to_datetime(
                "%Y%m%d%H%M%S", time_unit="us", time_zone="UTC", strict=False
            )
    number = pl.lit(numbers)
    if numbers.is_between(10_000, 80_000).all():
        micros = ((number - _EXCEL_DAY_OF_1970) * _DAY).round(0) / 1000
        micros = micros.round(0) * 1000
    else:
        micros = number / 1000
        for below, scale in ((1e17, 1), (1e14, 10**3), (1e11, 10**6)):
            micros = pl.when(number.abs() < below).then(number * scale).otherwise(micros)
    return pl.select(micros.round(0).cast(pl.Int64, strict=False).cast(_TIME)).to_series()


def _year_last(text: pl.Series) -> pl.DataFrame:
    parts = text.str.extract_groups(_YEAR_LAST).struct.unnest()
    return parts.with_columns(pl.col("a", "b", "year").cast(pl.Int32))


def _order_signs(parts: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Where the day is first, where the month is, and where the order matters."""
    a, b = parts["a"], parts["b"]
    # Nobody puts the month first between points.
    return a > 12, b > 12, (a != b) & (parts["mark"] != ".")


def _year_first(text: pl.Series) -> pl.Series:
    """Rewrite 31/01/2024 and 1/31/24, whose order of day and month the whole column settles."""
    found = text.str.contains(_YEAR_LAST)
    if not found.any():
        return text
    parts = _year_last(text)
    a, b, year = parts["a"], parts["b"], parts["year"]
    day_first, month_first, open_rows = (sign.arg_true() for sign in _order_signs(parts))
    if len(day_first) and len(month_first) and day_first[0] != month_first[0]:
        raise CellError(
            month_first[0],
            f"{quoted([text[month_first[0]]])} has the month first, but "
            f"{quoted([text[day_first[0]]])} has the day first. {_MEND}",
        )
    if len(open_rows) and not len(day_first) and not len(month_first):
        raise CellError(
            open_rows[0],
            f"{quoted([text[open_rows[0]]])} is ambiguous: no date in the column shows whether the "
            f"day or the month is first. {_MEND}",
        )
    day, month = (b, a) if len(month_first) else (a, b)
    year = year + (year < 100).cast(pl.Int32) * 1900 + (year < 69).cast(pl.Int32) * 100
    iso = pl.format("{}-{}-{}{}", year, month, day, parts["rest"])
    return pl.select(iso).to_series().fill_null(text)


def _parse(text: str) -> datetime | None:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        return offset if offset is not None or name is None else _ZONES[name] * 3600

    text = text.partition(" (")[0] if text.endswith(" Time)") else text
    # dateutil reads GMT+2 as POSIX does, two hours behind, and people mean ahead.
    for name in ("GMT", "UTC"):
        text = text.replace(f"{name}+", "+").replace(f"{name}-", "-")
    try:
        time = parser.parse(text, default=datetime(4, 1, 1), tzinfos=zone)
        if time.year == 4:
            return None
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, KeyError):
        return None
