"""Any input as rows for an index."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io import Source, load
from twinsift.io.cells import as_label, as_text
from twinsift.io.dates import as_times
from twinsift.io.pictures import Cell, cells_of
from twinsift.io.table import CellError, Found, fold, quoted
from twinsift.io.web.downloads import Remote, download
from twinsift.io.writers import json_lines
from twinsift.live.rows import BESIDE, CONTENT, PICTURE, filled, packed
from twinsift.settings import Settings
from twinsift.text.texts import Texts
from twinsift.work import Work

_YEAR_1, _YEAR_10000 = np.array(["0001", "10000"], "datetime64[us]").astype(np.int64).tolist()
_ROLES = ("id", "text", "title", "url", "image", "time", "source", "html")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Batch:
    """Items that have been checked, with their pictures fetched and their texts embedded."""

    rows: pl.DataFrame
    """The `id` is null where the index is to number the item."""
    ids: pl.Series | None
    """As they were given."""

    def __len__(self) -> int:
        return len(self.rows)


def read(data: Any, settings: Settings, found: Found | None) -> tuple[Batch, list[Cell]]:
    """The rows without what is costly to make, and the cells of their pictures."""
    source = load(data, settings)
    if found is not None:
        source = replace(source, tables=[replace(table, found=found) for table in source.tables])
    view, names = source.view(settings), {role: settings.column(role) for role in _ROLES}
    given = {role: view.column(name) for role, name in names.items() if role != "image"}
    items = source.items(_reading(settings, view, names), numbered=True)
    columns: dict[str, Any] = {"title": items.title, "text": items.text, "within": items.within}
    if given["id"] is not None:
        columns["id"] = view.read(names["id"], "--id {}", _named)
        columns["is_int"] = _whole_numbers(given["id"])
    elif settings.id and len(source):
        view.read(settings.id, "--id {}", _named)  # Which says that there is no such column.
    if given["time"] is not None:
        columns["published"] = view.read(names["time"], "--time {}", _dates)
    columns["url"] = items.url if given["url"] is None else as_text(given["url"])
    columns["source"] = None if given["source"] is None else as_label(given["source"])
    columns["rank"] = None if items.rank is None else as_label(items.rank)
    if items.page is not None:
        columns["headline"], columns["failure"] = map(items.page.struct.field, ("title", "note"))
    if items.vectors is not None:
        columns["vector"] = packed(items.vectors.to_numpy())
    cells = [] if items.image is None else [*map(_content, cells_of(items.image))]
    columns["image"] = pl.Series([*map(_name, cells)], dtype=pl.String) if cells else None
    read = {*names.values(), str(settings.vectors)} - {names["image"] * (not cells)}
    columns["extra"] = _extra(source, {*map(fold, read)})
    rows = filled(columns, len(items), CONTENT | BESIDE | PICTURE)
    _check_repeats(rows, source.name)
    return Batch(rows, given["id"]), cells


def _reading(settings: Settings, view: Source, names: dict[str, str]) -> Settings:
    """A stream's items may lack what one rule reads, as long as another can read them."""

    def has(name: Any) -> bool:
        return any(table.find(name) for table in view.tables)

    has_text = has(names["text"]) or has(names["title"])
    needs = {rule: has(names[rule]) for rule in ("url", "title", "image")}
    needs |= {} if settings.vectors is None else {"semantic": has(settings.vectors)}
    match = {rule: at for rule, at in settings.match.items() if needs.get(rule, has_text)}
    if match and has_text:  # Texts are stored whether or not a rule reads them.
        match = {"near": 1.0} | match
    lacking: dict[str, Any] = {
        role: None for role, name in names.items() if match and not has(name)
    }
    lacking |= {} if has(settings.within) else {"within": None}
    lacking |= {} if has(settings.rank_column) else {"keep": "first"}
    return replace(settings, match=match or settings.match, window=None, **lacking)


def _named(ids: pl.Series) -> pl.Series:
    names = as_label(ids)
    if names.has_nulls():
        raise CellError(
            names.is_null().arg_true()[0], "the id is missing. Give one to all, or none."
        )
    if len(unfindable := names.str.contains("\0", literal=True).arg_true()):
        raise CellError(unfindable[0], "the id has a NUL character. Leave that out.")
    for row, given in enumerate(ids if ids.dtype == pl.Object else ()):
        if isinstance(given, str) and _SURROGATE.search(given):  # As text, all are the same.
            raise CellError(row, "the id has a lone surrogate. Write it as valid Unicode.")
    return names


def _dates(column: pl.Series) -> pl.Series:
    times = as_times(column).to_physical()
    if (odd := (times < _YEAR_1) | (times >= _YEAR_10000)).any():
        raise CellError(
            odd.arg_true()[0], "the date is not in the years 1 to 9999 in UTC. Correct it."
        )
    return times


def _whole_numbers(ids: pl.Series) -> pl.Series:
    flags = (
        [type(each) is int for each in ids] if ids.dtype == pl.Object else ids.dtype.is_integer()
    )
    return pl.Series(np.broadcast_to(flags, len(ids)).astype(np.int64))


def _content(cell: Cell) -> Cell:
    """A file is read now, for it may change or go."""
    try:
        return Path(cell).read_bytes() if isinstance(cell, str) and Path(cell).is_file() else cell
    except OSError:
        return cell


def _name(cell: Cell) -> str | None:
    if isinstance(cell, bytes):
        return f"sha256:{hashlib.sha256(cell).hexdigest()}"
    return cell.url if isinstance(cell, Remote) else cell


def _extra(source: Source, read: set[str]) -> pl.Series | None:
    if all(fold(name) in read for table in source.tables for name in table.names):
        return None
    rows = source.rows(np.ones(len(source), np.bool_))
    lines = b"".join(json_lines(rows.drop(name for name in rows.columns if fold(name) in read)))
    return pl.Series(lines.splitlines(), dtype=pl.Binary).cast(pl.String)


def _check_repeats(rows: pl.DataFrame, name: str) -> None:
    """An item may be delivered twice, but two items under one id would lose the first."""
    if rows["id"].has_nulls() or rows["id"].n_unique() == len(rows):
        return
    ids = rows.select(*CONTENT, "vector", "extra").unique(maintain_order=True)["id"]
    if len(twice := ids.filter(ids.is_duplicated())):
        raise InputError(
            f"{name} has different items with the id {quoted([twice[0]])}. Give each its own id, "
            "or add the later one on its own to update the first."
        )


def completed(
    batch: Batch, cells: list[Cell], known: pl.DataFrame, settings: Settings, *, embed: bool
) -> Batch:
    """With pictures and embeddings. Those of the `known` rows are used again if they fit."""
    rows = batch.rows
    before = rows.select("id").join(known, "id", "left", maintain_order="left")
    if cells:
        held = before["picture"].set(~before["image"].eq_missing(rows["image"]), None)
        rows = _with_pictures(rows, [a or b for a, b in zip(held, cells, strict=True)], settings)
    if embed:
        same = before["title"].eq_missing(rows["title"]) & before["text"].eq_missing(rows["text"])
        rows = rows.with_columns(_embedded(rows, before["vector"].set(~same, None), settings))
    return replace(batch, rows=rows)


def _with_pictures(rows: pl.DataFrame, cells: list[Cell], settings: Settings) -> pl.DataFrame:
    fetched = download((cell for cell in cells if isinstance(cell, Remote)), settings)

    def outcome(cell: Cell) -> tuple[bytes | None, str | None]:
        if isinstance(cell, Remote):
            failure = fetched[cell].failure
            return (
                (None, f"image not fetched ({failure})")
                if failure
                else (fetched[cell].path.read_bytes(), None)
            )
        return (None, "image file not found") if isinstance(cell, str) else (cell, None)

    found = pl.DataFrame([*map(outcome, cells)], {"a": pl.Binary, "b": pl.String}, orient="row")
    return rows.with_columns(picture=found["a"], failure=found["b"].fill_null(rows["failure"]))


def _embedded(rows: pl.DataFrame, held: pl.Series, settings: Settings) -> pl.Series:
    from twinsift.encoders.text import read

    lacking, cells = held.is_null().arg_true().to_numpy(), held.to_list()
    texts = Texts([rows["title"], rows["text"]], settings).strings(lacking)
    reading = read(texts, settings, Work(settings.threads, settings.progress), {})
    legible = np.flatnonzero(reading.readable)
    for row, cell in zip(lacking[legible], packed(reading.embed(legible)), strict=True):
        cells[row] = cell
    return pl.Series("vector", cells, pl.Binary)
