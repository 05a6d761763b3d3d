"""Which few reports stand for a story."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.story.terms import Terms
from twinsift.text.counts import products, rows_of
from twinsift.work import Work

_CORRECTS = 0.6  # A correction is at least this close to what it corrects.
_ROUNDS = 50  # A round reads every report, so after these the rest are ranked in one go.


def firsts(story: Ints, *keys: Ints | Flags) -> Ints:
    """For each story that occurs, ascending, the position with the lowest keys."""
    order = np.lexsort((*keys[::-1], story))
    return order[np.diff(story[order], prepend=-1) != 0]


def corrected(terms: Terms, story: Ints, leads: Ints, time: Ints, work: Work) -> Ints:
    """Each story's lead, or else the latest correction of it."""
    rows = np.flatnonzero(terms.corrects & ~terms.corrects[leads[story]])
    rows = rows[products(terms.vectors, leads[story[rows]], rows, work) >= _CORRECTS]
    latest, leads = rows[firsts(story[rows], -time[rows], -rows)], leads.copy()
    leads[story[latest]] = latest
    return leads


def others(
    terms: Terms,
    story: Ints,
    leads: Ints,
    lead_source: Ints,
    source: Ints,
    barred: Flags,
    most: int,
) -> Ints:
    """Up to `most` more reports of each story. Those of one story are in the order to show them.

    Each round takes the report that adds most to what its story has shown, from a new source if
    any. A term is worth the weight that the whole story gives it, so a stray item is not taken for
    a fresh angle. A source of 0 is unknown.
    """
    vectors, size = terms.vectors, len(story)
    wording = np.zeros(size, np.uint64)
    np.add.at(wording, rows_of(vectors), terms.keys[vectors.indices])
    entry, row, term = terms.pooled(story, 2)
    worth = np.bincount(term, vectors.data[entry])
    heard, barred = np.zeros(size, np.bool_), barred.copy()
    shown, sources, chosen = leads, lead_source, [np.empty(0, np.int64)]
    for done in range(most):
        newest = np.full(len(leads), -1)  # A story that stays at -1 has only barred reports.
        newest[story[shown]] = np.arange(len(shown))
        barred |= wording == wording[shown][newest[story]]
        heard |= (source == sources[newest[story]]) & (source > 0)
        if not len(rows := np.flatnonzero(~barred)):
            break
        worth[term[shown[newest[story[row]]] == row]] = 0
        gain = np.bincount(row, worth[term], size)
        if done == _ROUNDS:
            left = pl.DataFrame({"row": rows, "story": story[rows], "wording": wording[rows]})
            left = left[np.lexsort((-gain[rows], heard[rows]))]
            left = left.unique(["story", "wording"], keep="first", maintain_order=True)
            rest = left.filter(pl.int_range(pl.len()).over("story") < most - done)
            return np.concatenate([*chosen, rest["row"].to_numpy()])
        shown = rows[firsts(story[rows], heard[rows], -gain[rows])]
        sources = source[shown]
        chosen.append(shown)
    return np.concatenate(chosen)
