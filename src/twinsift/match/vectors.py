"""Some items' unit vectors, searched in full or cell by cell, and scored exactly."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from twinsift.arrays import Flags, Floats, Ints, Ints32, Matrix
from twinsift.kernels import celljoin, vectorjoin
from twinsift.kernels.setjoin import Ranges
from twinsift.match.cells import Cells, sample_size
from twinsift.match.rule import Finder
from twinsift.work import Work

_PAIRS_A_JOB = 2048
_PROBES_A_JOB = 8 * vectorjoin.GROUP
_VECTORS_A_JOB = 8192  # With cells, so many that dozens visit each.

Join = Callable[..., tuple[int, Ints]]
"""`vectorjoin.search` or its like, with the vectors and an index filled in."""


class VectorSearch:
    """A `Searchable` over the vectors of these items, which ascend."""

    def __init__(
        self, items: Ints, vectors: Matrix, threshold: float, work: Work, approximate: bool = False
    ) -> None:
        self.candidates, self._work = items, work
        self._vectors = vectorjoin.make_vectors(
            np.require(vectors, np.float32, ["C", "W"]), threshold
        )
        self._cells = self._listed(threshold) if approximate and len(items) else None

    def _listed(self, threshold: float) -> Ints32 | None:
        """Each vector's cells in ascending order, unless one cell would hold them all."""
        full = self._vectors.full
        chosen = np.random.default_rng(0).choice(len(full), sample_size(len(full)), replace=False)
        cells = Cells.learn(full[chosen], len(full), threshold)
        if len(cells.centres) == 1:
            return None
        listed = np.zeros((len(full), cells.listed), np.int32)

        def place(start: int) -> None:
            numbers, found = cells.of(full[start : start + _VECTORS_A_JOB])
            listed[start + numbers[:: cells.listed]] = np.sort(found.reshape(-1, cells.listed))

        self._work.map(place, range(0, len(full), _VECTORS_A_JOB), "Indexing")
        return listed

    def _join(self, members: Ints, items: Ints) -> Join:
        vectors = self._vectors
        if self._cells is None:
            return partial(
                vectorjoin.search, vectors, vectorjoin.make_index(vectors, members, items)
            )
        index = celljoin.make_index(vectors, self._cells, members, items)
        return partial(celljoin.search, vectors, index)

    def _vector_of(self, items: Ints) -> Ints:
        """The number of each item's vector, or -1."""
        at = np.searchsorted(self.candidates, items)
        return np.where(np.append(self.candidates, -1)[at] == items, at, -1)

    def index(self, items: Ints) -> Finder:
        return partial(self._find, self._join(self._vector_of(items), items))

    def _find(
        self, join: Join, probes: Ints, ranges: Ranges, turn: Ints, budget: int
    ) -> tuple[int, Ints, Ints]:
        own, after = self._vector_of(probes), turn[probes]
        done, found = join(own, after, ranges, turn, budget)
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
        join = self._join(turn, turn)
        width = _PROBES_A_JOB if self._cells is None else _VECTORS_A_JOB

        def look(start: int) -> None:
            probes = turn[start : start + width]
            everywhere = Ranges(np.arange(len(probes) + 1), 0 * probes, 0 * probes + size)
            join(probes, probes, everywhere, turn, 1, met)

        self._work.map(look, range(0, size, width), "Screening")
        return met
