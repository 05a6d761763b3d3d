"""Tell a story from a template that many firms or teams have filled in.

A story's items share their names and vary their wording. A template's share the wording, and most
of them have a name of their own.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints
from twinsift.story.terms import NAME, Terms
from twinsift.text.counts import products, rows_of, unit_rows
from twinsift.work import Work

_FEW, _UNCOMMON = 3, 0.25  # A term in so few of a cluster's items is their own.
_MOST_ITEMS, _LEAST_WEIGHT, _OUTWEIGHS = 0.7, 0.12, 2
_FIXED_WORDING = 0.35  # Where items share this much, an opening word of their own is a name too.
_CROWD, _HEADLINE = 5, 15
_SAME_SUBJECT, _NAME_WEIGHT = 0.5, 3
_SMALL, _BRIEF, _NAMED = 12, 100, 0.05
_STOCK, _STOCK_SHARE = 100, 0.01  # A name in more items than both is a stock word, such as "Inc".


def take_apart(
    terms: Terms, labels: Ints, a: Ints, b: Ints, work: Work
) -> tuple[Flags, Ints, Ints]:
    """The rows whose cluster is a template, and those of their links that share a subject."""
    vectors, count = terms.vectors, len(labels)
    entry, row, term = terms.pooled(labels, 2)
    size, uses = np.bincount(labels, minlength=count), np.bincount(term)
    column, weight = vectors.indices[entry], vectors.data[entry]
    label, is_name = labels[row], terms.kinds[column] == NAME
    uncommon = uses[term] <= np.maximum(np.minimum(size // 2, _FEW), _UNCOMMON * size)[label]
    shared = weight * (np.bincount(term, weight)[term] - weight) / (size * (size - 1))[label]
    wording, names = (np.bincount(label, part, count) for part in (shared, shared * is_name))
    subject = is_name | ((terms.opening[row] == column) & (wording[label] >= _FIXED_WORDING))
    own = np.bincount(row, weight**2 * (uncommon & subject), count)
    loose = np.bincount(labels, own > 0.02, count) >= _MOST_ITEMS * size
    # A few longer reports of one event may each happen to name somebody else.
    are_headlines = np.bincount(label, minlength=count) <= _HEADLINE * size
    loose &= are_headlines | (size >= _CROWD) | (wording - names >= _FIXED_WORDING)
    least = np.maximum(_LEAST_WEIGHT * (wording < _FIXED_WORDING), _OUTWEIGHS * names)
    loose = (loose & (np.bincount(labels, own, count) >= least * size))[labels]

    values = np.zeros(vectors.nnz)
    values[entry] = weight * uncommon * np.where(subject, _NAME_WEIGHT, 1)
    inside = loose[a] & (labels[a] == labels[b])
    a, b = a[inside], b[inside]
    same = products(unit_rows(vectors, values), a, b, work) >= _SAME_SUBJECT
    return loose, a[same], b[same]


def part_strangers(
    terms: Terms, labels: Ints, a: Ints, b: Ints, work: Work
) -> tuple[Flags, Ints, Ints]:
    """The rows of small clusters that hold strangers, and their links less those of strangers.

    Strangers are brief items that each have a name, and share none or differ in nothing else. A
    large cluster is left alone: it has shown that its story goes by several names.
    """
    vectors, count = terms.vectors, len(labels)
    inside = (labels[a] == labels[b]) & (np.bincount(labels)[labels[a]] <= _SMALL)
    a, b, row, column = a[inside], b[inside], rows_of(vectors), vectors.indices

    def tally(columns: Flags) -> tuple[Ints, Ints]:
        """How many of these each link's items share, and how many each of the two has besides."""
        marks = vectors.copy()
        marks.data = columns[column].astype(np.float32)
        shared, has = products(marks, a, b, work), np.bincount(row, marks.data, count)
        return shared.astype(np.int64), (has[[a, b]] - shared).astype(np.int64)

    uses = np.bincount(column, minlength=len(terms.keys))
    capitals = terms.capitals & (uses <= max(_STOCK, _STOCK_SHARE * count))
    is_name = capitals & (terms.kinds == NAME)
    named = np.bincount(row, vectors.data**2 * is_name[column], count) >= _NAMED
    named &= np.diff(vectors.indptr) < _BRIEF
    shared, own = tally(capitals)
    _, reworded = tally(~capitals)
    swapped = own.all(axis=0) & ~reworded.any(axis=0)
    strangers = named[a] & named[b] & ((shared == 0) | swapped)
    loose = np.isin(labels, labels[a[strangers]])
    keep = loose[a] & ~strangers
    return loose, a[keep], b[keep]
