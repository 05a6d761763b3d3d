"""Which few reports stand for a story."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints
from twinsift.story.terms import Terms
from twinsift.text.counts import products, rows_of
from twinsift.work import Work

_RESENT = 0.9  # A report this close to another is that one sent again.
_ROUNDS = 50  # A round reads every report, so after these the rest are ranked in one go.


def firsts(story: Ints, *keys: Ints | Flags | Floats) -> Ints:
    """For each story that occurs, ascending, the position with the lowest keys."""
    order = np.lexsort((*keys[::-1], story))
    return order[np.diff(story[order], prepend=-1) != 0]


def same_title(title: Ints, a: Ints, b: Ints) -> Flags:
    """Which pairs of reports have one title. 0 stands for none."""
    same: Flags = (title[a] == title[b]) & (title[a] > 0)
    return same


def others(
    terms: Terms,
    story: Ints,
    leads: Ints,
    lead_source: Ints,
    source: Ints,
    title: Ints,
    barred: Flags,
    most: int,
    work: Work,
) -> Ints:
    """Up to `most` more reports of each story. Those of one story are in the order to show them.

    Each round takes the report that adds most to what its story has shown, from a new source if
    any. A term is worth the weight that the whole story gives it, so a stray item is not taken for
    a fresh angle. A repeat of a shown title or wire is taken only where the lead would otherwise
    stand alone. A source or title of 0 is unknown.
    """
    vectors, size = terms.vectors, len(story)
    wording = np.zeros(size, np.uint64)
    np.add.at(wording, rows_of(vectors), terms.keys[vectors.indices])
    entry, row, term = terms.pooled(story, 2)
    worth = np.bincount(term, vectors.data[entry])
    (heard, repeats), barred = np.zeros((2, size), np.bool_), barred.copy()
    shown, sources, chosen = leads, lead_source, [np.empty(0, np.int64)]
    for done in range(most):
        newest = np.full(len(leads), -1)  # A story that stays at -1 has only barred reports.
        newest[story[shown]] = np.arange(len(shown))
        barred |= wording == wording[shown][newest[story]]
        heard |= (source == sources[newest[story]]) & (source > 0)
        rows = np.flatnonzero(~barred)
        rows = rows[np.argsort(story[rows], kind="stable")]
        last = shown[newest[story[rows]]]
        repeats[rows] |= same_title(title, rows, last)
        repeats[rows] |= products(vectors, last, rows, work) >= _RESENT
        if done:
            barred |= repeats
        if not len(rows := np.flatnonzero(~barred)):
            break
        worth[term[shown[newest[story[row]]] == row]] = 0
        gain = np.bincount(row, worth[term], size)
        if done == _ROUNDS:
            same = np.where(title > 0, title.astype(np.uint64), wording)[rows]
            left = pl.DataFrame({"row": rows, "story": story[rows], "wording": same})
            left = left[np.lexsort((-gain[rows], heard[rows]))]
            left = left.unique(["story", "wording"], keep="first", maintain_order=True)
            rest = left.filter(pl.int_range(pl.len()).over("story") < most - done)
            return np.concatenate([*chosen, rest["row"].to_numpy()])
        shown = rows[firsts(story[rows], repeats[rows], heard[rows], -gain[rows])]
        sources = source[shown]
        chosen.append(shown)
    return np.concatenate(chosen)
