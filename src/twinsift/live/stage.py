"""Gathers the stored rows that one change can touch."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.live.clock import NEVER
from twinsift.live.lookup import Lookup
from twinsift.live.rows import NONE
from twinsift.live.scene import Scene
from twinsift.live.store import LISTED, Store, listed


class Stage:
    """Its `rows` grow until they are enough for a scene."""

    def __init__(self, store: Store, lookup: Lookup) -> None:
        self._store, self._lookup, self._settings = store, lookup, lookup.settings
        self.rows = NONE
        self._read: list[tuple[Ints, list[Any]]] = []

    def bring(self, *found: pl.DataFrame) -> None:
        if some := [rows for rows in found if len(rows)]:
            rows = pl.concat([self.rows, *some])
            is_first = len(rows) == len(some[0])
            self.rows = rows if is_first else rows.unique("seq", maintain_order=True)

    def bring_expiring(self, times: Ints, window: int, now: int) -> None:
        """The rows that may be out of the window by the last of these times."""
        due = (
            "seq IN (SELECT seq FROM items WHERE published < ?1"
            " UNION SELECT seq FROM items WHERE published > ?2 AND ifnull(seen < ?1, true)"
            " UNION SELECT seq FROM items WHERE published IS NULL AND arrived < ?3)"
        )
        first, last = int(times[0]), int(times[-1])
        self.bring(self._store.rows(due, last - window, first + window, now - window))

    def bring_neighbours(
        self, new: pl.DataFrame, loosened: pl.DataFrame, ends: dict[int, int]
    ) -> Ints:
        """The members that may lose their owner, and the kept rows that may be joined.

        `ends` has the step at which each leaving `seq` goes. Gives the `seq` of all to compare.
        """
        movers = new
        if ends or len(loosened):
            members = self._store.among("owner", [*ends])
            self.bring(members)
            outlives = [
                ends.get(a, NEVER) > ends[b] for a, b in members.select("seq", "owner").rows()
            ]
            movers = pl.concat(
                [members.filter(pl.Series(outlives, dtype=pl.Boolean)), loosened, new]
            )
        near = self._near(movers.unique("seq", maintain_order=True) if len(loosened) else movers)
        if "image" in self._settings.match and len(members := self._store.among("owner", near)):
            # With the new rows, the picture that they share may turn out to be a logo.
            self.bring(members)
            near = np.r_[near, members["seq"].to_numpy(), self._near(members)]
        self.bring(self._fetch(near))
        return np.r_[near, movers["seq"].to_numpy()]

    def bring_components(self, new: pl.DataFrame) -> None:
        """Every row that a chain of possible matches joins to a changed one."""
        frontier = pl.concat([self.rows, new])
        while len(frontier):
            # Under weights that have since changed, a member may no longer be near its owner.
            members = self._store.run(
                f"SELECT seq FROM items WHERE owner IN {LISTED}", listed(frontier["seq"].to_numpy())
            )
            bound = [*(seq for (seq,) in members), *frontier["owner"].drop_nulls()]
            frontier = self._fetch(np.r_[self._near(frontier), np.array(bound, np.int64)])
            self.bring(frontier)

    def scene(self, new: pl.DataFrame) -> Scene:
        """Of these rows, those that marks part from them, their owners, and the new ones."""
        marks = self._marks(pl.concat([self.rows["id"], new["id"]]))
        if marks and self._settings.representatives == "sticky":
            self.bring(self._store.among("id", [partner for _, partner in marks]))
        if self.rows["owner"].null_count() < len(self.rows):
            self.bring(self._fetch(self.rows["owner"].drop_nulls().to_numpy()))
        stored = self.rows if self.rows["seq"].is_sorted() else self.rows.sort("seq")
        members = f"SELECT owner, count(*), ifnull(min(rule), 0) FROM items WHERE owner IN {LISTED}"
        counts = self._store.run(f"{members} GROUP BY owner", listed(stored["seq"].to_numpy()))
        rows = pl.concat([stored, new], rechunk=True)
        return Scene(rows, self._lookup.items(rows), marks, counts.fetchall(), len(new))

    def make_findable(self, scene: Scene, wanted: Flags) -> None:
        """Add these rows of the scene to the lookup, as they were read to be looked up."""
        for seq, read in self._read:
            self._lookup.add(read, wanted[scene.place_of(seq)], seq)

    def _marks(self, ids: pl.Series) -> list[Any]:
        if self._store.run("SELECT 1 FROM marks").fetchone() is None:
            return []
        return self._store.run(f"SELECT * FROM marks WHERE a IN {LISTED}", listed(ids)).fetchall()

    def _fetch(self, seq: Ints) -> pl.DataFrame:
        """Those of these rows that are stored and not yet at hand."""
        wanted = np.setdiff1d(seq, self.rows["seq"].to_numpy())
        return self._store.among("seq", wanted) if len(wanted) else NONE

    def _near(self, rows: pl.DataFrame) -> Ints:
        self._read.append((rows["seq"].to_numpy(), self._lookup.read(rows)))
        return self._lookup.near(self._read[-1][1])
