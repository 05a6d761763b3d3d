"""The stored items whose pictures may match those of new ones."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings


class Pictures:
    """The `image` rule's own search, over all of them. Their descriptors stay in the memo."""

    def __init__(self, settings: Settings, memo: dict[Any, Any]) -> None:
        self._settings, self._memo = (
            replace(settings, match={"image": settings.match["image"]}),
            memo,
        )
        self._cells: list[pl.Series] = []
        self._keys = np.zeros(0, np.int64)

    def read(self, items: Items) -> pl.Series:
        assert items.image is not None
        return items.image

    def near(self, cells: pl.Series) -> Ints:
        if not len(self._keys) or not len(cells):
            return self._keys[:0]
        matcher, rows = self._matcher(pl.concat([*self._cells, cells]))
        search, found = matcher.search(rows[: len(self._keys)]), [rows[:0]]
        probes = rows[len(self._keys) :]
        for _, pairs in search.sweep(probes[matcher.possible[probes]]):
            found.append(pairs.b)
            search.retire(pairs.b)
        return self._keys[np.concatenate(found)]

    def add(self, cells: pl.Series, wanted: Flags, keys: Ints) -> None:
        some = wanted & cells.struct.field("path").is_not_null().to_numpy()
        self._cells = [pl.concat([*self._cells, cells.filter(some)], rechunk=True)]
        self._keys = np.r_[self._keys, keys[some]]

    def describe(self, cells: pl.Series) -> None:
        """Decode these cells, which have their content. From then on their names will do."""
        self._matcher(cells)

    def _matcher(self, cells: pl.Series) -> tuple[Matcher, Ints]:
        rows = np.arange(len(cells))
        matcher = Matcher(Items(pl.Series(rows), image=cells, memo=self._memo), self._settings)
        matcher.prepare(rows)
        return matcher, rows
