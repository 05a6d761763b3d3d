"""A durable index that deduplicates a stream as it arrives."""

from __future__ import annotations

import os
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import polars as pl

from twinsift.io import Outputs
from twinsift.io.cells import as_label, column_of
from twinsift.io.marks import read_marks
from twinsift.io.table import Found
from twinsift.live import events, intake, story_store, story_views, tables
from twinsift.live.engine import Engine
from twinsift.live.events import CursorError
from twinsift.live.intake import Batch
from twinsift.live.remembered import embeds, settled
from twinsift.live.store import LISTED, Store, StoreError, listed
from twinsift.locations import S3, destination
from twinsift.news import checked_count
from twinsift.settings import Settings
from twinsift.settings.values import several

__all__ = ["Batch", "CursorError", "Index", "StoreError"]

_KEPT = "SELECT seq FROM items WHERE owner IS NULL AND grp = ?1"
_HEAD = f"({_KEPT} AND seq = ?1 UNION {_KEPT} AND grp != seq)"  # The kept row of a group.


class Index:
    """One SQLite file, made on first use. Threads may share it, and processes may take turns.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, Index(f"{folder}/news.db") as index:
    ...     first = index.add([{"id": "a", "text": "Red fox"}])
    ...     index.add([{"id": "b", "text": "red fox!"}])["duplicate_of"].to_list()
    ['a']

    It takes the settings of `dedupe`, but no reference set, and remembers them. Also:

    window: items expire once the stream is this far past their date ("6h").
    representatives: "sticky" keeps a kept item while it lives; "replace" equals a batch run.
    stories: True also groups the items into stories, by `breadth`, `within` and `model`.
    freshness, half_life, penalty: the bonus and the penalty in an item's weight.
    """

    def __init__(self, path: str | os.PathLike[str], **settings: Any) -> None:
        Settings().update(settings)  # A wrong one should leave no file behind.
        self._store = Store(Path(path).expanduser())
        try:
            with self._store.transaction():
                is_new = self._store.is_new
            with self._store.transaction(write=is_new):
                self.settings = settled(self._store, settings)
            self._engine = Engine(self._store, self.settings)
            if self.settings.decisions is not None:
                self.mark(self.settings.decisions)
        except BaseException:
            self._store.close()
            raise

    def __repr__(self) -> str:
        return f"<twinsift.Index {self._store.path}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Everything is on disk already. This folds SQLite's log into the one file."""
        with self._engine.lock:
            self._store.close()

    def __len__(self) -> int:
        with self._engine.reading() as state:
            return state.live

    def __contains__(self, item_id: Any) -> bool:
        return len(self.table([item_id])) > 0

    def add(self, items: Any) -> pl.DataFrame:
        """Store items, and give their rows of the table once they are on disk. All, or none.

        An id that is there already updates its item, and with the same content changes nothing.
        """
        return self.add_all([self.check(items)])[0]

    def query(self, items: Any) -> pl.DataFrame:
        """What `add` would answer. Nothing is stored."""
        return self._take([self.check(items)], keep=False)[0]

    def check(self, items: Any, *, found: Found | None = None) -> Batch:
        """Read items, fetch their pictures and embed them, without holding the index up.

        With `found`, the items are a stranger's, and name no file on this machine.
        """
        if isinstance(items, Batch):
            return items
        reading = self.settings
        if reading.stories and reading.vectors is not None:  # They are read if a rule asks.
            reading = replace(reading, match={**reading.match, "semantic": 1.0})
        batch, cells = intake.read([items] if isinstance(items, dict) else items, reading, found)
        if not cells and not embeds(self.settings):
            return batch
        with self._engine.reading():
            known = self._store.among("id", batch.rows["id"].drop_nulls().unique(), pictures=True)
        return intake.completed(batch, cells, known, self.settings, embed=embeds(self.settings))

    def add_all(self, batches: list[Batch]) -> list[pl.DataFrame]:
        """`add` for each checked batch in turn, with one write to the disk."""
        return self._take(batches, keep=True)

    def remove(self, ids: Any) -> int:
        """Take items out and regroup their members. Says how many of the ids were there."""
        with self._engine.writing() as state:
            leaving = self._store.among("id", names := _names(ids))
            self._engine.change(state, leaving=leaving)
            expired = story_store.forget(self._store, names) if self.settings.stories else 0
        return len(leaving) + expired

    def mark(self, pairs: Any) -> None:
        """Remember pairs of ids as "not duplicates", and part those that share a group.

        It takes `(a, b)` pairs, or a file as a report saves it. The ids need not be there yet.
        """
        marks = read_marks(pairs).filter(pl.col("id_a") != pl.col("id_b"))
        both_ways = [*marks.select("id_a", "id_b").rows(), *marks.select("id_b", "id_a").rows()]
        with self._engine.writing() as state:
            self._store.run_each("INSERT OR IGNORE INTO marks VALUES (?, ?)", both_ways)
            # The later of the two leaves its group, unless it is the one kept.
            together = (
                "a.grp = b.grp AND b.owner IS NOT NULL AND (a.owner IS NULL OR a.seq < b.seq)"
            )
            if self.settings.representatives == "replace":
                together = "true"
            loosened = self._store.rows(
                "seq IN (SELECT b.seq FROM marks JOIN items a ON a.id = marks.a JOIN items b"
                f" ON b.id = marks.b WHERE marks.a IN {LISTED} AND {together})",
                listed(name for name, _ in both_ways),
            )
            self._engine.change(state, loosened=loosened)

    def expire(self) -> None:
        """Let undated items go whose window has passed. Every change does this too."""
        with self._engine.writing() as state:
            self._engine.change(state)

    def table(self, ids: Any = None) -> pl.DataFrame:
        """The rows of the live items, or of those of these ids, in the order of the stream."""
        with self._engine.reading() as state:
            where = ("true",) if ids is None else (f"own.id IN {LISTED}", listed(_names(ids)))
            return self._engine.shown(tables.standing(self._store, *where), state)

    export = table

    def items(self, ids: Any = None) -> pl.DataFrame:
        """Likewise, the items themselves, with all their columns but pictures and vectors."""
        with self._engine.reading():
            rows = self._store.rows("true") if ids is None else self._store.among("id", _names(ids))
        return tables.contents(rows.sort("seq"), self.settings)

    def group(self, group: int) -> pl.DataFrame:
        """The rows of a group, or of the one that it was merged into. Empty if it is gone."""
        with self._engine.reading() as state:
            where = f"own.seq = {_HEAD} OR own.owner = {_HEAD}"
            rows = tables.standing(self._store, where, self._group_now(group))
            return self._engine.shown(rows, state)

    def stories(self, limit: int | None = None) -> pl.DataFrame:
        """A row for each live story, the best first. Without that setting, each group is one."""
        return self._snapshot().stories(_limit(limit))

    def feed(self, per_story: int = 5, limit: int | None = None) -> pl.DataFrame:
        """For so many stories, the earliest live report and then the most distinct others."""
        return self._snapshot().feed(checked_count("per_story", per_story), _limit(limit))

    def atom(self, per_story: int = 5, limit: int | None = None) -> bytes:
        """The feed as an Atom document. An entry keeps its id for the life of its story."""
        with self._engine.reading():
            names = self._store.path.name, self._store.get("token")
        return self._snapshot().atom(checked_count("per_story", per_story), _limit(limit), *names)

    def story(self, story_id: int) -> pl.DataFrame:
        """The live and the latest expired items of a story, or of the one that it was merged into.

        The columns are `id`, `story`, `title`, `url`, `source`, `published` and `live`.
        """
        with self._engine.reading():
            if self.settings.stories:
                found = "story = ?", story_store.resolved(self._store, _number(story_id))
            else:
                found = f"seq = {_HEAD} OR owner = {_HEAD}", self._group_now(story_id)
            return story_views.members(self._store, self.settings, *found)

    def related(self, item_id: Any) -> pl.DataFrame:
        """The `story` of an item, which may have expired. Empty if it is unknown."""
        with self._engine.reading():
            return self.story(story_views.story_of(self._store, self.settings, _names([item_id])))

    def html(self) -> str:
        """The report of the live items as one page. Changes can go on while it is made."""
        from twinsift.live.page import Page  # Other uses need not import Jinja.

        return Page.of(self._engine).html()

    def report(self, path: str | os.PathLike[str] | S3) -> None:
        """Write that page."""
        target = destination(path)
        with Outputs([], [self._store.path], [target]) as outputs:
            outputs.write_bytes(target, self.html().encode())

    @property
    def cursor(self) -> int:
        """The number of the latest event."""
        with self._engine.reading() as state:
            return state.cursor

    def events(self, after: int | None = None, limit: int = 10_000) -> list[dict[str, Any]]:
        """What changed after this cursor, or from the oldest event that is kept."""
        with self._engine.reading():
            return events.read(self._store, None if after is None else _number(after), limit)

    def reload(self) -> None:
        """Read the store now, and the corpus's latest weights. The first change otherwise does."""
        with self._engine.reading():
            self._store.changed_elsewhere()
            self._engine.load()

    def _snapshot(self) -> story_views.Snapshot:
        with self._engine.reading():
            return story_views.Snapshot(story_views.rows(self._store, self.settings), self.settings)

    def _group_now(self, group: int) -> int:
        query = "SELECT ifnull((SELECT new FROM merged_groups WHERE old = ?1), ?1)"
        return int(self._store.run(query, _number(group)).fetchone()[0])

    def _take(self, batches: list[Batch], *, keep: bool) -> list[pl.DataFrame]:
        table = self._engine.take(pl.concat([batch.rows for batch in batches]), keep=keep)
        starts = accumulate(map(len, batches), initial=0)
        parts = zip(batches, map(table.slice, starts, map(len, batches)), strict=True)
        return [part if b.ids is None else part.with_columns(id=b.ids) for b, part in parts]


def _names(ids: Any) -> list[str]:
    return as_label(column_of(several(ids))).drop_nulls().to_list()


def _limit(value: Any) -> int | None:
    return None if value is None else checked_count("limit", value)


def _number(value: Any) -> int:
    """SQLite's integers have 64 bits, and no group or event has a larger number."""
    return min(max(int(value), -1), 2**63 - 1)
