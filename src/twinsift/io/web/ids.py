"""Ids for web content, which may repeat an address or a guid through no fault of the user's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from twinsift.io.table import Table


def with_unique_ids(tables: Sequence[Table]) -> list[Table]:
    """The tables, with `#2`, `#3` and so on after each repeat of an id that pages or feeds gave."""
    given = {at: ids for at, table in enumerate(tables) if (ids := web_ids(table)) is not None}
    names = iter(numbered([name for ids in given.values() for name in ids.to_list()]))
    renamed = list(tables)
    for at, ids in given.items():
        unique = pl.Series("id", list(islice(names, len(ids))), pl.String)
        renamed[at] = replace(tables[at], column=_Renamed(tables[at], unique))
    return renamed


def web_ids(table: Table) -> pl.Series | None:
    """The ids as its pages or feed gave them, repeats and all. None for any other table."""
    if isinstance(table.column, _Renamed):
        return web_ids(table.column.table)
    return None if table.found is None else table.column(table.names.index("id"))


def stems(ids: pl.Series) -> pl.Series:
    """Ids can bear on each other's numbers only where these are equal."""
    return ids.str.replace(r"(?:#\d+)+$", "")


def numbered(ids: list[str]) -> list[str]:
    """The ids, with a number after each repeat."""
    taken = set(ids)
    counts: Counter[str] = Counter()

    def unique(name: str) -> str:
        counts[name] += 1
        if counts[name] == 1:
            return name
        while f"{name}#{counts[name]}" in taken:
            counts[name] += 1
        return f"{name}#{counts[name]}"

    return list(map(unique, ids))


@dataclass(frozen=True)
class _Renamed:
    table: Table
    ids: pl.Series

    def __call__(self, at: int) -> pl.Series:
        return self.ids if at == self.table.names.index("id") else self.table.column(at)
