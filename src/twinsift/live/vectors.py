"""The stored items whose embeddings are close to those of new ones."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints, Matrix
from twinsift.encoders.model import unit
from twinsift.items import Items
from twinsift.kernels import vectorjoin
from twinsift.kernels.setjoin import Ranges
from twinsift.kernels.vectorjoin import GROUP, LANES
from twinsift.live.postings import with_room
from twinsift.work import Work

_PROBES_A_JOB = 4 * GROUP


class Vectors:
    """The exact vector join, over arrays that grow. Probes lie in the room after the members."""

    _vectors: vectorjoin.Vectors

    def __init__(self, threshold: float, work: Work) -> None:
        self._threshold, self._work = threshold, work
        self._keys, self._count, self._fitted = np.zeros(0, np.int64), 0, 0

    def read(self, items: Items) -> Matrix:
        """Unit vectors, and zeros for an item without one."""
        if items.vectors is None:
            return np.zeros((len(items), 0), np.float32)
        return unit(np.nan_to_num(items.vectors.to_numpy()))

    def near(self, vectors: Matrix) -> Ints:
        probes, count = vectors[vectors.any(axis=1)], self._count
        if not count or not len(probes):
            return self._keys[:0]
        stop, members = self._put(probes), np.arange(count)
        index = vectorjoin.Index(members, members, self._panels[: -(-count // LANES)])
        met, turn = np.zeros(stop, np.bool_), np.ones(stop, np.int64)

        def look(first: int) -> None:
            own = np.arange(first, min(first + _PROBES_A_JOB, stop))
            everywhere = Ranges(np.arange(len(own) + 1), 0 * own, 0 * own + count)
            vectorjoin.search(self._vectors, index, own, 0 * own, everywhere, turn, 1, met)

        self._work.map(look, range(count, stop, _PROBES_A_JOB))
        return self._keys[:count][met[:count]]

    def add(self, vectors: Matrix, wanted: Flags, keys: Ints) -> None:
        if not (some := wanted & vectors.any(axis=1)).any():
            return
        first, count, vectors = self._count // LANES, self._count, vectors[some]
        if count + len(vectors) > 2 * self._fitted:  # The bound is chosen again as they double.
            vectors = np.concatenate([self._vectors.full[:count], vectors]) if count else vectors
            self._bound = vectorjoin.best_bound(vectors, self._threshold)
            self._vectors = vectorjoin.make_vectors(vectors, self._threshold, self._bound)
            self._panels = np.zeros((0, self._vectors.bounds.shape[1], LANES), np.int32)
            first, self._count, self._fitted = 0, len(vectors), len(vectors)
        else:
            self._count = self._put(vectors)
        self._keys = with_room(self._keys, self._count)
        self._keys[count : self._count] = keys[some]
        members = np.arange(first * LANES, self._count)
        panels = vectorjoin.make_index(self._vectors, members, members).panels
        self._panels = with_room(self._panels, first + len(panels))
        self._panels[first : first + len(panels)] = panels

    def _put(self, vectors: Matrix) -> int:
        """Write these after the members, and say where they end."""
        room = slice(self._count, self._count + len(vectors))
        full, bounds = (
            with_room(each, room.stop) for each in (self._vectors.full, self._vectors.bounds)
        )
        full[room] = vectors
        bounds[room] = vectorjoin.make_vectors(vectors, self._threshold, self._bound).bounds
        self._vectors = self._vectors._replace(full=full, bounds=bounds)
        return room.stop
