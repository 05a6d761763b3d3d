"""An index's stories as frames and feeds. Without the setting `stories`, each group is one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.group.table import Outcome
from twinsift.items import Items
from twinsift.live import story_store
from twinsift.live.rows import SCHEMA
from twinsift.live.store import Store
from twinsift.live.story_lookup import days_of, texts_of
from twinsift.live.tables import given_ids
from twinsift.match.matcher import Matcher, Pairs
from twinsift.settings import Settings
from twinsift.story.atom import atom
from twinsift.story.catalogue import Catalogue
from twinsift.story.evidence import Weights
from twinsift.story.reports import Reports, span_of
from twinsift.story.terms import read_terms

_READ = ["seq", "owner", "id", "is_int", "title", "headline", "text", "url", "source"]
_READ += ["published", "arrived"]
_TIME = pl.Datetime("us", "UTC")


def rows(store: Store, settings: Settings, where: str = "true", *values: Any) -> pl.DataFrame:
    """What readers are shown of these live items, and their `story`."""
    story, joined = ("story", "JOIN in_story USING (seq)") if settings.stories else ("grp", "")
    query = f"SELECT {story}, {', '.join(_READ)} FROM items {joined} WHERE {where} ORDER BY seq"
    return store.frame({"story": pl.Int64} | {name: SCHEMA[name] for name in _READ}, query, *values)


def story_of(store: Store, settings: Settings, names: list[str]) -> int:
    """Of the item with the first of these ids, live or expired. 0 if there is none."""
    query = "SELECT grp FROM items WHERE id = ?1"
    if settings.stories:
        query = "SELECT story FROM items JOIN in_story USING (seq) WHERE id = ?1"
        query += " UNION SELECT story FROM past WHERE id = ?1"
    found = store.run(query, next(iter(names), None)).fetchone()
    return int(found[0]) if found else 0


def members(store: Store, settings: Settings, where: str, story: int) -> pl.DataFrame:
    """The live items that `where` finds by this id, and its expired ones, in the stream's order."""
    found = story_store.brief(rows(store, settings, where, story)).with_columns(live=True)
    if settings.stories:
        past = store.frame(story_store.PAST, "SELECT * FROM past WHERE story = ?", story)
        found = pl.concat([past.with_columns(live=False), found]).sort("seq")
    ids, time = given_ids(found["id"], found["is_int"]), pl.col("published").cast(_TIME)
    return found.select("story", "title", "url", "source", time, "live").insert_column(0, ids)


class _Unprepared(Matcher):
    """Reads only the few items that it is asked about."""

    def judge(self, a: Ints, b: Ints, *args: Any, **options: Any) -> Pairs:
        self.prepare(np.union1d(a, b))
        return super().judge(a, b, *args, **options)


@dataclass(frozen=True)
class Snapshot:
    """The live items at one moment. Nothing here reads the store, so nothing holds it up."""

    rows: pl.DataFrame
    settings: Settings

    @cached_property
    def owner(self) -> Ints:
        """For each row, the one that is kept for it."""
        seq = self.rows["seq"]
        return np.searchsorted(seq.to_numpy(), self.rows["owner"].fill_null(seq).to_numpy())

    @cached_property
    def catalogue(self) -> Catalogue:
        rows, kept = self.rows, np.flatnonzero(self.rows["owner"].is_null().to_numpy())
        title = rows["title"].fill_null(rows["headline"])
        items = Items(given_ids(rows["id"], rows["is_int"]), rows["text"], title, rows["url"])
        # The catalogue only asks which reports repeat a story's first, and words tell that.
        match = {k: at for k, at in self.settings.match.items() if k not in ("semantic", "image")}
        settings = replace(self.settings, match=match or {"exact": 1.0}, progress=False)
        matcher = _Unprepared(items, settings)
        outcome = Outcome(rows, self.owner, np.arange(len(rows)), matcher)
        texts, span = texts_of(rows, settings), span_of(days_of(rows))
        terms = read_terms(texts, kept, span, None, Weights.names, matcher.work)
        items = replace(items, time=rows["published"].cast(_TIME), source=rows["source"])
        reports = Reports(terms, rows["story"].to_numpy()[kept])
        return Catalogue.of(items, rows["url"], outcome, reports)

    def named(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With the index's ids in place of the catalogue's numbers."""
        ids = self.rows["story"].gather(self.catalogue.earliest)
        return frame.with_columns(ids.gather(frame["story"] - 1))

    def stories(self, limit: int | None) -> pl.DataFrame:
        return self.named(self.catalogue.described(self.catalogue.ranked[:limit]))

    def feed(self, per_story: int, limit: int | None) -> pl.DataFrame:
        feed = self.catalogue.feed(per_story)
        return self.named(feed if limit is None else feed.filter(pl.col("rank") <= limit))

    def atom(self, per_story: int, limit: int | None, name: str, token: str) -> bytes:
        """An entry's id follows its `origin`, which here is no item: those expire."""
        nothing = (pl.lit(None, pl.String).alias(name) for name in ("title", "text", "published"))
        origin = pl.struct(*nothing, url=pl.lit(f"{token} ") + pl.col("story").cast(pl.String))
        reports = self.rows.filter(pl.col("owner").is_null())
        came = reports.group_by("story").agg(pl.col("arrived").max().cast(_TIME))
        feed = self.feed(per_story, limit).with_columns(origin=origin)
        return atom(feed.join(came, "story", "left", maintain_order="left"), name, token)
