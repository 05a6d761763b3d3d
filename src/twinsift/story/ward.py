"""The classic recipe: Ward linkage of TF-IDF cosine distances, in windows that overlap."""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from twinsift.arrays import Floats, Ints, flattened
from twinsift.kernels.graph import unite
from twinsift.text.counts import Sparse
from twinsift.work import Work

WINDOW = 10_000
HEIGHT = 0.9
_ROWS_A_JOB = 256
_NEVER = 1e6  # The distance of a pair that may not be compared.


def cluster(
    vectors: Sparse, order: Ints, parts: Ints, spans: Ints, height: float, work: Work
) -> Ints:
    """As `graph.cluster`. `parts` are where the `within` values start in the order, and its end."""
    parent = np.arange(len(order))
    windows = [
        slice(start, min(start + WINDOW, stop))
        for first, stop in zip(parts[:-1].tolist(), parts[1:].tolist(), strict=True)
        for start in range(first, max(stop - WINDOW // 2, first + 1), WINDOW // 2)
        if stop - first > 1
    ]
    with work.bar("Clustering", len(windows)) as advance:
        for window in windows:
            rows = order[window]
            distances = _distances(vectors[rows], spans[window, 1] - window.start, work)
            labels = fcluster(linkage(distances, "ward"), height, "distance")
            unite(rows[np.unique(labels, return_index=True)[1][labels - 1]], rows, parent)
            advance(1)
    return flattened(parent)


def _distances(vectors: Sparse, reach: Ints, work: Work) -> Floats:
    """One minus the cosine, as SciPy's condensed matrix. A row reaches only so far."""
    size, columns = len(reach), vectors.T.tocsr()
    found = np.empty(size * (size - 1) // 2)

    def measure(first: int) -> None:
        block = (1 - (vectors[first : first + _ROWS_A_JOB] @ columns).toarray()).clip(0)
        for row, distances in enumerate(block, first):
            distances[reach[row] :] = _NEVER
            start = row * size - row * (row + 1) // 2
            found[start : start + size - row - 1] = distances[row + 1 :]

    work.map(measure, range(0, size, _ROWS_A_JOB))
    return found
