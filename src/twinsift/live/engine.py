"""Transactions over a store, with the lookup in memory kept in step with it."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import chain, pairwise

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.live import events, story_change, story_store, tables
from twinsift.live.change import Change, State
from twinsift.live.clock import stretches
from twinsift.live.lookup import Lookup
from twinsift.live.rows import CONTENT, NONE
from twinsift.live.scene import Scene
from twinsift.live.store import LISTED, Store, StoreError, listed
from twinsift.live.story_lookup import COLUMNS, StoryLookup
from twinsift.settings import Settings

_STEPS = 2000  # With a window, one change of more steps than this costs more than two.
_LEAST_WASTE = 10_000
_NOTHING = NONE.with_columns(picture=pl.lit(None, pl.Binary))


def now() -> int:
    return time.time_ns() // 1000


class Engine:
    """Every use of the store goes through `reading` or `writing`, which threads take in turn."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings, self.lock = store, settings, threading.RLock()
        self._window = (settings.window or timedelta(0)) // timedelta(microseconds=1)
        self._lookup: Lookup | None = None
        self._stories: StoryLookup | None = None
        self._placed: list[story_store.Placed] = []
        self._provisional = False
        """Whether the lookups would be wrong if this transaction were undone."""

    @contextmanager
    def reading(self) -> Iterator[State]:
        with self.lock, self.store.transaction():
            yield State.of(self.store)

    @contextmanager
    def writing(self, *, keep: bool = True, locked: bool = True) -> Iterator[State]:
        """Without `keep` it is undone, and without `locked` other writers need not wait for it."""
        with self.lock:
            try:
                with self.store.transaction(write=locked, keep=keep):
                    state, lookup = State.of(self.store), self._lookup
                    wasteful = lookup and lookup.size > 3 * state.live + _LEAST_WASTE
                    if self.store.changed_elsewhere() or wasteful:
                        self._lookup = None
                    yield state
                self._provisional &= not keep
            finally:
                self._placed = []
                if self._provisional:
                    self._lookup, self._provisional = None, False

    def lookup(self) -> Lookup:
        """Inside `writing`."""
        return self._lookup or self.load()

    def load(self, coming: pl.DataFrame = NONE) -> Lookup:
        """Make the lookup anew. The weights of `tfidf` also learn from the `coming` rows."""
        try:
            return self._load(coming)
        except InputError as fault:  # Such as a corpus out of reach, which is no item's fault.
            raise StoreError(str(fault)) from None

    def _load(self, coming: pl.DataFrame) -> Lookup:
        settings, store, self._lookup = self.settings, self.store, None
        self._provisional, lookup = store.has_written, Lookup(replace(settings, progress=False))
        if "tfidf" in settings.match:
            lookup.learn(chain(store.scan(["title", "text"]), [coming]))
        if "image" in settings.match:
            for part in store.scan(["image", "picture"], "picture NOT NULL"):
                lookup.describe(part)
        wanted = "owner IS NULL" if settings.representatives == "sticky" else "true"
        for part in store.scan(lookup.columns, wanted):
            lookup.add(lookup.read(part), np.ones(len(part), np.bool_), part["seq"].to_numpy())
        if settings.stories:
            self._stories = StoryLookup(settings)
            for part in store.scan(COLUMNS, "owner IS NULL"):
                self._stories.add(part)
        self._lookup = lookup
        return lookup

    def change(
        self,
        state: State,
        new: pl.DataFrame = _NOTHING,
        leaving: pl.DataFrame = NONE,
        loosened: pl.DataFrame = NONE,
        *,
        write: bool = True,
    ) -> pl.DataFrame:
        """As `Change.decide`. Gives how the new rows stand."""
        lookup = self._lookup
        if lookup is None or len(new) > lookup.holds_for:
            lookup = self.load(new)
        change = Change(self.store, lookup, state, now())
        scene = change.decide(new, leaving, loosened)
        stories = self._stories if len(scene.seq) else None
        if stories:  # While the rows that leave are still stored: a new one may follow on them.
            self._placed.append(story_change.decide(self.store, stories, scene))
        if write:
            change.write(scene)
            lookup.holds_for -= len(new)
        if write and stories:
            self._write_stories(stories, scene, state)
        return tables.answers(scene)

    def _write_stories(self, lookup: StoryLookup, scene: Scene, state: State) -> None:
        placed, self._provisional = self._placed[-1], True
        story_change.write(self.store, lookup, scene, placed)
        if placed.merges:
            told = events.of_merged_stories(placed.merges)
            state.cursor = events.record(self.store, told, state.cursor, state.live)
            self.store.put("state", asdict(state))

    def take(self, rows: pl.DataFrame, *, keep: bool) -> pl.DataFrame:
        """Add rows in one transaction, or only say how they would stand."""
        # A query of several changes writes too. SQLite waits for another writer only at the start
        # of a transaction, and fails at once when a reader starts to write.
        locked = keep
        if not keep and self._window and len(rows) > 1:
            with self.reading() as state:
                locked = len(self._edges(rows, state)) > 2
        with self.writing(keep=keep, locked=locked) as state:
            edges = self._edges(rows, state)
            write = keep or len(edges) > 2
            self._check_vectors(rows, write)
            rows = _numbered(rows, state)
            parts = (rows[start:stop] for start, stop in pairwise(edges))
            found = [self._take(part, state, write) for part in parts]
            return self.shown(pl.concat([pl.DataFrame(schema=tables.STANDING), *found]), state)

    def _edges(self, rows: pl.DataFrame, state: State) -> list[int]:
        """Where rows are cut into changes. Within one, the clock does not go back."""
        edges = {0, len(rows)}
        if self._window:
            dates = rows["published"].to_list()
            times = replace(state.clock).advance(dates, self._window, now())
            edges.update(
                range(0, len(rows), _STEPS), (np.flatnonzero(np.diff(times) < 0) + 1).tolist()
            )
            if self.settings.representatives == "replace":
                edges.update(stretches(dates, self._window))
        return sorted(edges)

    def shown(self, standing: pl.DataFrame, state: State) -> pl.DataFrame:
        table = tables.table(standing, self.settings, state.clock.time, now())
        if not self.settings.stories:
            return table
        seq, written = standing["seq"].to_numpy(), self.store.has_written
        return table.hstack(story_store.columns(self.store, seq, self._placed, written=written))

    def _take(self, rows: pl.DataFrame, state: State, write: bool) -> pl.DataFrame:
        known = self.store.among("id", rows["id"].to_list())
        if not len(known) and rows["id"].n_unique() == len(rows):
            return self.change(state, rows, write=write)
        versions = pl.concat([each.select(*CONTENT, "vector") for each in (known, rows)])
        content = pl.struct(*CONTENT, *["vector"] * (self.settings.vectors is not None)).hash()
        differs = versions.select(content.ne_missing(content.shift()).over("id")).to_series()
        differs = differs.slice(len(known))
        if self._window:  # One that has expired by its turn comes again as a late item.
            dates = rows["published"]
            times = replace(state.clock).advance(
                dates.set(~differs, None).to_list(), self._window, now()
            )
            differs |= (dates < pl.Series(times - self._window)).fill_null(False)
        before = tables.standing(self.store, f"own.seq IN {LISTED}", listed(known["seq"]))
        new = rows.filter(differs)
        leaving = known.filter(pl.col("id").is_in(new["id"].implode()))
        found = self.change(state, new, leaving, write=write) if len(new) else before.clear()
        if write and rows["extra"].null_count() < len(rows):
            query = "UPDATE items SET extra = ?1 WHERE id = ?2 AND extra IS NOT ?1"
            self.store.run_each(query, rows.select("extra", "id").drop_nulls().rows())
        # An unchanged row is answered as its latest version was.
        answered = pl.concat([pl.repeat(True, len(before), eager=True), differs])
        places = pl.DataFrame({"id": pl.concat([before["id"], rows["id"]]), "own": answered})
        places = places.with_columns(at=pl.when("own").then(pl.col("own").cum_sum() - 1))
        latest = places.select(pl.col("at").forward_fill().over("id")).to_series()
        return pl.concat([before, found])[latest.slice(len(before))]

    def _check_vectors(self, rows: pl.DataFrame, write: bool) -> None:
        if self.settings.vectors is None:
            return
        stored = self.store.get("vector bytes")
        sizes = {*rows["vector"].drop_nulls().bin.size(), *filter(None, [stored])}
        if len(sizes) > 1:
            numbers = " and ".join(str(size // 4) for size in sorted(sizes))
            raise InputError(f"The index's vectors would have {numbers} numbers. Use one model.")
        if sizes and write and not stored:
            self.store.put("vector bytes", sizes.pop())


def _numbered(rows: pl.DataFrame, state: State) -> pl.DataFrame:
    """An item without an id gets the next whole number that no id has been."""
    numbers = rows["id"].cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    first = max(state.next_id, int(numbers.max(initial=-1, where=numbers < 2**62)) + 1)
    state.next_id = first + rows["id"].null_count()
    if state.next_id == first:
        return rows
    given = pl.int_range(first, state.next_id, eager=True).cast(pl.String)
    ids = rows["id"].clone().scatter(rows["id"].is_null().arg_true(), given)
    return rows.with_columns(ids, pl.col("is_int").fill_null(1))
