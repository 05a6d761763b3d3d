"""Find equal keys."""

import numpy as np

from twinsift.arrays import Hashes, Ints, Ints32
from twinsift.kernels.jit import kernel


@kernel
def _first_equal(keys: Hashes, table: Ints32, out: Ints) -> None:
    last = np.uint64(len(table) - 1)
    for at in range(len(keys)):
        slot = keys[at] & last
        while table[slot] and keys[table[slot] - 1] != keys[at]:
            slot = (slot + np.uint64(1)) & last
        if not table[slot]:
            table[slot] = at + 1
        out[at] = table[slot] - 1


def first_equal(keys: Hashes) -> Ints:
    """For each of these well-mixed keys, where it first occurs."""
    out = np.empty(len(keys), np.int64)
    _first_equal(keys, np.zeros(2 << len(keys).bit_length(), np.int32), out)
    return out
