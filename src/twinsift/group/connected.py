"""Connected components, without listing the pairs inside a dense one."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints, flattened
from twinsift.kernels.graph import unite
from twinsift.match.matcher import Matcher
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
    return flattened(parent)


def components_apart(matcher: Matcher, items: Ints) -> Ints:
    """Likewise, but a link that would bring two items marked apart together is not followed."""
    marks = matcher.marks
    marked = np.isin(items, marks.item)
    parent = components(matcher.search(items[~marked]))
    if not marked.any():
        return parent
    search = matcher.search(np.r_[items[marked], items[~marked]])
    for _, pairs in search.sweep(items[marked]):
        # One link to a component is as good as many.
        _, first = np.unique(pairs.a * len(parent) + _roots(parent, pairs.b), return_index=True)
        for link in np.stack([pairs.a, pairs.b], axis=1)[np.sort(first)]:
            a, b = _roots(parent, link)
            if not ((_roots(parent, marks.item) == a) & (_roots(parent, marks.partner) == b)).any():
                unite(link[:1], link[1:], parent)
    return flattened(parent)


def _roots(parent: Ints, items: Ints) -> Ints:
    """The lowest item of each one's component."""
    while (items != (above := parent[items])).any():
        items = above
    return items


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
