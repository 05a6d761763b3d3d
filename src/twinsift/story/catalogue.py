"""The stories of a run as tables: a row for each story, and the feed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.group.table import Outcome
from twinsift.items import Items
from twinsift.story import corrections, digest
from twinsift.story.keywords import central, keywords
from twinsift.story.reports import DAY, Reports
from twinsift.story.terms import Terms
from twinsift.work import Work

_NEVER = np.iinfo(np.int64).max
_HALF_LIFE = DAY
_HEADLINE = 160
_MISDATED = 180 * DAY  # So long after nearly all the other items, a date is taken for a slip.


@dataclass(frozen=True)
class Catalogue:
    """Stories are numbered from 0 here, and from 1 in tables. A *report* is a row of `terms`."""

    fields: pl.DataFrame
    """For each item: `id`, `title`, `text`, `url`, `source` and `published`."""
    terms: Terms
    report: Ints
    """For each item, the report of its group."""
    story: Ints
    """For each report, its story."""
    earliest: Ints
    """For each story, its first item in time."""
    echoes: Flags
    """The reports that match the earliest item of their story, though it is not in their group."""
    work: Work

    @staticmethod
    def of(items: Items, urls: pl.Series | None, outcome: Outcome, reports: Reports) -> Catalogue:
        given = {"title": items.headline, "text": items.text, "url": urls, "source": items.source}
        none = pl.Series(dtype=pl.String).clear(len(items))
        time = none.cast(pl.Datetime("us", "UTC")) if items.time is None else items.time
        columns = {name: none if column is None else column for name, column in given.items()}
        fields = pl.DataFrame({"id": items.id, **columns, "published": time})
        kept, original = reports.terms.items, outcome.original
        report = np.searchsorted(kept, outcome.owner)
        _, first, label = np.unique(reports.labels[report], return_index=True, return_inverse=True)
        of_item = np.argsort(np.argsort(first))[label]
        story, dropped = of_item[kept], outcome.owner != np.arange(len(items))
        earliest = digest.firsts(of_item, _times(fields), dropped)
        echoes, beside = np.zeros(len(kept), np.bool_), np.flatnonzero(dropped[earliest[story]])
        verdicts = outcome.matcher.judge(original[earliest[story[beside]]], original[kept[beside]])
        echoes[beside] = verdicts.rule >= 0
        return Catalogue(
            fields, reports.terms, report, story, earliest, echoes, outcome.matcher.work
        )

    def columns(self) -> list[pl.Series]:
        """What the table gains."""
        story = self.story[self.report]
        return [pl.Series("story", story + 1), pl.Series("story_size", np.bincount(story)[story])]

    @cached_property
    def ranked(self) -> pl.DataFrame:
        """The stories, the best first: twice the coverage is worth a day of freshness."""
        source, time = pl.col("source").drop_nulls(), pl.col("published")
        coverage = (pl.col("story_size") * pl.col("sources").list.len().clip(1)).sqrt()
        worth = coverage.log(2) + pl.col("fresh") / _HALF_LIFE
        rows = self._versions[self._successors[central(self.terms, self.story)]]
        epoch = time.dt.epoch("us")
        sound = (epoch <= epoch.quantile(0.99, "lower") + _MISDATED) | (epoch.count() < 3)
        return (
            self.fields.select("source", "published", story=self.story[self.report] + 1)
            .with_columns(fresh=pl.when(sound).then(epoch))
            .group_by("story", maintain_order=True)
            .agg(
                story_size=pl.len().cast(pl.Int64),
                first=time.min(),
                last=time.max(),
                fresh=pl.col("fresh").max(),
                sources=source.unique(maintain_order=True),
            )
            .with_columns(headline=self.headlines(rows), reports=np.bincount(self.story))
            .sort(worth, coverage, descending=True, nulls_last=True, maintain_order=True)
            .select(
                pl.int_range(1, pl.len() + 1).alias("rank"),
                *("story", "headline", "story_size", "reports", "first", "last", "sources"),
            )
        )

    def headlines(self, rows: Ints) -> pl.Series:
        """Each item's title, or else the start of its first line."""
        title, text = (
            pl.col(name).str.strip_chars().replace("", None) for name in ("title", "text")
        )
        line = pl.coalesce(title, text.str.extract(r"[^\r\n]+", 0)).str.slice(0, _HEADLINE + 1)
        cut = line.str.replace(r"(?:\s+\S{0,30}|.)$", "…")
        shown = pl.when(line.str.len_chars() > _HEADLINE).then(cut).otherwise(line)
        return self.fields.select("title", "text")[rows].select(shown).to_series()

    def described(self, stories: pl.DataFrame) -> pl.DataFrame:
        """Some rows of `ranked`, with their `terms` and `entities`."""
        found = keywords(self.terms, self.story, stories["story"].to_numpy() - 1, self.work)
        found = found.with_columns(pl.col("story") + 1)
        joined = stories.join(found, "story", "left", maintain_order="left")
        return joined.with_columns(pl.col("terms", "entities").fill_null([]))

    def shown(self, per_story: int) -> pl.DataFrame:
        """The `story`, `position` and `row` of each item in the feed."""
        rows, first = self._versions, self.report[self.earliest]
        leads = self._successors[first]
        lead_rows = np.where(self._corrects[rows[leads]], rows[leads], self.earliest)
        source = self.fields["source"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
        barred = self.echoes | (self._successors != np.arange(len(rows)))
        given = self.terms, self.story, leads, source[lead_rows], source[rows], self._titles, barred
        row = np.r_[lead_rows, rows[digest.others(*given, per_story - 1, self.work)]]
        shown = pl.DataFrame({"story": self.story[self.report[row]] + 1, "row": row})
        return shown.select("story", position=pl.int_range(pl.len()).over("story") + 1, row="row")

    @cached_property
    def _corrects(self) -> Flags:
        return corrections.marked(self.fields)

    @cached_property
    def _versions(self) -> Ints:
        """For each report, the item to show: the kept one, unless its group has a correction."""
        rows, marked = self.terms.items.copy(), np.flatnonzero(self._corrects)
        latest = marked[digest.firsts(self.report[marked], -_times(self.fields)[marked], -marked)]
        rows[self.report[latest]] = latest
        return rows

    @cached_property
    def _titles(self) -> Ints:
        return corrections.title_keys(self.fields["title"].gather(self._versions))

    @cached_property
    def _successors(self) -> Ints:
        """For each report, the one that stands in its place: its last correction, or itself."""
        times, corrects = _times(self.fields), self._corrects[self._versions]
        first = times[digest.firsts(self.report, times)]
        # Without a date, a correction is taken to be late, and any other report early.
        time = np.where(corrects, times[self._versions], np.where(first == _NEVER, -_NEVER, first))
        given = self.story, corrects, time, self._titles
        return corrections.successors(self.terms, *given, self.work)

    def feed(self, per_story: int) -> pl.DataFrame:
        """A row for each item shown, story by story."""
        shown = (
            self.ranked.select("rank", "story", "headline", "story_size")
            .join(self.shown(per_story), "story")
            .sort("rank", "position")
            .with_columns(more=pl.col("story_size") - pl.len().over("story"))
        )
        about = shown.select("rank", "story", "headline", "story_size", "more", "position")
        return about.hstack(self.fields[shown["row"]])

    def entries(self, per_story: int) -> pl.DataFrame:
        """The feed for `atom`, with each story's `origin`: its earliest item, corrected or not."""
        feed = self.feed(per_story)
        first = self.fields[self.earliest[feed["story"].to_numpy() - 1]]
        return feed.with_columns(origin=first.to_struct())


def _times(fields: pl.DataFrame) -> Ints:
    return fields["published"].to_physical().fill_null(_NEVER).to_numpy()
