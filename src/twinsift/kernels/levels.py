"""How common elements are, from exact counts, so that all machines put them in one order."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Bytes, Hashes
from twinsift.kernels.jit import ODD, kernel, signed, step
from twinsift.kernels.machine import bit_length, prefetch

SPARE_BITS = np.uint64(16)
"""An element is known by the rest of its key. An entry is such a key, with a number in these."""
_NUMBER = np.uint64(0xFFFF)
_AHEAD, _TOP_LEVEL = 32, 31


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
def _add_up(entries: Hashes) -> int:
    n, times = 0, np.uint64(0)
    for at in range(len(entries)):
        entry = entries[at]
        times += entry & _NUMBER
        if at + 1 == len(entries) or (entries[at + 1] ^ entry) >> SPARE_BITS:
            level = min(signed(times), 2 + bit_length(times), _TOP_LEVEL)
            entries[n] = entry & ~_NUMBER | np.uint64(level)
            n, times = n + (level > 1), np.uint64(0)
    return n


def repeated(entries: Hashes) -> Hashes:
    """Use up entries of counts, and give the levels of the elements that occur twice in all."""
    entries.sort()
    return entries[: _add_up(entries)].copy()


@kernel
def _enter(entries: Hashes, table: Hashes) -> None:
    for at in range(len(entries)):
        table[_seek(entries[at], table)] = entries[at]


def table_of(entries: Hashes) -> Hashes:
    """For `look_up`."""
    table = np.zeros(2 << len(entries).bit_length(), np.uint64)
    _enter(np.require(entries, requirements="W"), table)
    return table


@kernel
def _look_up(table: Hashes, keys: Hashes, out: Bytes) -> None:
    for at in range(len(keys)):
        prefetch(table, _slot_of(keys[min(at + _AHEAD, len(keys) - 1)], table))
        out[at] = max(table[_seek(keys[at], table)] & _NUMBER, np.uint64(1))


def look_up(table: Hashes, keys: Hashes) -> Bytes:
    """Each key's level. It is 1 for a key that has no entry."""
    out = np.empty(len(keys), np.uint8)
    _look_up(table, keys, out)
    return out
