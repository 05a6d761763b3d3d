"""How likely two clusters of items are to be one story."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from twinsift.arrays import Bytes, Floats, Ints, Matrix
from twinsift.kernels.sparse import Rows, products
from twinsift.story.terms import KINDS, NAME, WEEKDAY, Terms
from twinsift.text.counts import Sparse, rows_of
from twinsift.work import Work

_PAIRS_A_JOB = 8192
_NAMED = 0.3  # With this share of its weight in names, a brief item is about what it names.
_BRIEF = 20**-0.5
_FADE_DAYS = 20


@dataclass(frozen=True)
class Weights:
    """The constants of the score. `benchmarks/stories.py` shows how they were chosen."""

    threshold: float = 0.43
    meaning: float = 0.4
    """The embeddings' share."""
    words_alone: float = 1.6
    """What brings the words' cosine to the same scale where there are no embeddings."""
    names: float = 1.25
    brevity: float = 6
    """Short texts have few words to share, so those that they do share count for more."""
    growth: float = 6
    """More again, once a story has shown how variously it is put."""
    pull: float = 0.12
    """A large story is more likely than a small one to have yet another report."""
    coincidence: float = 1
    """How much of their weightiest common term two headlines lose: one word is no story."""
    ease: float = 0.4
    """How much lower the threshold is among very few items."""
    decay: float = 0.4
    dated: float = 0.06
    weekday: float = 0.16
    strangers: float = 0.3
    """What is left of the score of two brief items that both have names, and none in common."""


class Clusters(NamedTuple):
    """Sums over each cluster's items, from which every mean over their pairs follows exactly."""

    terms: Sparse
    meanings: Matrix | None
    totals: Floats
    """Of 1, being dated, the day, being embedded, brevity, and the weight in names and weekdays."""

    @staticmethod
    def of(terms: Terms, meanings: Matrix | None, days: Floats) -> Clusters:
        """Each item alone. An undated one's day is NaN."""
        vectors, size = terms.vectors, len(days)
        row, kind, squares = rows_of(vectors), terms.kinds[vectors.indices], vectors.data**2
        names, weekdays = (
            np.bincount(row[kind == k], squares[kind == k], size) for k in (NAME, WEEKDAY)
        )
        brevity = np.maximum(np.diff(vectors.indptr), 3) ** -0.5
        embedded = np.zeros(size) if meanings is None else meanings.any(axis=1)
        counts = np.ones(size), ~np.isnan(days), np.nan_to_num(days), embedded
        totals = *counts, brevity, names, weekdays**0.5
        return Clusters(vectors, meanings, np.stack(totals, axis=1))

    @property
    def sizes(self) -> Floats:
        return self.totals[:, 0]

    def merged(self, old: Ints, new: Ints) -> Clusters:
        """Each of the `old` clusters goes into its `new` one, and the others are left out."""
        shape = int(new.max(initial=-1)) + 1, len(self.totals)
        into = sparse.csr_array(
            (np.ones(len(old), np.float32), (new.astype("i"), old.astype("i"))), shape
        )
        meanings = None if self.meanings is None else into @ self.meanings
        return Clusters(into @ self.terms, meanings, into @ self.totals)


def scores(
    clusters: Clusters, a: Ints, b: Ints, kinds: Bytes, weights: Weights, work: Work
) -> Floats:
    """For each pair, on the scale of `Weights.threshold`."""
    rows, found = Rows.of(clusters.terms), np.empty(len(a))
    lengths = np.diff(rows.offsets)
    # A large cluster is spread out once, and its many small neighbours are read against it.
    turned = lengths[b] > 4 * lengths[a]
    a, b = np.where(turned, b, a), np.where(turned, a, b)
    order = np.r_[np.flatnonzero(~turned), np.flatnonzero(turned)[np.argsort(a[turned])]]

    def score(first: int) -> None:
        part = order[first : first + _PAIRS_A_JOB]
        x, y = a[part], b[part]
        found[part] = _score(clusters, x, y, products(rows, x, y, kinds, len(KINDS)), weights)

    work.map(score, range(0, len(a), _PAIRS_A_JOB))
    return found


def _score(clusters: Clusters, a: Ints, b: Ints, shared: Floats, weights: Weights) -> Floats:
    size, dated, days, embedded, *sums = np.stack(
        [clusters.totals[a].T, clusters.totals[b].T], axis=1
    )
    brevity, names, weekdays = (each / size for each in sums)
    pairs = size[0] * size[1]
    doubt = (
        weights.coincidence * size.max(axis=0) ** -0.3 * (10 * brevity.mean(axis=0) ** 2).clip(0, 1)
    )
    words = (shared[:-1].sum(axis=0) - doubt * shared[-1]) / pairs
    score = words * weights.words_alone
    if (meanings := clusters.meanings) is not None:
        both = embedded[0] * embedded[1]
        meaning = np.einsum("ij,ij->i", meanings[a], meanings[b]) / both.clip(1)
        score = np.where(both > 0, words + weights.meaning * (meaning - words), score)
    grown = 1 - size.max(axis=0) ** -0.5
    score *= 1 + (weights.brevity + weights.growth * grown) * brevity.mean(axis=0) ** 2
    score *= 1 + weights.pull * np.log(size.max(axis=0) / size.min(axis=0) / 3).clip(0, 2)
    score[(shared[NAME] == 0) & (names.min(axis=0) >= _NAMED) & (brevity.min(axis=0) > _BRIEF)] *= (
        weights.strangers
    )
    # Reports of one event name the same day of the week, if any.
    expected = weekdays[0] * weekdays[1]
    score -= weights.weekday * (expected - shared[WEEKDAY] / pairs) / (expected + 0.005)
    timed, day = dated.min(axis=0) > 0, days / dated.clip(1)
    apart = np.where(timed, np.abs(day[0] - day[1]).clip(1), 1)
    fading = np.exp((1 - apart) / _FADE_DAYS) if weights.decay else 1
    return (score * apart**-weights.decay + weights.dated * timed) * fading
