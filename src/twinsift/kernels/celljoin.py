"""The join of `vectorjoin`, kept to the pairs of vectors that are listed in one cell.

The index holds a vector once for each of its cells, cell after cell. A pair that shares several
cells is reported only in the first.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Flags, Hashes, Ints, Ints32, offsets_of, runs
from twinsift.kernels import vectorjoin
from twinsift.kernels.jit import kernel, step
from twinsift.kernels.machine import lowest_bit
from twinsift.kernels.setjoin import Ranges
from twinsift.kernels.vectorjoin import GROUP, LANES, ROWS, Bounds, Vectors, _dot, tile

_NEVER = 1 << 62


class Index(NamedTuple):
    """Some vectors, ready to be found in their cells."""

    cells: Ints32
    """The cells of every vector, indexed or not. Each row ascends."""
    starts: Ints
    """Where each cell's listings start."""
    places: Ints32
    """Each listing's place among the members. They ascend within a cell."""
    members: Ints
    items: Ints
    panels: Bounds
    """The listings' bounds, by panel, dimension and lane."""


class _Visits(NamedTuple):
    """A probe visits each of its cells once for each of its ranges. They are sorted by cell."""

    cell: Ints32
    probe: Ints
    low: Ints
    high: Ints


def make_index(vectors: Vectors, cells: Ints32, members: Ints, items: Ints) -> Index:
    """Index these vectors, in this order."""
    listed = cells[members].ravel()
    places = (_by_cell(listed) // cells.shape[1]).astype(np.int32)
    starts = offsets_of(np.bincount(listed, minlength=cells.max(initial=0) + 1))
    panels = np.empty((-(-len(places) // LANES), vectors.bounds.shape[1], LANES), np.int32)
    for first in range(0, len(panels), 256):  # In parts, so that no second copy of it is held.
        part = members[places[first * LANES : (first + 256) * LANES]]
        panels[first : first + 256] = vectorjoin.make_index(vectors, part, part).panels
    return Index(cells, starts, places, members, items, panels)


def _by_cell(cells: Ints32) -> Ints:
    return np.argsort(cells.astype(np.uint16), kind="stable")  # At 16 bits, a radix sort.


@step
def _listing(index: Index, cell: int, place: int) -> int:
    """The cell's first listing that is not before this place."""
    low, high = index.starts[cell], index.starts[cell + 1]
    if place == 0 or place == len(index.members):
        return high if place else low
    while low < high:
        middle = (low + high) >> 1
        if index.places[middle] < place:
            low = middle + 1
        else:
            high = middle
    return low


@step
def _first_shared(cells: Ints32, x: int, y: int) -> int:
    """The first cell of two vectors that are known to share one."""
    i = j = 0
    while cells[x, i] != cells[y, j]:
        lower = cells[x, i] < cells[y, j]
        i, j = i + lower, j + 1 - lower
    return cells[x, i]


@step
def _latest(index: Index, turns: Ints32, low: int, high: int, enough: int) -> int:
    """The latest turn among some listings, or any that is later than enough."""
    latest = -1
    for at in range(low, high):
        latest = max(latest, turns[np.uint32(index.places[np.uint64(at)])])
        if latest > enough:
            break
    return latest


@kernel
def _search(
    vectors: Vectors,
    index: Index,
    visits: _Visits,
    probes: Ints,
    after: Ints,
    turns: Ints32,
    met: Flags,
    rows: Bounds,
    masks: Hashes,
    out: Ints,
) -> int:
    n = stop = 0
    while stop < len(visits.cell):
        start, cell, low, high, last = stop, visits.cell[stop], _NEVER, 0, -1
        while stop < min(len(visits.cell), start + GROUP) and visits.cell[stop] == cell:
            visits.low[stop] = _listing(index, cell, visits.low[stop])
            visits.high[stop] = _listing(index, cell, visits.high[stop])
            low, high = min(low, visits.low[stop]), max(high, visits.high[stop])
            last = max(last, after[visits.probe[stop]])
            for k in range(rows.shape[1]):
                rows[stop - start, k] = vectors.bounds[probes[visits.probe[stop]], k]
            stop += 1
        for panel in range(low // LANES, (high + LANES - 1) // LANES):
            left, right = max(low, panel * LANES), min(high, (panel + 1) * LANES)
            latest = _latest(index, turns, left, right, last)
            for first in range(start, stop, ROWS):
                wanted = False
                for v in range(first, min(first + ROWS, stop)):
                    overlaps = visits.low[v] < right and visits.high[v] > left
                    wanted |= overlaps and latest > after[visits.probe[v]]
                if not wanted or not tile(
                    rows, first - start, index.panels, panel, vectors.bound_floor, masks
                ):
                    continue
                for v in range(first, min(first + ROWS, stop)):
                    mask, p = masks[v - first], visits.probe[v]
                    while mask:
                        at, mask = panel * LANES + lowest_bit(mask), mask & (mask - np.uint64(1))
                        if not visits.low[v] <= at < visits.high[v]:
                            continue
                        place = index.places[at]
                        x, y = probes[p], index.members[place]
                        if (
                            turns[place] <= after[p]
                            or (len(met) and met[x] and met[y])
                            or _first_shared(index.cells, x, y) != cell
                            or _dot(vectors.full, x, y) < vectors.floor
                        ):
                            continue
                        if len(met):
                            met[x] = met[y] = True
                        elif n == len(out):
                            return -1
                        else:
                            out[n, 0], out[n, 1] = p, index.items[place]
                            n += 1
    return n


def _visits(cells: Ints32, probes: Ints, ranges: Ranges, part: Ints) -> _Visits:
    part = part[probes[part] >= 0]
    which, span = runs(ranges.offsets[part], ranges.offsets[part + 1])
    listed = cells[probes[part[which]]].ravel()
    order = _by_cell(listed)
    visit = order // cells.shape[1]
    return _Visits(
        listed[order], part[which[visit]], ranges.low[span[visit]], ranges.high[span[visit]]
    )


def search(
    vectors: Vectors,
    index: Index,
    probes: Ints,
    after: Ints,
    ranges: Ranges,
    turn: Ints,
    budget: int,
    met: Flags | None = None,
) -> tuple[int, Ints]:
    """Like `vectorjoin.search`. It is quickest with many probes, since they then share cells."""
    met = np.empty(0, np.bool_) if met is None else met
    out, masks = np.empty((budget + len(index.items), 2), np.int64), np.empty(ROWS, np.uint64)
    rows, done = np.zeros((GROUP, vectors.bounds.shape[1]), np.int32), len(probes)
    turns = turn[index.items].astype(np.int32)
    while True:
        visits = _visits(index.cells, probes, ranges, np.arange(done))
        n = _search(vectors, index, visits, probes, after, turns, met, rows, masks, out)
        if n >= 0:
            return done, out[:n]
        done = max(1, done // 8)  # There is always room for the pairs of one probe.
