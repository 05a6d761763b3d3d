"""Objects in memory as tables. No library is imported: its objects are known by their class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import column_of
from twinsift.io.records import table_of
from twinsift.io.table import Mask, Table, quoted

Take = Callable[[Mask], Any]


def _is(data: Any, package: str, *names: str) -> bool:
    return any(
        kind.__module__.partition(".")[0] == package and kind.__name__ in names
        for kind in type(data).__mro__
    )


def is_frame(data: Any) -> bool:
    """Whether this is a library's table or array, which is not to be walked row by row."""
    packages = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return (
        bool(packages & {"numpy", "pandas", "polars", "pyarrow"})
        or _is(data, "datasets", "Dataset")
        or is_dask(data)
    )


def is_dask(data: Any) -> bool:
    """Whether this is a Dask DataFrame or Series."""
    return _is(data, "dask", "DataFrame", "Series")


def is_future(task: Any) -> bool:
    """Whether this stands for something that a Dask cluster holds."""
    return _is(task, "distributed", "Future")


def partitions_of(data: Any) -> list[Any]:
    """Dask's delayed partitions, which give their rows in one order wherever they are computed."""
    import dask

    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        return list(data.to_delayed())


def take_from_dask(data: Any, parts: Iterable[Any], masks: Iterable[Mask]) -> Any:
    """The chosen rows of each partition, lazily. The graph holds a bit for each row."""
    import dask
    import dask.dataframe as dd

    chosen = [
        dask.delayed(_chosen)(part, np.packbits(mask), len(mask))
        for part, mask in zip(parts, masks, strict=True)
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(chosen, meta=data._meta, verify_meta=False)


def _chosen(part: Any, bits: Any, height: int) -> Any:
    if len(part) != height:
        raise InputError("The Dask DataFrame changed after it was read. Persist it, and run again.")
    return part.iloc[np.unpackbits(bits, count=height).astype(bool)]


def adapt(data: Any, name: str) -> tuple[Table, Take]:
    """The table of an object, and a way to pick rows from it in its own type."""

    def bare(column: Callable[[], pl.Series]) -> Table:
        return Table(name, ["text"], len(data), lambda _: column(), bare=True)

    def headed(names: Iterable[Any], column: Callable[[int], pl.Series]) -> Table:
        return Table(name, list(map(str, names)), len(data), column)

    # Rows are taken later, and the caller may have sorted or cut its own object by then.
    if _is(data, "pandas", "DataFrame", "Series"):
        data = data.copy(deep=False)
    elif isinstance(data, np.ndarray):
        data = data.copy()
    if isinstance(data, list | tuple):
        kind = tuple if isinstance(data, tuple) else list
        return table_of(name, data), lambda mask: kind(compress(data, mask.tolist()))
    if isinstance(data, pl.LazyFrame):
        table, take = adapt(data.collect(), name)
        return table, lambda mask: take(mask).lazy()
    if is_dask(data):
        import dask
        import pandas as pd

        parts = partitions_of(data)
        frames = dask.compute(*parts)
        ends = np.cumsum(list(map(len, frames)))[:-1]
        table, _ = adapt(pd.concat(frames), name)
        return table, lambda mask: take_from_dask(data, parts, np.split(mask, ends))
    if isinstance(data, pl.DataFrame):
        frame = data.clone()
        return Table.of(name, frame), lambda mask: frame.filter(pl.Series(mask))
    if isinstance(data, pl.Series):
        return bare(lambda: data), lambda mask: data.filter(pl.Series(mask))
    if isinstance(data, np.ndarray) and data.ndim == 1:
        return table_of(name, data.tolist()), lambda mask: data[mask]
    if _is(data, "pandas", "DataFrame"):
        table = headed(data.columns, lambda at: _from_pandas(data.iloc[:, at]))
        return table, lambda mask: data.iloc[mask]
    if _is(data, "pandas", "Series", "Index", "ExtensionArray"):
        return bare(lambda: _from_pandas(data)), lambda mask: data[mask]
    if _is(data, "pyarrow", "Table", "RecordBatch"):
        return headed(data.column_names, lambda at: pl.Series(data.column(at))), data.filter
    if _is(data, "pyarrow", "Array", "ChunkedArray"):
        return bare(lambda: pl.Series(data)), data.filter
    if _is(data, "datasets", "Dataset"):
        arrow = data.with_format("arrow")
        table = headed(
            data.column_names,
            lambda at: pl.Series(arrow.select_columns(data.column_names[at])[:].column(0)),
        )
        return table, lambda mask: data.select(np.flatnonzero(mask))
    mend = "Pass a list of strings or dicts, a pandas, polars or pyarrow table, or a path."
    if isinstance(data, Mapping):
        mend = f"Pass one of its values ({quoted(list(data))}), or a table made of them."
    raise InputError(f"Cannot read {name}, which is of type {type(data).__name__}. {mend}")


def _from_pandas(column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow for most types, and refuses mixed objects."""
    array = getattr(column, "array", column)
    if _is(array, "pandas", "ArrowExtensionArray"):
        return pl.Series(array.__arrow_array__())
    if getattr(array, "tz", None) is not None:
        return pl.Series(array.tz_convert(None).as_unit("us").to_numpy()).dt.replace_time_zone(
            "UTC"
        )
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return pl.Series(array.as_unit("us").to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(array.to_numpy(), nan_to_null=True)
    return column_of(array.astype(object).tolist())
