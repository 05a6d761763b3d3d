"""What a report is made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.io import Source
from twinsift.io.cells import as_text
from twinsift.items import Items
from twinsift.settings import Settings


@dataclass(frozen=True)
class Run:
    """A finished run. Its items are known by their row; those of the reference come first."""

    items: Items
    settings: Settings
    table: pl.DataFrame
    source: Source
    reference: Source | None
    summary: str
    regroup: Callable[[Items, Settings], pl.DataFrame]
    """The table of other items, under other settings."""

    @cached_property
    def owner(self) -> Ints:
        return owners(self.items, self.table)


def owners(items: Items, table: pl.DataFrame) -> Ints:
    """For each item, the row of the item that the table keeps for it."""
    references = items.references
    group, keep = table["group"].fill_null(0).to_numpy(), table["keep"].to_numpy()
    kept = np.zeros(group.max(initial=0) + 1, np.int64)
    kept[group[keep]] = references + np.flatnonzero(keep)
    if references and (outside := table["in_reference"]).any():
        ids, wanted = as_text(items.id.head(references)), as_text(table["duplicate_of"])
        rows = dict(zip(ids, range(references), strict=True))
        kept[group[outside.to_numpy()]] = [rows[name] for name in wanted.filter(outside)]
    owner = np.arange(len(items))
    owner[references:][~keep] = kept[group[~keep]]
    return owner
