"""The exact join of sparse unit vectors: for some probes, every indexed one with a high cosine.

Columns are in order of rarity. A vector's *prefix* ends where what is left of it is shorter than
the threshold, so two that reach it share a column of both prefixes (Cauchy-Schwarz on the rest).
The same bound drops a candidate as soon as its sum so far and the two rests fall short.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Floats, Ints, Singles
from twinsift.kernels.jit import kernel
from twinsift.kernels.setjoin import Ranges
from twinsift.kernels.sparse import Rows, first_from, spread_out

# For rounding each term to 32 bits. Sums have 64, so that the error does not grow with a text.
SLACK = 1e-4


class Vectors(NamedTuple):
    """Unit vectors whose columns ascend."""

    rows: Rows
    rests: Singles
    """For each entry, the length of those after it in its row."""
    prefix_ends: Ints
    floor: float


class Index(NamedTuple):
    """Some vectors, ready to be found. They are known by their place in `items`."""

    items: Ints
    lists: Rows
    """For each column, the places whose prefix has it."""
    rests: Singles


@kernel
def _search(
    vectors: Vectors,
    index: Index,
    probes: Ints,
    after: Ints,
    ranges: Ranges,
    turn: Ints,
    budget: int,
    sums: Floats,
    spread: Singles,
    met: Ints,
    out: Ints,
) -> tuple[int, int]:
    rows, lists, found = vectors.rows, index.lists, 0
    for k in range(len(probes)):
        if found >= budget:
            return k, found
        if probes[k] < 0:
            continue
        n = 0
        for at in range(rows.offsets[probes[k]], vectors.prefix_ends[probes[k]]):
            posting, stop = lists.offsets[rows.columns[at]], lists.offsets[rows.columns[at] + 1]
            for span in range(ranges.offsets[k], ranges.offsets[k + 1]):
                first = first_from(lists.columns, posting, stop, ranges.low[span])
                for each in range(first, first_from(lists.columns, first, stop, ranges.high[span])):
                    place = np.uint64(lists.columns[np.uint64(each)])
                    total = sums[place] + rows.values[at] * lists.values[np.uint64(each)]
                    alive = (
                        total + vectors.rests[at] * index.rests[np.uint64(each)] >= vectors.floor
                    )
                    # One that falls short at its first column does so at every later one.
                    met[n] = place
                    n += alive & (sums[place] == 0)
                    sums[place] = total if alive else -2 * (sums[place] != 0)
        spread_out(rows, probes[k], 1, spread)
        for at in range(n):
            place, total = met[at], 0.0
            if sums[place] > 0 and turn[index.items[place]] > after[k]:
                member = index.items[place]
                for each in range(rows.offsets[member], rows.offsets[member + 1]):
                    total += spread[np.uint64(rows.columns[each])] * rows.values[each]
                out[found, 0], out[found, 1] = k, index.items[place]
                found += total >= vectors.floor
            sums[place] = 0
        spread_out(rows, probes[k], 0, spread)
    return len(probes), found


def search(
    vectors: Vectors,
    index: Index,
    probes: Ints,
    after: Ints,
    ranges: Ranges,
    turn: Ints,
    budget: int,
) -> tuple[int, Ints]:
    """As `setjoin.search`. The caller applies the exact threshold."""
    size, columns = len(index.items), len(index.lists.offsets)
    room = np.zeros(size), np.zeros(columns, np.float32), np.empty(size + 1, np.int64)
    out = np.empty((budget + size + 1, 2), np.int64)
    done, n = _search(vectors, index, probes, after, ranges, turn, budget, *room, out)
    return done, out[:n]
