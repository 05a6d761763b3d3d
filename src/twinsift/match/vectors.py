"""Some items' unit vectors, searched and scored exactly."""

from __future__ import annotations

from functools import partial

import numpy as np

from twinsift.arrays import Flags, Floats, Ints, Matrix
from twinsift.kernels import vectorjoin
from twinsift.kernels.setjoin import Ranges
from twinsift.match.rule import Finder
from twinsift.work import Work

_PAIRS_A_JOB = 2048
_PROBES_A_JOB = 8 * vectorjoin.GROUP


class VectorSearch:
    """A `Searchable` over the vectors of these items, which ascend."""

    def __init__(self, items: Ints, vectors: Matrix, threshold: float, work: Work) -> None:
        self.candidates, self._work = items, work
        self._vectors = vectorjoin.make_vectors(
            np.require(vectors, np.float32, ["C", "W"]), threshold
        )

    def _vector_of(self, items: Ints) -> Ints:
        """The number of each item's vector, or -1."""
        at = np.searchsorted(self.candidates, items)
        return np.where(np.append(self.candidates, -1)[at] == items, at, -1)

    def index(self, items: Ints) -> Finder:
        return partial(
            self._find, vectorjoin.make_index(self._vectors, self._vector_of(items), items)
        )

    def _find(
        self, index: vectorjoin.Index, probes: Ints, ranges: Ranges, turn: Ints, budget: int
    ) -> tuple[int, Ints, Ints]:
        own, after = self._vector_of(probes), turn[probes]
        done, found = vectorjoin.search(self._vectors, index, own, after, ranges, turn, budget)
        return done, found[:, 0], found[:, 1]

    def score(self, a: Ints, b: Ints) -> Floats:
        """Cosines to six decimals, so that a threshold means the same on every machine."""
        x, y, full = self._vector_of(a), self._vector_of(b), self._vectors.full
        both, scores = np.flatnonzero((x >= 0) & (y >= 0)), np.zeros(len(a))

        def multiply(start: int) -> None:
            part = both[start : start + _PAIRS_A_JOB]
            scores[part] = np.einsum("ij,ij->i", full[x[part]], full[y[part]], dtype=np.float64)

        self._work.map(multiply, range(0, len(both), _PAIRS_A_JOB))
        return np.minimum(scores.round(6), 1)

    def have_neighbours(self) -> Flags:
        """Which candidates reach the threshold with any other, without listing the pairs."""
        size = len(self.candidates)
        turn, met = np.arange(size), np.zeros(size, np.bool_)
        index = vectorjoin.make_index(self._vectors, turn, turn)

        def look(start: int) -> None:
            probes = turn[start : start + _PROBES_A_JOB]
            everywhere = Ranges(np.arange(len(probes) + 1), 0 * probes, 0 * probes + size)
            vectorjoin.search(self._vectors, index, probes, probes, everywhere, turn, 1, met)

        self._work.map(look, range(0, size, _PROBES_A_JOB), "Screening")
        return met
