"""The keep rules `fewest` and `most`, which choose by the number of neighbours."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from twinsift.arrays import Ints
from twinsift.group.connected import components
from twinsift.group.walk import walk
from twinsift.kernels.graph import BACKWARD, FORWARD, Greedy, Neighbours, enter, pick
from twinsift.match.matcher import Matcher, Pairs
from twinsift.match.search import Search

MAX_HELD_PAIRS = 2_000_000  # Past this, neighbours are searched for again when they are needed.


def neighbour_counts(matcher: Matcher, items: Ints, copies: Ints) -> Ints:
    """How many items each may stand for, copies included."""
    search = matcher.search(items)
    return _counts(
        (pairs for _, pairs in search.sweep(search.order, "Counting neighbours")), copies
    )


def _counts(blocks: Iterable[Pairs], copies: Ints) -> Ints:
    counts = copies - 1
    for pairs in blocks:
        np.add.at(counts, pairs.a, copies[pairs.b] * (pairs.direction & FORWARD != 0))
        np.add.at(counts, pairs.b, copies[pairs.a] * (pairs.direction & BACKWARD != 0))
    return counts


def by_neighbours(matcher: Matcher, items: Ints, copies: Ints, sign: int, owner: Ints) -> None:
    """Keep the item with the most neighbours (the fewest, for a sign of -1), until none is left."""
    if not len(items):
        return
    size = len(owner)
    probed, pairs = _some_pairs(matcher.search(items), items, "Comparing")
    if len(probed) == len(items):
        state = _start(items, sign * _counts([pairs], copies), sign * copies, owner)
        a, b, _, _, ways = pairs
        back = FORWARD * (ways & BACKWARD != 0) + BACKWARD * (ways & FORWARD != 0)
        graph = _neighbours(size, items, np.r_[a, b], np.r_[b, a], np.r_[ways, back])
        pick(state, graph, matcher.marks)
        return

    first = components(matcher.search(items))
    large = np.bincount(first)[first[items]] ** 2 > MAX_HELD_PAIRS
    if large.any() and not large.all():  # The slow way is only for the components that need it.
        for part in (items[~large], items[large]):
            by_neighbours(matcher, part, copies, sign, owner)
        return
    if sign > 0:
        items = _settle_stars(matcher, items, first, owner)
    state = _start(items, sign * neighbour_counts(matcher, items, copies), sign * copies, owner)
    search, graph = matcher.search(items), _neighbours(size, *np.empty((4, 0), np.int64))
    with matcher.work.bar("Choosing", len(items)) as advance:
        while (wanted := pick(state, graph, matcher.marks)) >= 0:
            removed = state.removed[1 : state.removed[0] + 1][::-1]
            probes = removed if len(removed) else np.array([wanted])
            search.retire(probes)
            probed, pairs = _some_pairs(search, probes)
            graph = _neighbours(size, probed, pairs.a, pairs.b, pairs.direction)
            advance(len(probed))


def _some_pairs(search: Search, probes: Ints, label: str | None = None) -> tuple[Ints, Pairs]:
    """As many of the probes as memory allows, and all their pairs."""
    probed, found, total = [], [], 0
    for block, pairs in search.sweep(probes, label):
        probed.append(block)
        found.append(pairs)
        if (total := total + len(pairs.a)) > MAX_HELD_PAIRS:
            break
    return np.concatenate(probed), Pairs._make(map(np.concatenate, zip(*found, strict=True)))


def _settle_stars(matcher: Matcher, items: Ints, first: Ints, owner: Ints) -> Ints:
    """Settle each component whose first item stands for all of it, and return the other items.

    Nothing can have more neighbours than that item, so a template's pairs need not be counted.
    """
    walked = owner.copy()
    walk(matcher.search(items), items, walked, skip_retired=True)
    unsettled = np.isin(first[items], first[items[walked[items] != first[items]]])
    owner[items[~unsettled]] = first[items[~unsettled]]
    return items[unsettled]


def _start(items: Ints, priority: Ints, weight: Ints, owner: Ints) -> Greedy:
    tree = np.full(2 << len(owner).bit_length(), -1)
    state = Greedy(priority, weight, tree, owner, np.zeros(len(owner) + 1, np.int64))
    enter(state, items)
    return state


def _neighbours(size: int, items: Ints, a: Ints, b: Ints, direction: Ints) -> Neighbours:
    """The edges from a to b, which are all that these items have."""
    order = np.argsort(a * size + b)
    begin, end = np.full((2, size), -1)
    begin[items], end[items] = (
        np.searchsorted(a[order], items, side) for side in ("left", "right")
    )
    return Neighbours(begin, end, (b << 2 | direction)[order].astype(np.int32))
