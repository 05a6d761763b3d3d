"""Ids for web content, which may repeat an address or a guid through no fault of the user's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from twinsift.io.table import Table


def with_unique_ids(tables: Sequence[Table]) -> list[Table]:
    """The tables, with `#2`, `#3` and so on after each repeat of an id that pages or feeds gave."""
    given = {
        at: table.column(table.names.index("id")).to_list()
        for at, table in enumerate(tables)
        if table.found is not None
    }
    taken = {name for ids in given.values() for name in ids}
    counts: Counter[str] = Counter()

    def unique(name: str) -> str:
        counts[name] += 1
        if counts[name] == 1:
            return name
        while f"{name}#{counts[name]}" in taken:
            counts[name] += 1
        return f"{name}#{counts[name]}"

    return [
        _with_ids(table, list(map(unique, given[at]))) if at in given else table
        for at, table in enumerate(tables)
    ]


def _with_ids(table: Table, ids: list[str]) -> Table:
    column, place = pl.Series("id", ids, pl.String), table.names.index("id")
    return replace(table, column=lambda at: column if at == place else table.column(at))
