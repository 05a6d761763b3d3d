"""Names for the array types that pass between stages, and idioms for ragged arrays."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Codes = NDArray[np.uint32]
Matrix = NDArray[np.float32]
Singles = NDArray[np.float32]


def offsets_of(sizes: Ints) -> Ints:
    """Where each run starts when runs of these sizes lie end to end, and then the total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def batches(sizes: Ints, target: int) -> list[slice]:
    """Consecutive slices that each hold about `target` in all, and at least one entry."""
    if not len(sizes):
        return []
    offsets = offsets_of(sizes)
    cuts = np.searchsorted(offsets, np.arange(target, offsets[-1], target))
    edges = sorted({0, *cuts.tolist(), len(sizes)})
    return [slice(start, stop) for start, stop in pairwise(edges)]


def runs(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every number in each of these ranges, after the number of its range."""
    which = np.repeat(np.arange(len(starts)), stops - starts)
    return which, np.arange(len(which)) + (starts - offsets_of(stops - starts)[:-1])[which]


def flattened(parent: Ints) -> Ints:
    """Each node's root, in a forest whose roots are their own parents."""
    while (parent != (grandparent := parent[parent])).any():
        parent = grandparent
    return parent
