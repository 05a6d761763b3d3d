"""The stored items whose embeddings are close to those of new ones."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints, Matrix
from twinsift.items import Items
from twinsift.live.postings import with_room
from twinsift.work import Work

_SLACK = 1e-4
_PRODUCTS_A_JOB = 1 << 20


class Vectors:
    """Exact: it misses no vector that reaches the threshold."""

    def __init__(self, threshold: float, work: Work) -> None:
        self._floor, self._work = threshold - _SLACK, work
        self._vectors, self._keys = np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
        self._count = 0

    def read(self, items: Items) -> Matrix:
        """Unit vectors, and zeros for an item without one."""
        if items.vectors is None:
            return np.zeros((len(items), 0), np.float32)
        vectors = np.nan_to_num(items.vectors.to_numpy())
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)

    def near(self, vectors: Matrix) -> Ints:
        probes, found = vectors[vectors.any(axis=1)], [self._keys[:0]]
        step = _PRODUCTS_A_JOB // (len(probes) + 1) + 1
        for first in range(0, self._count if len(probes) else 0, step):
            part = slice(first, min(first + step, self._count))
            found.append(
                self._keys[part][(self._vectors[part] @ probes.T >= self._floor).any(axis=1)]
            )
        return np.concatenate(found)

    def add(self, vectors: Matrix, wanted: Flags, keys: Ints) -> None:
        some = wanted & vectors.any(axis=1)
        if some.any():
            new = slice(self._count, self._count + int(some.sum()))
            self._vectors = with_room(self._vectors if self._count else vectors[:0], new.stop)
            self._keys, self._count = with_room(self._keys, new.stop), new.stop
            self._vectors[new], self._keys[new] = vectors[some], keys[some]
