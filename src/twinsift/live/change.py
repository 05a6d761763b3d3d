"""One change to an index: gather the rows that it touches, regroup them, and write them."""

from __future__ import annotations

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.live import outcome, replaced, sticky
from twinsift.live.clock import DAY, NEVER, TOO_LATE, expiry
from twinsift.live.lookup import Lookup
from twinsift.live.rows import SCHEMA, filled, numbers, only
from twinsift.live.scene import Scene, matcher_of
from twinsift.live.stage import Stage
from twinsift.live.state import State
from twinsift.live.store import Store

__all__ = ["Change", "State"]


class _Exits(NamedTuple):
    """The rows that leave, by their `seq`."""

    ends: dict[int, int]
    """The step before which each does."""
    removed: Ints
    """Those that the caller removes or updates."""
    updated: Ints
    updates: Ints

    def write_in(self, scene: Scene) -> None:
        scene.ends[scene.place_of(np.array([*self.ends], np.int64))] = [*self.ends.values()]
        old, new = scene.place_of(self.updated), scene.place_of(self.updates)
        in_time = scene.ends[old] == scene.step[new]  # Or else it has expired by then.
        scene.removed |= np.isin(scene.seq, self.removed)
        scene.removed[old], scene.successor[old[in_time]] = in_time, new[in_time]


class Change:
    """Reads the store and decides. Nothing changes until `write`."""

    def __init__(self, store: Store, lookup: Lookup, state: State, now: int) -> None:
        self._store, self._lookup, self._state, self._now = store, lookup, state, now
        self._settings, self._stage = lookup.settings, Stage(store, lookup)
        self._window = (self._settings.window or timedelta(0)) // timedelta(microseconds=1)
        self._is_sticky = self._settings.representatives == "sticky"

    def decide(self, new: pl.DataFrame, leaving: pl.DataFrame, loosened: pl.DataFrame) -> Scene:
        """`leaving` are the stored rows that are removed, or that `new` ones update.

        The `loosened` are stored rows that a mark parts from their groups.
        """
        self._pictures = new["picture"]
        self._lookup.describe(new)
        new, times = self._arriving(new)
        self._stage.bring(leaving, loosened)
        if self._window:
            self._stage.bring_expiring(times, self._window, self._now)
        exits = self._exits(new, times, leaving["seq"].to_numpy())
        scene = self._join(new, loosened, exits) if self._is_sticky else self._regroup(new, exits)
        if self._window:
            late = numbers(new["published"], NEVER) < times[: len(new)] - self._window
            scene.late = scene.places[scene.is_new][late]
            scene.note.scatter(scene.late, TOO_LATE)
        return scene

    def write(self, scene: Scene) -> None:
        """Store the outcome, and make the rows findable that later ones may join."""
        outcome.write(self._store, scene, self._state, self._pictures)
        were_members = scene.before[0] != scene.places
        wanted = (scene.is_new | were_members) & scene.kept if self._is_sticky else scene.is_new
        self._stage.make_findable(scene, wanted & (scene.ends == NEVER))

    def _arriving(self, new: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
        """The rows as they are stored, and the time of each step. No rows make one step."""
        state, count = self._state, len(new)
        times = state.clock.advance(new["published"].to_list(), self._window or DAY, self._now)
        seq, state.next_seq = np.arange(count) + state.next_seq, state.next_seq + count
        given = {"seq": seq, "grp": seq, "seen": times, "arrived": np.full(count, self._now)}
        columns = {name: pl.Series(values) for name, values in given.items()}
        columns["seen"] = only(columns["seen"], times != -NEVER)
        rows = filled(new.to_dict() | columns, count, SCHEMA)
        return rows, times if count else np.array([state.clock.time])

    def _exits(self, new: pl.DataFrame, times: Ints, leaving: Ints) -> _Exits:
        rows = pl.concat([self._stage.rows, new])
        seq, stored = rows["seq"].to_numpy(), len(rows) - len(new)
        step, ends = np.arange(len(rows)) - stored, np.full(len(rows), NEVER)
        if self._window:
            ends = np.maximum(
                expiry(rows, times, self._state.clock.start, self._window, self._now), step + 1
            )
        updated = updates = seq[:0]
        if len(leaving) or rows["id"].n_unique() < len(rows):
            versions = pl.DataFrame({"id": rows["id"], "step": step})
            following = pl.col("step").shift(-1, fill_value=-1).over("id")
            later = versions.select(following).to_series().to_numpy()
            has_update = later >= 0
            ends[np.isin(seq, leaving) & ~has_update] = 0
            ends[has_update] = np.minimum(ends, later)[has_update]
            updated, updates = seq[has_update], seq[stored + later[has_update]]
        steps = dict(zip(seq[ends < NEVER].tolist(), ends[ends < NEVER].tolist(), strict=True))
        return _Exits(steps, leaving, updated, updates)

    def _join(self, new: pl.DataFrame, loosened: pl.DataFrame, exits: _Exits) -> Scene:
        compared = self._stage.bring_neighbours(new, loosened, exits.ends)
        exits.write_in(scene := self._stage.scene(new))
        matcher = matcher_of(scene.items, scene.rows, self._settings)
        moved = np.isin(scene.seq, loosened["seq"].to_numpy())
        sticky.regroup(scene, matcher, np.isin(scene.seq, compared), moved)
        return scene

    def _regroup(self, new: pl.DataFrame, exits: _Exits) -> Scene:
        self._stage.bring_components(new)
        exits.write_in(scene := self._stage.scene(new))
        replaced.regroup(scene, self._settings, self._state.spare_seq)
        return scene
