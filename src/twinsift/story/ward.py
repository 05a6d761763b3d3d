"""The classic recipe: Ward linkage of TF-IDF cosine distances, in windows that overlap."""

from __future__ import annotations

from functools import partial
from itertools import chain

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from twinsift.arrays import Floats, Ints, flattened
from twinsift.kernels.graph import unite
from twinsift.story.tasks import Tasks, stretch
from twinsift.text.counts import Sparse
from twinsift.work import Work

WINDOW = 10_000
HEIGHT = 0.9
_ROWS_A_JOB = 256
_NEVER = 1e6  # The distance of a pair that may not be compared.


def cluster(
    vectors: Sparse, order: Ints, parts: Ints, spans: Ints, height: float, tasks: Tasks
) -> Ints:
    """As `graph.cluster`, but the vectors are in `order`, which `parts` cuts by `within`."""
    parent, jobs = np.arange(len(order)), []
    windows = [
        slice(start, min(start + WINDOW, stop))
        for first, stop in zip(parts[:-1].tolist(), parts[1:].tolist(), strict=True)
        for start in range(first, max(stop - WINDOW // 2, first + 1), WINDOW // 2)
        if stop - first > 1
    ]
    for share in tasks.cut(np.array([(w.stop - w.start) ** 2 for w in windows], np.int64)):
        start, stop = windows[share][0].start, windows[share][-1].stop
        own = [slice(w.start - start, w.stop - start) for w in windows[share]]
        reached = stretch(vectors, start, stop), spans[start:stop, 1] - start
        jobs.append(partial(_firsts, *reached, own, height))
    for window, firsts in zip(windows, chain(*tasks.run(jobs, "Clustering")), strict=True):
        unite(order[window][firsts], order[window], parent)
    return flattened(parent)


def _firsts(
    vectors: Sparse, reach: Ints, windows: list[slice], height: float, work: Work
) -> list[Ints]:
    """For each row of each window, the first one there of its cluster."""

    def firsts(window: slice) -> Ints:
        distances = _distances(vectors[window], reach[window] - window.start, work)
        labels = fcluster(linkage(distances, "ward"), height, "distance")
        return np.unique(labels, return_index=True)[1][labels - 1]

    return work.collect(map(firsts, windows), len(windows), "Clustering")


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
