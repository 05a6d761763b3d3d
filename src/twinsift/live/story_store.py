"""The tables that an index with stories has besides. A story's id is its first report's `seq`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.live.rows import SCHEMA
from twinsift.live.store import LISTED, Store, listed

TABLES = """;
CREATE TABLE in_story (seq INTEGER PRIMARY KEY, story INTEGER NOT NULL, kept INTEGER NOT NULL);
CREATE INDEX story_members ON in_story (story, kept);
CREATE TABLE merged_stories (turn INTEGER PRIMARY KEY, old INTEGER UNIQUE, story INTEGER NOT NULL);
CREATE INDEX story_aliases ON merged_stories (story);
CREATE TABLE past (
    seq INTEGER PRIMARY KEY, story INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, is_int INTEGER,
    title TEXT, url TEXT, source TEXT, published INTEGER
);
CREATE INDEX story_past ON past (story)
"""
MOST_PAST, MOST_ALIASES = 200, 1000
"""A story that never ends keeps so many of its latest expired items, and of its former ids."""
PAST: dict[str, Any] = dict.fromkeys(("seq", "story"), pl.Int64)
PAST |= {name: SCHEMA[name] for name in ("id", "is_int", "title", "url", "source", "published")}
_TITLE, _SOURCE, _URL = 300, 100, 2000


class Placed(NamedTuple):
    """What one change decided of the rows that it touched."""

    seq: Ints
    story: Ints
    """Before the merges."""
    gained: Ints
    """1 for a row that comes to stay, and -1 for a stored one that leaves."""
    merges: dict[int, int]


def stories_of(store: Store, seq: Ints) -> Ints:
    """0 for a row that is not stored."""
    return _each(store, "ifnull((SELECT story FROM in_story WHERE seq = value), 0)", seq)


def sizes(store: Store, stories: Ints) -> Ints:
    return _each(store, "(SELECT count(*) FROM in_story WHERE story = value)", stories)


def _each(store: Store, answer: str, values: Ints) -> Ints:
    found = store.run(f"SELECT {answer} FROM json_each(?)", listed(values))
    return np.array([each for (each,) in found], np.int64)


def columns(store: Store, seq: Ints, changes: Sequence[Placed], *, written: bool) -> pl.DataFrame:
    """What the table gains after these changes, whose rows need not be in the store."""
    story = stories_of(store, seq)
    for change in changes:
        among = np.isin(seq, change.seq)
        story[among] = change.story[np.searchsorted(change.seq, seq[among])]
        story = _renamed(story, change.merges)
    names, which = np.unique(story, return_inverse=True)
    size = sizes(store, names)
    for change in () if written else changes:
        old = np.array([*change.merges], np.int64)
        gainers = _renamed(np.r_[change.story, old], change.merges)
        gains, among = np.r_[change.gained, sizes(store, old)], np.isin(gainers, names)
        np.add.at(size, np.searchsorted(names, gainers[among]), gains[among])
    return pl.DataFrame({"story": story, "story_size": size[which].clip(1)})


def _renamed(story: Ints, merges: dict[int, int]) -> Ints:
    return np.array([merges.get(each, each) for each in story.tolist()], np.int64)


def around(store: Store, near: Ints, sample: int, columns: Sequence[str]) -> pl.DataFrame:
    """These reports and the latest of their stories, each with its `story`."""
    schema = {"story": pl.Int64} | {name: SCHEMA[name] for name in ("seq", *columns)}
    latest = "SELECT seq FROM in_story WHERE story = value AND kept = 1 ORDER BY seq DESC LIMIT ?"
    query = f"SELECT seq FROM json_each(?) CROSS JOIN in_story WHERE seq IN ({latest})"
    others = store.run(query, listed(np.unique(stories_of(store, near))), sample).fetchall()
    query = f"SELECT {', '.join(schema)} FROM items JOIN in_story USING (seq) WHERE seq IN {LISTED}"
    return store.frame(schema, query, listed(np.union1d(near, np.array(others, np.int64))))


def place(store: Store, rows: pl.DataFrame) -> None:
    values = rows.select("seq", "story", "kept").rows()
    store.run_each("INSERT OR REPLACE INTO in_story VALUES (?, ?, ?)", values)


def brief(rows: pl.DataFrame) -> pl.DataFrame:
    """The columns of `PAST`. The start of a text stands in for a title."""
    title = pl.coalesce("title", "headline", "text").str.slice(0, _TITLE)
    url = pl.when(pl.col("url").str.len_bytes() <= _URL).then("url")
    return rows.with_columns(title, url, pl.col("source").str.slice(0, _SOURCE)).select(*PAST)


def retire(store: Store, gone: Ints, expired: pl.DataFrame) -> None:
    if len(gone):
        store.run(f"DELETE FROM in_story WHERE seq IN {LISTED}", listed(gone))
        marks = ", ".join("?" * len(PAST))
        store.run_each(f"INSERT OR REPLACE INTO past VALUES ({marks})", brief(expired).rows())


def forget(store: Store, ids: Iterable[str]) -> int:
    """Says how many of these ids were of expired items."""
    return store.run(f"DELETE FROM past WHERE id IN {LISTED}", listed(ids)).rowcount


def merge(store: Store, merges: dict[int, int]) -> None:
    for table in ("in_story", "past", "merged_stories"):
        store.run_each(f"UPDATE {table} SET story = ?2 WHERE story = ?1", merges.items())
    store.run_each("INSERT INTO merged_stories (old, story) VALUES (?, ?)", merges.items())


def prune(store: Store, stories: set[int]) -> None:
    """Drop what is over the limits in these stories, and all of one that has nothing live."""
    is_live = "EXISTS (SELECT 1 FROM in_story WHERE story = ?1)"
    for table, most in (("past", MOST_PAST), ("merged_stories", MOST_ALIASES)):
        latest = f"SELECT rowid FROM {table} WHERE story = ?1 ORDER BY rowid DESC"
        store.run_each(
            f"DELETE FROM {table} WHERE rowid IN ({latest} LIMIT -1 OFFSET {most} * {is_live})",
            ((story,) for story in stories),
        )


def resolved(store: Store, story: int) -> int:
    """The id that a story has now."""
    query = "SELECT ifnull((SELECT story FROM merged_stories WHERE old = ?1), ?1)"
    return int(store.run(query, story).fetchone()[0])
