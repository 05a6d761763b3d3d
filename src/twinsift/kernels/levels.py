"""Look up how common elements are, in a table that is exact, so that all machines agree on it."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Bytes, Hashes
from twinsift.kernels.jit import ODD, kernel, step
from twinsift.kernels.machine import prefetch

SPARE_BITS = np.uint64(16)
"""An element is known by the rest of its key. An entry is such a key, with its level in these."""
_AHEAD = 32


@step
def _slot_of(key: np.uint64, table: Hashes) -> np.uint64:
    return (key >> SPARE_BITS) * ODD >> np.uint64(32) & np.uint64(len(table) - 1)


@step
def _seek(key: np.uint64, table: Hashes) -> np.uint64:
    slot = _slot_of(key, table)
    while table[slot] and (table[slot] ^ key) >> SPARE_BITS:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@kernel
def _look_up(entries: Hashes, table: Hashes, keys: Hashes, out: Bytes) -> None:
    for at in range(len(entries)):
        table[_seek(entries[at], table)] = entries[at]
    for at in range(len(keys)):
        prefetch(table, _slot_of(keys[min(at + _AHEAD, len(keys) - 1)], table))
        out[at] = max(table[_seek(keys[at], table)] & np.uint64(255), np.uint64(1))


def look_up(entries: Hashes, keys: Hashes) -> Bytes:
    """Each key's level. It is 1 for a key that has no entry."""
    table, out = np.zeros(2 << len(entries).bit_length(), np.uint64), np.empty(len(keys), np.uint8)
    _look_up(np.require(entries, requirements="W"), table, keys, out)
    return out
