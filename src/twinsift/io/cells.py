"""Python values as polars columns, and any column as text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

_UNFIT = (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError)
_NO_VALUE = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "\\n"]


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or one of pandas' markers of a gap."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def column_of(values: Sequence[Any]) -> pl.Series:
    """The values unchanged: in a polars type if they all have one, else as objects."""
    if isinstance(next((value for value in values if value is not None), ""), str):
        with suppress(*_UNFIT):
            return pl.Series(values, dtype=pl.String)
    values = [_unwrapped(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and not kinds & {dict, list, tuple}:
        for dtype in (pl.Int64, pl.UInt64) if kinds == {int} else (None if kinds else pl.String,):
            with suppress(*_UNFIT):
                column = pl.Series(values, dtype=dtype)
                # polars would move times from several zones into one.
                if column.dtype != pl.Datetime or len({v.tzinfo for v in values if v}) == 1:
                    return column
    return objects(values)


def _unwrapped(value: Any) -> Any:
    if is_missing(value):
        return None
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def objects(values: Sequence[Any]) -> pl.Series:
    """A column that holds the Python objects themselves."""
    return pl.Series(values, dtype=pl.Object)


def typed(column: pl.Series) -> pl.Series:
    """A column of objects in a polars type, if one gives every value back equal."""
    if column.dtype == pl.Object:
        values = column.to_list()
        with suppress(*_UNFIT, pl.exceptions.PanicException):
            native = pl.Series(column.name, values, strict=False)
            if native.to_list() == values:
                return native
    return column


def stack(columns: Sequence[pl.Series]) -> pl.Series:
    """The columns end to end, with no value converted to suit the others."""
    filled = [column for column in columns if column.null_count() < len(column)]
    dtypes = {column.dtype for column in filled or columns[:1]}
    if len(columns) == 1:
        return columns[0]
    if len(dtypes) == 1 and pl.Object not in dtypes:
        dtype = dtypes.pop()
        return pl.concat(
            column if column.dtype == dtype else pl.Series(dtype=dtype).clear(len(column))
            for column in columns
        )
    return column_of([value for column in columns for value in column.to_list()])


def as_stacked(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """One of the columns that `stack` gives this type, as it would be there."""
    if column.dtype == dtype:
        return column
    return pl.Series(column.name, list(map(_unwrapped, column.to_list())), dtype=dtype)


def firsts(*flags: pl.Series) -> list[int]:
    """The first row of each that is true, if any is."""
    return [row for each in flags for row in each.arg_true().head(1)]


def to_json(value: Any) -> str:
    """JSON on one line, safe to encode as UTF-8."""
    text = _ENCODER.encode(value)
    # A lone surrogate has no UTF-8 form, and this writes it as the escape that JSON has for it.
    return text.encode(errors="backslashreplace").decode()


def _for_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_for_json)


def text_of(value: Any) -> str | None:
    """A cell as text. A nested value is its JSON."""
    if is_missing(value):
        return None
    if isinstance(value, dict | list | tuple | bool | np.ndarray):
        return to_json(value)
    text = value if isinstance(value, str) else str(_for_json(value))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def needs_python(dtype: pl.DataType) -> bool:
    """Whether polars has no text for values of this type."""
    return dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration)


def as_text(column: pl.Series) -> pl.Series:
    """Each value's text, and null for a missing one."""
    if needs_python(column.dtype):
        return pl.Series(column.name, list(map(text_of, column.to_list())), dtype=pl.String)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def as_label(column: pl.Series) -> pl.Series:
    """Text that is equal where two cells name the same thing, and null for a blank."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = as_text(column).str.strip_chars()
    if column.dtype != pl.String:
        # A column with a gap has 1.0 where another has 1.
        text = text.str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set(text == "", None)


def as_spelling(column: pl.Series) -> pl.Series:
    """Dates or numbers as trimmed text, and null where a cell says that it has no value."""
    text = as_text(column).str.normalize("NFKC").str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_NO_VALUE), None)
