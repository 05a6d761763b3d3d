"""Count how often elements occur, to rule texts out early and to order the rest rarest first.

Counts live in a table of bytes, found by an element's fingerprint (the top half of its hash).
Elements may share a byte, which only overcounts: a count of 1 proves that an element occurs once.
Past 4 a byte holds a rough logarithm, and that is enough: the join is exact under any order.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Bytes, Codes, Flags, Hashes, Ints
from twinsift.kernels.elements import Elements
from twinsift.kernels.jit import kernel, signed, step
from twinsift.kernels.machine import prefetch

_LEVEL_BITS = np.uint64(5)
_HALF = np.uint64(32)
# A byte goes up when a random 32-bit number is below its entry here.
_CHANCES = np.array([2**32 >> max(0, level - 3) for level in range(31)] + [0], np.uint64)
_AHEAD = 64
_NONE = np.empty(0, np.uint8)
_INSERTION = 40  # Up to this many keys are sorted in the kernel, and more by NumPy.


def table(elements: int) -> Bytes:
    """Empty counts with room for so many elements."""
    return np.zeros(min(2 * elements + 64, 2**32 - 1), np.uint8)


@step
def _byte_of(fingerprint: np.uint64, counts: Bytes) -> np.uint64:
    return np.uint64(fingerprint) * np.uint64(len(counts)) >> _HALF


@kernel
def _sample(given: Elements, limit: int, offsets: Ints, prints: Codes) -> None:
    n, stretch = np.uint64(0), np.uint64(2**48 // max(limit, 1))
    for item in range(len(offsets) - 1):
        for at in range(given.offsets[item], given.offsets[item + 1]):
            fingerprint = given.keys[np.uint64(at)] >> _HALF
            prints[n] = fingerprint * stretch >> np.uint64(16)
            n += np.uint64(fingerprint < np.uint64(limit))
        offsets[item + 1] = n


def sample(given: Elements, share: float) -> tuple[Ints, Codes]:
    """The fingerprints of a share of the elements: the same ones in every item."""
    offsets, prints = np.zeros_like(given.offsets), np.empty(given.offsets[-1] + 1, np.uint32)
    _sample(given, int(share * 2**32), offsets, prints)
    return offsets, prints[: offsets[-1]].copy()


@kernel
def _count(prints: Codes, stride: int, counts: Bytes, lane: int, lanes: int, mine: Codes) -> None:
    low, high = len(counts) * lane // lanes, len(counts) * (lane + 1) // lanes
    random, room = np.uint64(len(prints)), (len(mine) - _AHEAD) * stride
    for start in range(0, len(prints), room):
        n = 0
        for at in range(start + stride - 1, min(start + room, len(prints)), stride):
            mine[np.uint64(n)] = byte = _byte_of(prints[np.uint64(at)], counts)
            n += signed(byte - np.uint64(low) < np.uint64(high - low))
        for at in range(n):
            prefetch(counts, mine[np.uint64(at + _AHEAD)])
            byte = mine[np.uint64(at)]
            random = random * np.uint64(6364136223846793005) + np.uint64(1)
            counts[byte] += random >> _HALF < _CHANCES[counts[byte]]


def count(found: Codes | Hashes, counts: Bytes, lane: int, lanes: int) -> None:
    """Count fingerprints or keys into one of `lanes` parts of the table, one for each thread."""
    mine = np.zeros(4096, np.uint32)
    _count(found.view(np.uint32), found.itemsize // 4, counts, lane, lanes, mine)


@kernel
def sift(offsets: Ints, prints: Codes, counts: Bytes, spare: Ints, alive: Flags) -> None:
    """An item stays alive unless more than its `spare` elements are seen to occur only once."""
    for item in range(len(alive)):
        once = 0
        for at in range(offsets[item], offsets[item + 1]):
            once += counts[_byte_of(prints[np.uint64(at)], counts)] == 1
        alive[item] = once <= spare[item]


@kernel
def _rank(offsets: Ints, keys: Hashes, counts: Bytes, levels: Bytes, stops: Ints) -> None:
    for item in range(len(stops)):
        first = stop = offsets[item]
        for at in range(first, offsets[item + 1]):
            prefetch(
                counts, _byte_of(keys[np.uint64(min(at + _AHEAD, len(keys) - 1))] >> _HALF, counts)
            )
            key = keys[np.uint64(at)]
            level = np.uint64(levels[at] if len(levels) else counts[_byte_of(key >> _HALF, counts)])
            keys[np.uint64(stop)] = level << np.uint64(64) - _LEVEL_BITS | key >> _LEVEL_BITS
            stop += level > 1
        stops[item] = stop
        for at in range(first + 1, stop if stop - first <= _INSERTION else 0):
            key, to = keys[at], at
            while to > first and keys[to - 1] > key:
                keys[to] = keys[to - 1]
                to -= 1
            keys[to] = key


@kernel
def _distinct(offsets: Ints, keys: Hashes, stops: Ints, stored: Ints) -> None:
    n = 0
    for item in range(len(stops)):
        start, before = n, np.uint64(0)
        for at in range(offsets[item], stops[item]):
            key = keys[np.uint64(n)] = keys[np.uint64(at)]
            n, before = n + (key != before), key
        stored[item] = n - start


def rank(given: Elements, counts: Bytes = _NONE, levels: Bytes = _NONE) -> tuple[Ints, Ints]:
    """In place, reduce each item to its distinct elements, rarest first, and close the gaps.

    Returns how many each has, and how many of those are stored: the ones that occur only once are
    left out, since no other item has them. The top five bits of a key become its rarity, so sorted
    keys are in one order that all items share. It comes from `counts`, or is given for each key.
    """
    offsets, keys = given
    stops, stored = np.empty((2, len(offsets) - 1), np.int64)
    _rank(offsets, keys, counts, levels, stops)
    large = stops - offsets[:-1] > _INSERTION
    for start, stop in zip(offsets[:-1][large].tolist(), stops[large].tolist(), strict=True):
        keys[start:stop].sort()
    _distinct(offsets, keys, stops, stored)
    return offsets[1:] - stops + stored, stored
