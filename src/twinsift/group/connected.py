"""Connected components, without listing the pairs inside a dense one."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints
from twinsift.kernels.graph import unite
from twinsift.match.search import RETIRED, Search

_HUB = 64


def components(search: Search) -> Ints:
    """For each item, the lowest item of its component."""
    parent = np.arange(len(search.turn))
    for _, pairs in search.sweep(search.order, "Comparing", skip_retired=True):
        unite(pairs.a, pairs.b, parent)
        _, starts, counts = np.unique(pairs.a, return_index=True, return_counts=True)
        for start, count in zip(starts[counts >= _HUB], counts[counts >= _HUB], strict=True):
            _flood(search, pairs.b[start : start + count], parent)
    while (parent != (grandparent := parent[parent])).any():
        parent = grandparent
    return parent


def _flood(search: Search, frontier: Ints, parent: Ints) -> None:
    """Spread from items of one component. Each retires when found, so none is found twice."""
    frontier = frontier[search.turn[frontier] != RETIRED]
    while len(frontier):
        search.retire(frontier)
        found = []
        for _, pairs in search.sweep(frontier):
            unite(pairs.a, pairs.b, parent)
            search.retire(pairs.b)
            found.append(np.unique(pairs.b))
        frontier = np.concatenate(found)
