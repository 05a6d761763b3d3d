"""The steps of k-means that NumPy is slow at."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints, Matrix, Singles
from twinsift.kernels.jit import kernel


@kernel
def _highest(scores: Matrix, best: Singles, out: Ints) -> None:
    last = len(best) - 1
    for row in range(len(scores)):
        for k in range(len(best)):
            best[k], out[row, k] = -np.inf, k
        floor = best[last]
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score > floor:
                to = last
                while to and best[to - 1] < score:
                    best[to], out[row, to] = best[to - 1], out[row, to - 1]
                    to -= 1
                best[to], out[row, to] = score, column
                floor = best[last]


def highest(scores: Matrix, count: int) -> Ints:
    """The columns of each row's highest scores, best first."""
    out = np.empty((len(scores), count), np.int64)
    _highest(scores, np.empty(count, np.float32), out)
    return out


@kernel
def add_rows(rows: Matrix, to: Ints, sums: Matrix) -> None:
    """Add each row to one of the sums."""
    for row in range(len(rows)):
        which = to[row]
        for k in range(rows.shape[1]):
            sums[which, k] += rows[row, k]
