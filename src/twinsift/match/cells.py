"""An inverted file for unit vectors: two that reach a threshold very likely share a cell."""

from __future__ import annotations

from math import isqrt
from typing import NamedTuple

import numpy as np

from twinsift.arrays import Ints, Matrix
from twinsift.kernels import nearest

_MISSED = 0.003  # Of the trial pairs, which are exactly at the threshold.
_FEWEST_VECTORS = 30_000
_MAX_CELLS, _MAX_LISTED = 4096, 48
_SAMPLE_A_CELL, _TRIALS, _ROUNDS = 24, 6000, 4
_WORTHWHILE = 0.3  # The share of all pairs that cells may leave to compare.
_SCORES_A_BATCH = 1 << 21


def _cell_count(total: int) -> int:
    """Finding a vector's cells then takes about as long as searching them."""
    return min(3 * isqrt(total) // 2, _MAX_CELLS)


def sample_size(total: int) -> int:
    """How many of so many vectors `Cells.learn` needs."""
    return min(total, _SAMPLE_A_CELL * _cell_count(total) + _TRIALS)


class Cells(NamedTuple):
    """Each vector is listed in the cells whose centres are nearest to it."""

    centres: Matrix
    listed: int
    """In how many."""

    @staticmethod
    def learn(sample: Matrix, total: int, threshold: float) -> Cells:
        """Cells for `total` vectors like these. One cell, the exact join, if more would not pay."""
        one = Cells(np.zeros((1, sample.shape[1]), np.float32), 1)
        count = min(_cell_count(total), (len(sample) - _TRIALS) // (_SAMPLE_A_CELL // 2))
        if total < _FEWEST_VECTORS or count < 2 * _MAX_LISTED or threshold <= 0:
            return one
        random = np.random.default_rng(0)
        # Centres lie too close to the vectors that made them, so others are kept for the trial.
        trial, rest = np.split(sample[random.permutation(len(sample))], [_TRIALS])
        centres = _k_means(rest, count)
        mine = _nearest(trial, centres, _MAX_LISTED)
        theirs = _nearest(_partners(trial, threshold), centres, _MAX_LISTED)
        for listed in range(1, _MAX_LISTED + 1):
            sizes = np.bincount(mine[:, :listed].ravel()) / _TRIALS
            if sizes @ sizes > _WORTHWHILE:
                break
            met = (mine[:, :listed, None] == theirs[:, None, :listed]).any(axis=(1, 2))
            if met.mean() >= 1 - _MISSED:
                return Cells(centres, listed)
        return one

    def of(self, vectors: Matrix) -> tuple[Ints, Ints]:
        """Each vector's number, `listed` times in a row, and its cells. Zeros are in no cell."""
        numbers = np.flatnonzero(vectors.any(axis=1))
        cells = _nearest(vectors, self.centres, self.listed)[numbers]
        return np.repeat(numbers, self.listed), cells.ravel()


def _nearest(vectors: Matrix, centres: Matrix, count: int) -> Ints:
    found, step = np.empty((len(vectors), count), np.int64), _SCORES_A_BATCH // len(centres)
    for start in range(0, len(vectors), step):
        found[start : start + step] = nearest.highest(
            vectors[start : start + step] @ centres.T, count
        )
    return found


def _unit(vectors: Matrix) -> Matrix:
    unit: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def _k_means(shuffled: Matrix, count: int) -> Matrix:
    centres = shuffled[:count]
    for _ in range(_ROUNDS):
        sums = centres * np.float32(1e-3)  # A centre that attracts nothing stays where it is.
        nearest.add_rows(shuffled, _nearest(shuffled, centres, 1).ravel(), sums)
        centres = _unit(sums)
    return centres


def _partners(vectors: Matrix, cosine: float) -> Matrix:
    """Each vector, turned towards another until it has this cosine with what it was.

    Real pairs differ in the directions in which the data varies, and so do these. Noise would
    cross fewer borders between cells, and promise too much.
    """
    others = np.roll(vectors, 1, axis=0)
    aside = _unit(others - np.einsum("ij,ij->i", others, vectors)[:, None] * vectors)
    return (cosine * vectors + np.sqrt(1 - cosine**2) * aside).astype(np.float32)
