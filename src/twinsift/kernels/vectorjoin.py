"""The exact join of unit vectors: for some probes, every indexed vector with a high cosine.

Each vector has a short *bound*: its first few principal components, then the length of the rest.
The dot product of two bounds is never below the cosine (Cauchy-Schwarz on the rest). So bounds
screen all pairs, a tile of registers at a time, and the few survivors are multiplied in full.
Bounds are 16-bit integers, of which a processor multiplies twice as many at once as of floats.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import int32, int64, uint64
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from twinsift.arrays import Flags, Hashes, Ints, Matrix
from twinsift.kernels.jit import kernel
from twinsift.kernels.machine import lowest_bit
from twinsift.kernels.setjoin import Ranges

# A tile is as many sums as the registers hold: ROWS probes by the LANES vectors of one panel.
ROWS = 6
LANES = 64 if binding.get_host_cpu_features().get("avx512f") else 16
GROUP = 16 * ROWS  # So many probes pass over a panel while it is in the nearest cache.

_SLACK = 1e-4  # For rounding in 32 bits. The caller applies the exact threshold.
_SCALE = 1 << 14
_SAMPLE = 2000
_WIDTHS = (16, 24, 32, 40, 48, 64, 80, 96, 128, 192)
_SURVIVOR_COST = 60  # A product in full takes about this many times as long a dimension as a tile.

Bounds = NDArray[np.int32]
"""Each entry is two neighbouring dimensions, as 16-bit integers."""
Bound = Callable[[Matrix], Matrix]


class Vectors(NamedTuple):
    """Unit vectors, and their bounds."""

    full: Matrix
    floor: float
    bounds: Bounds
    bound_floor: int


class Index(NamedTuple):
    """Some vectors, ready to be found. They are known by their place in `members`."""

    members: Ints
    items: Ints
    """What the caller calls each member."""
    panels: Bounds
    """The members' bounds, by panel, dimension and lane."""


def make_vectors(full: Matrix, threshold: float, bound: Bound | None = None) -> Vectors:
    """Add the bounds, rounded to integers. Vectors that are to meet must have one `bound`."""
    floor = threshold - _SLACK
    exact = (bound or best_bound(full, threshold))(full)
    width = exact.shape[1]
    rounded = np.zeros((len(full), width + width % 2), np.int16)
    rounded[:, :width] = np.rint(exact * _SCALE)
    # Rounding moves each of two vectors by at most half the root of the width.
    least = floor * _SCALE**2 - _SCALE * np.sqrt(width) - width
    return Vectors(full, floor, rounded.view(np.int32), int(least))


def best_bound(full: Matrix, threshold: float) -> Bound:
    """The bound that makes a search among such vectors cheapest. It may be the vector itself."""
    dimensions = full.shape[1]
    if len(full) < _SAMPLE or dimensions <= 2 * _WIDTHS[0]:
        return np.asarray
    sample = full[:: len(full) // _SAMPLE].astype(np.float64)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1].astype(np.float32)

    def bounds(vectors: Matrix, width: int) -> Matrix:
        head = vectors @ np.ascontiguousarray(axes[:, : width - 1])
        rest = 1 + _SLACK / 10 - np.einsum("ij,ij->i", head, head)
        return np.column_stack([head, np.sqrt(np.maximum(rest, 0))])

    def cost(width: int) -> float:
        trial = bounds(full[1 :: 2 * len(full) // _SAMPLE], width)
        survivors = np.mean(trial[::2] @ trial[1::2].T >= threshold - _SLACK)
        return width + float(survivors) * _SURVIVOR_COST * dimensions

    width = min((width for width in _WIDTHS if width < dimensions), key=cost)
    return partial(bounds, width=width) if cost(width) < dimensions else np.asarray


def make_index(vectors: Vectors, members: Ints, items: Ints) -> Index:
    """Index these vectors, in this order."""
    padded = np.resize(members, -(-len(members) // LANES) * LANES).reshape(-1, LANES)
    return Index(members, items, np.ascontiguousarray(vectors.bounds[padded].transpose(0, 2, 1)))


def _tile(_: Any, rows: Any, first: Any, panels: Any, panel: Any, floor: Any, masks: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, panels, masks = (
            context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 2, 5)
        )
        number, vector = ir.IntType(64), ir.VectorType(ir.IntType(32), LANES)
        width = cgutils.unpack_tuple(builder, rows.shape)[1]
        lanes = builder.bitcast(panels.data, vector.as_pointer())
        lanes = builder.gep(lanes, [builder.mul(args[3], width)])
        starts = [builder.mul(builder.add(args[1], number(row)), width) for row in range(ROWS)]
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))

        def paired_product(a: Any, b: Any) -> Any:
            """LLVM knows this pattern as one instruction."""
            products = builder.mul(
                *(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b))
            )
            even, odd = (vector(list(range(k, 2 * LANES, 2))) for k in (0, 1))
            return builder.add(
                *(builder.shuffle_vector(products, products, m) for m in (even, odd))
            )

        def spread(value: Any) -> Any:
            one = builder.insert_element(vector(None), value, number(0))
            return builder.shuffle_vector(one, one, vector(None))

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(ROWS)]
        with cgutils.for_range(builder, width) as loop:
            column = builder.load(builder.gep(lanes, [loop.index]), align=4)
            for start, total in zip(starts, sums, strict=True):
                value = builder.load(builder.gep(rows.data, [builder.add(start, loop.index)]))
                builder.store(
                    builder.add(builder.load(total), paired_product(spread(value), column)), total
                )
        found = number(0)
        for row, total in enumerate(sums):
            high = builder.icmp_signed(">=", builder.load(total), spread(args[4]))
            mask = builder.zext(builder.bitcast(high, ir.IntType(LANES)), number)
            builder.store(mask, builder.gep(masks.data, [number(row)]))
            found = builder.or_(found, mask)
        return found

    return uint64(rows, int64, panels, int64, int32, masks), build


tile: Callable[[Bounds, int, Bounds, int, int, Hashes], np.uint64] = intrinsic(_tile)
"""For `ROWS` rows, a bit for each lane of a panel whose product reaches the floor."""


@register_jitable(fastmath=True, _nrt=False)  # type: ignore[untyped-decorator]
def _dot(full: Matrix, x: int, y: int) -> np.float32:
    total = np.float32(0)
    for k in range(full.shape[1]):
        total += full[x, k] * full[y, k]
    return total


@kernel
def _search(
    vectors: Vectors,
    index: Index,
    probes: Ints,
    rows: Bounds,
    wanted: Flags,
    after: Ints,
    turn: Ints,
    met: Flags,
    masks: Hashes,
    out: Ints,
) -> int:
    n = 0
    for panel in range(len(wanted)):
        for first in range(0, len(rows), ROWS):
            any_wanted = False
            for p in range(first, first + ROWS):
                any_wanted |= wanted[panel, p]
            if not any_wanted or not tile(
                rows, first, index.panels, panel, vectors.bound_floor, masks
            ):
                continue
            for p in range(first, first + ROWS):
                mask = masks[p - first] * np.uint64(wanted[panel, p])
                while mask:
                    place, mask = panel * LANES + lowest_bit(mask), mask & (mask - np.uint64(1))
                    if place >= len(index.items) or turn[index.items[place]] <= after[p]:
                        continue
                    x, y = probes[p], index.members[place]
                    if (len(met) and met[x] and met[y]) or _dot(vectors.full, x, y) < vectors.floor:
                        continue
                    if len(met):
                        met[x] = met[y] = True
                    elif n == len(out):
                        return -1
                    else:
                        out[n, 0], out[n, 1] = p, index.items[place]
                        n += 1
    return n


@kernel
def _want(ranges: Ranges, start: int, after: Ints, latest: Ints, wanted: Flags) -> None:
    """Mark the panels in which each probe of a group has something to look for."""
    for p in range(len(after)):
        for r in range(ranges.offsets[start + p], ranges.offsets[start + p + 1]):
            for panel in range(ranges.low[r] // LANES, (ranges.high[r] - 1) // LANES + 1):
                wanted[panel, p] = latest[panel] > after[p]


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
    """Like `setjoin.search`. Given `met`, it flags each pair's vectors there and lists none."""
    latest = np.resize(turn[index.items], (len(index.panels), LANES)).max(axis=1, initial=-1)
    after = np.where(probes < 0, len(turn), after)
    met = np.empty(0, np.bool_) if met is None else met
    out, masks = np.empty((budget + len(index.items), 2), np.int64), np.empty(ROWS, np.uint64)
    done, n, group = 0, 0, GROUP
    while done < len(probes) and n < budget and len(latest):
        part = slice(done, done + group)
        padded = np.resize(probes[part], -(-len(probes[part]) // ROWS) * ROWS)
        wanted = np.zeros((len(latest), len(padded)), np.bool_)
        _want(ranges, done, after[part], latest, wanted)
        rows = vectors.bounds[padded]
        found = _search(
            vectors, index, padded, rows, wanted, after[part], turn, met, masks, out[n:]
        )
        if found < 0:  # There is always room for the pairs of one probe.
            group = max(1, group // 4)
            continue
        out[n : n + found, 0] += done
        done, n = min(done + group, len(probes)), n + found
    return done if len(latest) else len(probes), out[:n]
