"""An index of sets that grows, and gives every set whose overlap with a probe could be enough.

A set that must share k of its elements with any partner cannot do so with only k - 1 of them, so
any k - 1 may go unlisted. It lists those that the fewest others have, and a probe looks up all of
its own. No order of the elements has to be agreed on, or ever rebuilt.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Codes, Flags, Hashes, Ints, Ints32
from twinsift.kernels.elements import Elements
from twinsift.kernels.jit import kernel, step
from twinsift.kernels.machine import popcount, prefetch
from twinsift.kernels.setjoin import EPSILON

WORDS, WIDE_WORDS = 4, 16
_HALF = np.uint64(32)
_AHEAD = 16
_FOUND = -(2**30)  # No count of hits climbs back from here.


class Table(NamedTuple):
    """Chains of entries. Entry 0 ends every chain, and the number of buckets is a power of two."""

    heads: Codes
    lengths: Bytes
    entries: Codes
    """Rows of a tag (half of a key), a set, and the next entry."""


class Sketches(NamedTuple):
    """What is kept of each set."""

    sizes: Ints32
    unlisted: Ints32
    bitmaps: Hashes
    """As in `setjoin.Sets`."""


@step
def _bucket(table: Table, key: np.uint64) -> np.uint64:
    return key >> _HALF & np.uint64(len(table.heads) - 1)


@step
def _link(table: Table, entry: int) -> None:
    bucket = table.entries[entry, 0] & np.uint64(len(table.heads) - 1)
    table.entries[entry, 2], table.heads[bucket] = table.heads[bucket], entry
    table.lengths[bucket] += table.lengths[bucket] < 255


@kernel
def relink(table: Table, used: int) -> None:
    """Fill empty buckets from the entries."""
    for entry in range(1, used):
        _link(table, entry)


@kernel
def post(table: Table, used: int, sets: Elements, listed: Ints, first: int, seen: Bytes) -> None:
    """Add so many elements of each set, numbering from `first` those that have any to add."""
    for k in range(len(listed)):
        start, stop, left, level = sets.offsets[k], sets.offsets[k + 1], listed[k], 0
        for at in range(start, stop if left else start):
            coming = _bucket(table, sets.keys[min(at + _AHEAD, len(sets.keys) - 1)])
            prefetch(table.lengths, coming)
            prefetch(table.heads, coming)
            seen[at] = table.lengths[_bucket(table, sets.keys[at])]
        while left:
            above = 255
            for at in range(start, stop):
                if seen[at] == level and left:
                    table.entries[used, 0], table.entries[used, 1] = sets.keys[at] >> _HALF, first
                    _link(table, used)
                    used, left = used + 1, left - 1
                elif seen[at] > level:
                    above = min(above, seen[at])
            level = above
        first += listed[k] > 0


@kernel
def find(
    table: Table,
    known: Sketches,
    probes: Elements,
    bitmaps: Hashes,
    alpha: float,
    beta: float,
    hits: Ints32,
    met: Ints32,
    out: Ints32,
) -> int:
    """List the sets that may match any probe, and say how many. `hits` is zeros, before and after.

    `alpha` and `beta` are those of `setjoin`. Where both are 0, a set need only be hit as often as
    minus its `unlisted`.
    """
    found = 0
    for k in range(len(probes.offsets) - 1):
        n, count = probes.offsets[k + 1] - probes.offsets[k], 0
        for at in range(probes.offsets[k], probes.offsets[k + 1]):
            coming = probes.keys[min(at + _AHEAD, len(probes.keys) - 1)]
            prefetch(table.heads, _bucket(table, coming))
            entry = table.heads[_bucket(table, probes.keys[at])]
            while entry:
                if table.entries[entry, 0] == probes.keys[at] >> _HALF:
                    met[count] = member = table.entries[entry, 1]
                    count += hits[member] == 0
                    hits[member] += hits[member] >= 0
                entry = table.entries[entry, 2]
        for at in range(count):
            member = met[at]
            m, differing = known.sizes[member], 0
            needed = np.ceil(alpha * (n + m) + beta * min(n, m) - EPSILON)
            for word in range(WORDS):
                differing += popcount(bitmaps[k, word] ^ known.bitmaps[member, word])
            may = needed <= min(
                hits[member] + known.unlisted[member], n, m, (n + m - differing) // 2
            )
            out[found], hits[member] = member, _FOUND * may
            found += may
    for at in range(found):
        hits[out[at]] = 0
    return found


@kernel
def scan(
    sizes: Ints32, bitmaps: Hashes, own_sizes: Ints, own: Hashes, alpha: float, near: Flags
) -> None:
    """Flag the sets whose wide bitmaps are close enough to any probe's, with no index at all."""
    for member in range(len(near)):
        m = sizes[member]
        for k in range(len(own_sizes)):
            n = own_sizes[k]
            needed = alpha * (n + m) - EPSILON
            if needed <= min(n, m):
                differing = 0
                for word in range(WIDE_WORDS):
                    differing += popcount(own[k, word] ^ bitmaps[member, word])
                if n + m - differing >= 2 * needed:
                    near[member] = True
                    break
