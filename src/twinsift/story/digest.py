"""Which few reports stand for a story."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints
from twinsift.story.terms import Terms
from twinsift.text.counts import products, rows_of
from twinsift.work import Work

_CORRECTS = 0.6  # A correction is at least this close to what it corrects.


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
) -> list[Ints]:
    """In rounds, the report that adds most to what each story has shown, from a new source if any.

    A term is worth the weight that the whole story gives it, so a stray item is not taken for a
    fresh angle. A source of 0 is unknown.
    """
    vectors, size = terms.vectors, len(story)
    row = rows_of(vectors)
    wording = np.zeros(size, np.uint64)
    np.add.at(wording, row, terms.keys[vectors.indices])
    entry = np.flatnonzero(np.bincount(story)[story[row]] > 1)
    row = row[entry]
    term = np.unique(story[row] * vectors.shape[1] + vectors.indices[entry], return_inverse=True)[1]
    worth = np.bincount(term, vectors.data[entry])
    shown, sources, heard, barred, rounds = (
        leads,
        lead_source,
        np.zeros(size, bool),
        barred.copy(),
        [],
    )
    for _ in range(most):
        newest = np.full(len(leads), -1)
        newest[story[shown]] = np.arange(len(shown))
        barred |= wording == wording[shown][newest[story]]
        heard |= (source == sources[newest[story]]) & (source > 0)
        if not len(rows := np.flatnonzero(~barred)):
            break
        worth[term[shown[newest[story[row]]] == row]] = 0
        gain = np.bincount(row, worth[term], size)
        shown = rows[firsts(story[rows], heard[rows], -gain[rows])]
        sources = source[shown]
        rounds.append(shown)
    return rounds
