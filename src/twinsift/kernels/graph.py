"""The sequential parts of grouping."""

from __future__ import annotations

from typing import NamedTuple

from twinsift.arrays import Ints, Ints32
from twinsift.kernels.jit import kernel, step
from twinsift.kernels.sparse import first_from

FORWARD, BACKWARD = 1, 2  # For a pair (a, b): a may stand for b; b may stand for a.


class Marks(NamedTuple):
    """The pairs that are marked "not duplicates", each both ways round, with `item` ascending."""

    item: Ints
    partner: Ints


@step
def _barred(marks: Marks, owner: Ints, item: int, kept: int) -> bool:
    """Whether the group of `kept` holds an item that this one is marked against."""
    at = first_from(marks.item, 0, len(marks.item), item)
    while at < len(marks.item) and marks.item[at] == item:
        if owner[marks.partner[at]] == kept:
            return True
        at += 1
    return False


@kernel
def claim(a: Ints, b: Ints, owner: Ints, marks: Marks) -> None:
    """Take the pairs in order: an `a` that nobody owns becomes the owner of an unowned `b`."""
    for k in range(len(a)):
        if owner[a[k]] == a[k] and owner[b[k]] == b[k] and not _barred(marks, owner, b[k], a[k]):
            owner[b[k]] = a[k]


@step
def _root(parent: Ints | Ints32, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@step
def _unite(a: Ints, b: Ints, parent: Ints | Ints32) -> None:
    for k in range(len(a)):
        x, y = _root(parent, a[k]), _root(parent, b[k])
        parent[max(x, y)] = min(x, y)


@kernel
def unite(a: Ints, b: Ints, parent: Ints) -> None:
    """Join the sets of each pair in a disjoint-set forest. A set's root is its lowest item."""
    _unite(a, b, parent)


@kernel
def unite_narrow(a: Ints, b: Ints, parent: Ints32) -> None:
    """Likewise in half the memory, for a forest of every row of a huge input."""
    _unite(a, b, parent)


class Neighbours(NamedTuple):
    """Item `i` has the edges `begin[i]` to `end[i]`, or `begin[i]` is -1: they are not at hand."""

    begin: Ints
    end: Ints
    edges: Ints32
    """The neighbour, shifted left by 2, and the direction from the item to it."""


class Greedy(NamedTuple):
    """The state of `pick`."""

    priority: Ints
    weight: Ints
    """What an item adds to the priority of a neighbour that may stand for it."""
    tree: Ints
    """A tournament. Item `i` is leaf `len(tree) // 2 + i`; a removed item's leaf holds -1."""
    owner: Ints
    removed: Ints
    """A stack of removed items whose neighbours still count them. Entry 0 is its height."""


@step
def _replay(state: Greedy, item: int) -> None:
    at = (len(state.tree) // 2 + item) // 2
    while at:
        left, right = state.tree[2 * at], state.tree[2 * at + 1]
        right_wins = left < 0 or (right >= 0 and state.priority[right] > state.priority[left])
        state.tree[at] = right if right_wins else left
        at //= 2


@step
def _remove(state: Greedy, item: int, owner: int) -> None:
    state.owner[item] = owner
    state.tree[len(state.tree) // 2 + item] = -1
    _replay(state, item)
    state.removed[0] += 1
    state.removed[state.removed[0]] = item


@kernel
def enter(state: Greedy, items: Ints) -> None:
    """Put items into the tournament."""
    for k in range(len(items)):
        state.tree[len(state.tree) // 2 + items[k]] = items[k]
        _replay(state, items[k])


@kernel
def pick(state: Greedy, graph: Neighbours, marks: Marks) -> int:
    """Keep the item of highest priority (the first, on a tie) and remove its neighbours; repeat.

    Returns -1 when no item is left, or an item whose edges it needs before it can go on.
    """
    leaves = len(state.tree) // 2
    while state.tree[1] >= 0:
        keeping = state.removed[0] == 0
        item = state.tree[1] if keeping else state.removed[state.removed[0]]
        if graph.begin[item] < 0:
            return int(item)
        if keeping:
            _remove(state, item, item)
        else:
            state.removed[0] -= 1
        for at in range(graph.begin[item], graph.end[item]):
            other = graph.edges[at] >> 2
            if state.tree[leaves + other] < 0:
                continue
            if (
                keeping
                and graph.edges[at] & FORWARD
                and not _barred(marks, state.owner, other, item)
            ):
                _remove(state, other, item)
            elif not keeping and graph.edges[at] & BACKWARD:
                state.priority[other] -= state.weight[item]
                _replay(state, other)
    return -1
