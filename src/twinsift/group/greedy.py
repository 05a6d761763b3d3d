"""The keep rules `fewest` and `most`, which choose by the number of neighbours."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints
from twinsift.kernels.graph import BACKWARD, FORWARD, Greedy, Neighbours, enter, pick
from twinsift.match.matcher import Matcher, Pairs
from twinsift.match.search import Search

MAX_HELD_PAIRS = 2_000_000  # Past this, neighbours are searched for again when they are needed.


def neighbour_counts(
    matcher: Matcher, items: Ints, copies: Ints, held: list[Pairs] | None = None
) -> Ints:
    """How many items each may stand for, copies included. Fills `held` if the pairs are few."""
    counts, total = copies - 1, 0
    search = Search(matcher, items)
    for _, pairs in search.sweep(search.order, "Counting neighbours"):
        np.add.at(counts, pairs.a, copies[pairs.b] * (pairs.direction & FORWARD != 0))
        np.add.at(counts, pairs.b, copies[pairs.a] * (pairs.direction & BACKWARD != 0))
        total += len(pairs.a)
        if held is not None:
            held.append(pairs)
            if total > MAX_HELD_PAIRS:
                held.clear()
    return counts


def by_neighbours(matcher: Matcher, items: Ints, copies: Ints, sign: int, owner: Ints) -> None:
    """Keep the item with the most neighbours (the fewest, for a sign of -1), until none is left."""
    size = len(owner)
    held: list[Pairs] = []
    counts = neighbour_counts(matcher, items, copies, held)
    tree = np.full(2 << size.bit_length(), -1)
    state = Greedy(sign * counts, sign * copies, tree, owner, np.zeros(size + 1, np.int64))
    enter(state, items)
    if held:
        a, b, _, _, ways = map(np.concatenate, zip(*held, strict=True))
        back = FORWARD * (ways & BACKWARD != 0) + BACKWARD * (ways & FORWARD != 0)
        pick(state, _neighbours(size, items, np.r_[a, b], np.r_[b, a], np.r_[ways, back]))
        return
    search, graph = Search(matcher, items), _neighbours(size, *np.empty((4, 0), np.int64))
    with matcher.work.bar("Choosing", len(items)) as advance:
        while (wanted := pick(state, graph)) >= 0:
            removed = state.removed[1 : state.removed[0] + 1][::-1]
            probes = removed if len(removed) else np.array([wanted])
            search.retire(probes)
            search.retire(items[tree[len(tree) // 2 + items] < 0])
            blocks, total = [], 0
            for probed, pairs in search.sweep(probes):
                blocks.append((probed, pairs.a, pairs.b, pairs.direction))
                if (total := total + len(pairs.a)) > MAX_HELD_PAIRS:
                    break
            probed, a, b, ways = map(np.concatenate, zip(*blocks, strict=True))
            graph = _neighbours(size, probed, a, b, ways)
            advance(len(probed))


def _neighbours(size: int, items: Ints, a: Ints, b: Ints, direction: Ints) -> Neighbours:
    """The edges from a to b, which are all that these items have."""
    order = np.argsort(a, kind="stable")
    begin, end = np.full((2, size), -1)
    begin[items], end[items] = (
        np.searchsorted(a[order], items, side) for side in ("left", "right")
    )
    return Neighbours(begin, end, (b << 2 | direction)[order].astype(np.int32))
