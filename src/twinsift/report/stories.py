"""What the page says of stories. The catalogue ranks them, and chooses the reports to read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.io.cells import as_text
from twinsift.report.fields import fitted
from twinsift.story.catalogue import Catalogue

MOST_STORIES, MOST_REPORTS = 2_000, 35_000
_PER_STORY = 5
_MOST_BYTES, _USUAL_BYTES = 9_000_000, 250  # Of all the reports, and of one without its link.
_MOST_SOURCES, _WIDTH = 8, 60


class Listing(NamedTuple):
    """The stories that a report holds."""

    stories: pl.DataFrame
    """Rows of `described`, in feed order."""
    reports: pl.DataFrame
    """Their items: those with a `position` in the feed first, and then the others in time."""
    counts: dict[str, int]
    left_out: list[str]


def listing(catalogue: Catalogue, keep: pl.Series) -> Listing:
    """All the stories, or else the first and the largest. `keep` is the table's column."""
    ranked = catalogue.ranked
    stories = described(catalogue, _some_stories(ranked))
    link = catalogue.fields.select(pl.col("url").str.len_bytes().mean()).item() or 0
    each = _reports_each(stories["story_size"], _MOST_BYTES / (_USUAL_BYTES + link))
    reports = _reports(catalogue, stories["story"], each, keep)
    left_out = []
    if len(stories) < len(ranked):
        left_out.append(
            f"This report lists {len(stories):,} of the {len(ranked):,} stories: the first "
            f"{MOST_STORIES // 2:,} of the feed, and the largest of the rest. For all of them, run "
            "twinsift with --stories FILE or --feed FILE."
        )
    if len(reports) < stories["story_size"].sum():
        left_out.append(
            f"Of a story with more than {each:,} reports, about that many are listed, drawn and "
            "searched. They are spread over its time span."
        )
    counts = {
        "stories": len(ranked),
        "several": int((ranked["story_size"] > 1).sum()),
        "sources": catalogue.fields["source"].drop_nulls().n_unique(),
    }
    return Listing(stories, reports, counts, left_out)


def described(catalogue: Catalogue, stories: pl.DataFrame) -> pl.DataFrame:
    """Some rows of `ranked` with their key words, and with no more sources than a page can name."""
    names = pl.col("sources", "terms", "entities").list.head(_MOST_SOURCES)
    return catalogue.described(stories).with_columns(
        names.list.eval(pl.element().str.slice(0, _WIDTH)),
        source_count=pl.col("sources").list.len(),
    )


def _some_stories(ranked: pl.DataFrame) -> pl.DataFrame:
    """The feed's first are the freshest, so over a long time the largest would be missing."""
    first, rest = ranked.head(MOST_STORIES // 2), ranked.slice(MOST_STORIES // 2)
    largest = rest.top_k(
        MOST_STORIES - len(first), by=["story_size", "rank"], reverse=[False, True]
    )
    return pl.concat([first, largest.sort("rank")])


def _reports_each(sizes: pl.Series, room: float) -> int:
    """The limit on a story's reports at which those of all the stories fit."""
    each = int(sizes.to_numpy().max(initial=0))
    while each > _PER_STORY and sizes.clip(upper_bound=each).sum() > min(room, MOST_REPORTS):
        each = int(float(f"{each * 0.8:.2g}"))
    return each


def _reports(catalogue: Catalogue, stories: pl.Series, each: int, keep: pl.Series) -> pl.DataFrame:
    place, size = pl.int_range(pl.len()), pl.len().cast(pl.Int64)
    spread = ((place * each % size < each) | (place == size - 1)).over("story")
    story = catalogue.story[catalogue.report]
    row = np.arange(len(story))
    chosen = (
        catalogue.fields.select("published", story=story + 1, row=row, duplicate=~keep)
        .with_columns(earliest=catalogue.earliest[story] == row)
        .filter(pl.col("story").is_in(stories.implode()))
        .join(catalogue.shown(_PER_STORY).drop("story"), "row", "left")
        .sort("published", "row", nulls_last=True)
        .filter(spread | pl.col("position").is_not_null())
        .sort("position", nulls_last=True, maintain_order=True)
    )
    rows = chosen["row"].to_numpy()
    given = catalogue.fields[rows]
    texts = given.select("url", "source").with_columns(
        id=as_text(given["id"]).str.slice(0, _WIDTH),
        title=catalogue.headlines(rows),
        text=given["text"].str.strip_chars(),
    )
    # Only the feed's reports have an excerpt, which goes on from a headline that the text repeats.
    rest = pl.col("text").str.strip_prefix(pl.col("title").str.strip_suffix("…"))
    repeats = pl.col("title").str.ends_with("…") | ~rest.str.contains(r"^(?:[\w,]| +\p{Ll})")
    rest = pl.when(repeats).then(rest).otherwise("text")
    excerpt = rest.str.strip_chars_start(" \t\r\n.:").replace("", None)
    texts = texts.with_columns(text=pl.when(chosen["position"].is_not_null()).then(excerpt))
    fits, _ = fitted(texts, np.ones(len(rows), np.bool_), _MOST_BYTES)
    return chosen.drop("row").hstack(fits)
