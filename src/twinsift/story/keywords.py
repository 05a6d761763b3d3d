"""A story's headline, key terms and entities."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints
from twinsift.kernels.characters import CASELESS
from twinsift.kernels.terms import SORTS
from twinsift.kernels.words import split_strings
from twinsift.story.digest import firsts
from twinsift.story.terms import NAME, PLAIN, Terms, casing, known_stems, stems_of
from twinsift.text.counts import rows_of
from twinsift.work import Work

_EACH = 5
_LONGEST_NAME = 4
# These help to tell stories apart, but alone they tell a reader nothing.
_FILLERS = """
after again against all among before being between both can could did does down during each even get
got just least less like made make many may might more most much must near new not now off once only
onto out over own per same shall should since still than them through too under until upon very via
will within without inc corp ltd plc llc mrs sen rep reuter
"""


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
    telling = ~np.isin(terms.keys, stems_of(split_strings([_FILLERS])))[column]
    best = (
        pl.DataFrame(entries | {"kind": terms.kinds[column]})
        .filter(
            pl.col("kind").is_in([PLAIN, NAME]), pl.Series(telling & (sort > 2) & (sort < SORTS))
        )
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
    """Each wanted stem as its row writes it. A name takes in the capitalised words beside it."""
    words, titles = terms.texts.words(terms.items[rows], marked=True)
    keys, start, stop = stems_of(words), words.marks >> 8, words.stops
    upper, inside, headline = casing(words, titles, keys)
    is_name = np.append(names, np.uint64(1))[np.searchsorted(names, keys)] == keys
    sort, gap = keys & np.uint64(SORTS), start[1:] - stop[:-1]
    # In headline case a capital proves nothing, so only a word that is no English one is a name.
    part = np.where(headline, is_name & ~np.isin(keys, known_stems()[0]), is_name | inside)
    part &= upper & (sort > 1) & (sort < SORTS) & ~np.isin(keys, known_stems()[1])
    usable = ~is_name | part | (words.marks & CASELESS != 0)
    adjoins = (gap == 1) & np.isin(words.data[stop[:-1]], list(b" -"))
    first = last = np.arange(len(keys))
    # The longest run that is short enough to be one name, with its capitalised plain words or not.
    for joins in (part & is_name, part):
        starts = np.flatnonzero(np.r_[True, ~(adjoins & joins[1:] & joins[:-1])])
        length = np.diff(starts, append=len(keys))
        starts, length = np.repeat(starts, length), np.repeat(length, length)
        fits = is_name & (length <= _LONGEST_NAME)
        first, last = np.where(fits, starts, first), np.where(fits, starts + length - 1, last)
    # In a script without spaces, a stem is a character and the one before it.
    first = first - np.r_[False, (gap == 0) & (keys[1:] != 0) & (words.data[start[1:]] >= 0xE0)]
    places = {"row": np.repeat(rows, np.diff(words.offsets)), "key": keys}
    found = (
        pl.DataFrame(places | {"start": start[first], "stop": stop[last], "headline": headline})
        .filter(usable)
        .join(best.filter(pl.col("row").is_between(rows[0], rows[-1])), ["row", "key"], "semi")
        .sort("headline", pl.col("start") - pl.col("stop"), "start")
        .unique(["row", "key"], keep="first")
    )
    data = words.data.tobytes()
    spelt = [data[start:stop].decode() for start, stop in found.select("start", "stop").rows()]
    return found.select("row", "key", word=pl.Series(spelt, dtype=pl.String))
