"""Labelled pairs as items that any rule can read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags
from twinsift.calibration.scope import CONTENT
from twinsift.errors import InputError
from twinsift.io import Source, load
from twinsift.io.cells import as_spelling
from twinsift.io.table import Table, fold, quoted
from twinsift.items import Items
from twinsift.locations import Place, destination
from twinsift.settings import Settings

_SIDES = ("_a", "_b")
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_LABELS |= dict.fromkeys(("0", "0.0", "false", "no"), False)


@dataclass(frozen=True)
class Labelled:
    """Of n pairs, pair i is the items i and n + i."""

    items: Items
    labels: Flags
    source: Source

    def sides(self) -> pl.DataFrame:
        """What the rule reads of each pair, as `text_a`, `text_b` and the like."""
        count, columns = len(self.labels), self.items.columns()
        if "image" in columns:
            columns["image"] = self._picture_paths()
        return pl.DataFrame(
            {
                name + side: columns[name].slice(at * count, count)
                for name in CONTENT
                if name in columns
                for at, side in enumerate(_SIDES)
            }
        )

    def inputs(self) -> list[Place]:
        """The files that were read."""
        return [*self.source.files, *map(destination, self._picture_paths().drop_nulls())]

    def _picture_paths(self) -> pl.Series:
        """Null where a picture was given as its bytes."""
        pictures = self.items.image
        paths = [] if pictures is None else pictures.struct.field("path").to_list()
        return pl.Series([at and self.source.staging.named(at) for at in paths], dtype=pl.String)


def read_pairs(data: Any, settings: Settings) -> Labelled:
    """Each side goes through the reader of items, so it is read just as `dedupe` reads it."""
    names = {field: settings.column(field) for field in CONTENT}
    # Readers look for these names to tell a header row, or the sheet that holds the data.
    headers = {field: name + _SIDES[0] for field, name in names.items()}
    source = load(_with_names(data), settings.update(headers | {"id": "label"}))
    if not len(source):
        raise InputError(f"{source.name} has no pairs. Give rows of text_a, text_b and label.")
    tables = [table for table in source.tables if table.height]
    sides = [_side(table, side, names, settings) for side in _SIDES for table in tables]
    labels = np.concatenate([_labels(table) for table in tables])
    if labels.all() or not labels.any():
        have, lack = ("1", "are not") if labels.any() else ("0", "are")
        raise InputError(
            f"Every label in {source.name} is {have}, and a threshold needs both kinds. "
            f"Add pairs that {lack} duplicates."
        )
    return Labelled(replace(source, tables=sides).items(settings), labels, source)


def _with_names(data: Any) -> Any:
    """(a, b, label) rows as records. Any other input stays as it is."""
    data = list(data) if isinstance(data, Iterator) else data
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = data.tolist()
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple)):
        return data
    for at, row in enumerate(data):
        if not isinstance(row, list | tuple) or len(row) != 3:
            raise InputError(
                f"Pair {at} (counting from 0) is not three values. Give (a, b, label)."
            )
    return [{"text_a": a, "text_b": b, "label": label} for a, b, label in data]


def _side(table: Table, side: str, names: dict[str, str], settings: Settings) -> Table:
    """The columns of one side, under the names that they have in a table of items."""
    (rule,) = settings.match
    stems = [name.rpartition("_")[0] for name in map(fold, table.names) if name.endswith(_SIDES)]
    # An item may be in several pairs, so its id is not unique here.
    found = {stem: stem + side for stem in stems if stem != "id"}
    text, title = fold(names["text"]), fold(names["title"])
    if rule in names:
        wanted = fold(names[rule])
        if wanted not in found and text in found and not getattr(settings, rule):
            found[wanted] = found.pop(text)
    else:
        titles_alone = title in found and text not in found and not settings.text
        wanted = fold(settings.vectors or (title if titles_alone else text))
    if wanted not in found:
        raise _lacks(table, wanted + side)
    columns = list(found.values())
    return replace(table, names=list(found), column=lambda at: _column(table, columns[at]))


def _column(table: Table, name: str) -> pl.Series:
    column = table.get(name)
    if column is None:
        raise _lacks(table, name)
    return column


def _lacks(table: Table, missing: str) -> InputError:
    has = "no header" if table.bare else quoted(table.names)
    return InputError(
        f"{table.name} has no column {quoted([missing])}; it has {has}. "
        "Labelled pairs need the columns text_a, text_b and label."
    )


def _labels(table: Table) -> Flags:
    given = _column(table, "label")
    spelt = as_spelling(given).str.to_lowercase()
    labels = spelt.replace_strict(_LABELS, default=None, return_dtype=pl.Boolean)
    if labels.has_nulls():
        row = labels.is_null().arg_true()[0]
        shown = "missing" if spelt[row] is None else quoted(given.slice(row, 1).to_list())
        raise InputError(
            f"{table.name} row {row} (counting from 0): the label is {shown}. "
            "Use 1 or 0, true or false, or yes or no."
        )
    return labels.to_numpy()
