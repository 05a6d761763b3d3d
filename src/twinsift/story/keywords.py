"""A story's headline, key terms and entities."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints
from twinsift.kernels.terms import SORTS
from twinsift.story.digest import firsts
from twinsift.story.terms import NAME, PLAIN, Terms, stems_of
from twinsift.text.counts import rows_of
from twinsift.work import Work

_EACH = 5
_LONGEST_NAME = 4


def central(terms: Terms, story: Ints) -> Ints:
    """For each story, the report that has most of what the others say."""
    entry, row, term = terms.pooled(story, 3)
    weight = terms.vectors.data[entry]
    shared = np.bincount(row, np.bincount(term, weight)[term] - weight, len(story))
    return firsts(story, -shared.round(5))


def keywords(terms: Terms, story: Ints, wanted: Ints, work: Work) -> pl.DataFrame:
    """The `terms` and `entities` of each wanted `story` that has any, the weightiest first."""
    rows = np.flatnonzero(np.isin(story, wanted))
    vectors = terms.vectors[rows]
    row, column = rows[rows_of(vectors)], vectors.indices
    sort, weight = terms.keys[column] & np.uint64(SORTS), pl.col("weight")
    entries = {"story": story[row], "row": row, "key": terms.keys[column], "weight": vectors.data}
    best = (
        pl.DataFrame(entries | {"kind": terms.kinds[column]})
        .filter(pl.col("kind").is_in([PLAIN, NAME]), pl.Series((sort > 2) & (sort < SORTS)))
        .group_by("story", "kind", "key", maintain_order=True)
        .agg(pl.col("row").get(weight.arg_max()), weight.cast(pl.Float64).sum())
        .sort("weight", descending=True, maintain_order=True)
        # Several words may be of one name.
        .filter(pl.int_range(pl.len()).over("story", "kind") < _EACH + _EACH * pl.col("kind"))
    )
    rows, names = np.unique(best["row"].to_numpy()), np.sort(terms.keys[terms.kinds == NAME])
    parts = terms.texts.batches(terms.items[rows])
    spelt = work.map(lambda part: _spellings(terms, rows[part], names, best), parts, "Naming")
    if not spelt:
        none = pl.List(pl.String)
        return pl.DataFrame(schema={"story": pl.Int64, "terms": none, "entities": none})
    word, is_name = pl.col("word"), pl.col("kind") == NAME
    return (
        best.join(pl.concat(spelt), on=["row", "key"], maintain_order="left")
        .group_by("story")
        .agg(
            terms=word.filter(~is_name).str.to_lowercase(),
            entities=word.filter(is_name).unique(maintain_order=True),
        )
        .with_columns(pl.col("entities").map_elements(_fullest, pl.List(pl.String)))
    )


def _fullest(names: pl.Series) -> list[str]:
    """Without `Alma` where there is `Port Alma`."""
    words = {name: set(name.lower().split()) for name in names}
    distinct = {frozenset(own): name for name, own in reversed(words.items())}
    return [
        name
        for name, own in words.items()
        if distinct[frozenset(own)] == name and not any(own < other for other in words.values())
    ][:_EACH]


def _spellings(terms: Terms, rows: Ints, names: Hashes, best: pl.DataFrame) -> pl.DataFrame:
    """Each wanted stem as its row writes it. A name takes in the names next to it."""
    words, _ = terms.texts.words(terms.items[rows], marked=True)
    keys, start, stop = stems_of(words), words.marks >> 8, words.stops
    is_name = np.append(names, np.uint64(1))[np.searchsorted(names, keys)] == keys
    gap = start[1:] - stop[:-1]
    follows = (gap == 1) & np.isin(words.data[stop[:-1]], list(b" -")) & is_name[1:] & is_name[:-1]
    first = np.flatnonzero(np.r_[True, ~follows])
    length = np.diff(first, append=len(keys))
    first, length, own = np.repeat(first, length), np.repeat(length, length), np.arange(len(keys))
    first, last = (
        np.where(length > _LONGEST_NAME, own, end) for end in (first, first + length - 1)
    )
    # In a script without spaces, a stem is a character and the one before it.
    first = first - np.r_[False, (gap == 0) & (keys[1:] != 0) & (words.data[start[1:]] >= 0xE0)]
    places = {"row": np.repeat(rows, np.diff(words.offsets)), "key": keys}
    found = (
        pl.DataFrame(places | {"start": start[first], "stop": stop[last]})
        .join(best.filter(pl.col("row").is_between(rows[0], rows[-1])), ["row", "key"], "semi")
        .sort(pl.col("start") - pl.col("stop"), "start")
        .unique(["row", "key"], keep="first")
    )
    data = words.data.tobytes()
    spelt = [data[start:stop].decode() for start, stop in found.select("start", "stop").rows()]
    return found.select("row", "key", word=pl.Series(spelt, dtype=pl.String))
