"""Count how often elements occur, to rule texts out early and to order the rest rarest first.

Counts live in a table of bytes, found by an element's fingerprint (the top half of its hash).
Elements may share a byte, which only overcounts: a count of 1 proves that an element occurs once.
Past 4 a byte holds a rough logarithm, and that is enough: the join is exact under any order.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Bytes, Codes, Flags, Hashes, Ints
from twinsift.kernels.elements import Elements
from twinsift.kernels.jit import kernel, step

_LEVELS = 32
_LEVEL_SHIFT = np.uint64(59)
_HALF = np.uint64(32)
# A byte goes up when a random 32-bit number is below its entry here.
_CHANCES = np.array([2**32 >> max(0, level - 3) for level in range(_LEVELS - 1)] + [0], np.uint64)


def fingerprints(keys: Hashes) -> Codes:
    """The top half of each key."""
    halves = keys.view(np.uint32)
    return halves[1::2].copy() if np.little_endian else halves[::2].copy()


@step
def _byte_of(fingerprint: np.uint64, size: int) -> np.uint64:
    return fingerprint * np.uint64(size) >> _HALF


@kernel
def count(offsets: Ints, prints: Codes, alive: Flags, counts: Bytes, low: int, high: int) -> None:
    """Count the living items' elements into `counts[low:high]`, which one thread owns.

    The last byte of that part is no element's own: it takes those of the other parts.
    """
    random = np.uint64(len(prints))
    spare, width = np.uint64(high - 1), np.uint64(high - 1 - low)
    for item in range(len(alive)):
        if alive[item]:
            for at in range(offsets[item], offsets[item + 1]):
                byte = _byte_of(np.uint64(prints[np.uint64(at)]), len(counts))
                random = random * np.uint64(6364136223846793005) + np.uint64(1)
                if byte - np.uint64(low) <= width:
                    counts[byte] += random >> _HALF < _CHANCES[counts[byte]]


@kernel
def sift(offsets: Ints, prints: Codes, alive: Flags, counts: Bytes, share: float) -> None:
    """Rule out each item in which less than `share` of the elements, or none, occur elsewhere."""
    for item in range(len(alive)):
        if alive[item]:
            at, stop = offsets[item], offsets[item + 1]
            spare = stop - at - max(1, int(np.ceil(share * (stop - at) - 1e-6)))
            while at < stop and spare >= 0:
                spare -= counts[_byte_of(np.uint64(prints[np.uint64(at)]), len(counts))] == 1
                at += 1
            alive[item] = spare >= 0


@step
def _bucket(key: np.uint64, starts: Ints) -> int:
    """Hashes are uniform within a level, so this is close to the key's place in sorted order."""
    level = np.int64(key >> _LEVEL_SHIFT)
    fraction = key << np.uint64(5) >> _HALF
    return starts[level] + np.int64(_byte_of(fraction, starts[level + 1] - starts[level]))


@kernel
def _rank(
    given: Elements, counts: Bytes, out: Elements, sizes: Ints, starts: Ints, places: Ints
) -> None:
    keys, ranked = given.keys, out.keys
    n = 0
    for item in range(len(sizes)):
        first = stop = given.offsets[item]
        for at in range(first, given.offsets[item + 1]):
            key = keys[np.uint64(at)]
            level = counts[_byte_of(key >> _HALF, len(counts))]
            keys[np.uint64(stop)] = np.uint64(level) << _LEVEL_SHIFT | key >> np.uint64(5)
            stop += level > 1
        shared = stop - first
        if shared > 16:
            for level in range(_LEVELS + 1):
                starts[level] = 0
            for at in range(first, stop):
                starts[np.int64(keys[at] >> _LEVEL_SHIFT) + 1] += 1
                places[at - first + 1] = 0
            for level in range(_LEVELS):
                starts[level + 1] += starts[level]
            for at in range(first, stop):
                places[_bucket(keys[at], starts) + 1] += 1
            places[0] = n
            for bucket in range(shared):
                places[bucket + 1] += places[bucket]
            for at in range(first, stop):
                bucket = _bucket(keys[at], starts)
                ranked[places[bucket]] = keys[at]
                places[bucket] += 1
        else:
            for at in range(shared):
                ranked[n + at] = keys[first + at]
        for at in range(n + 1, n + shared):
            key, to = ranked[at], at
            while to > n and ranked[to - 1] > key:
                ranked[to] = ranked[to - 1]
                to -= 1
            ranked[to] = key
        start = n
        for at in range(start, start + shared):
            ranked[n] = ranked[at]
            n += n == start or ranked[n] != ranked[n - 1]
        out.offsets[item + 1] = n
        sizes[item] = given.offsets[item + 1] - stop + n - start


def rank(given: Elements, counts: Bytes) -> tuple[Elements, Ints]:
    """Each item's distinct elements, rarest first, and how many there are. Overwrites `given`.

    Elements that occur once are counted in the size but left out: no other item has them. The top
    five bits of a key become its rarity, so sorted keys are in one order that all items share.
    """
    total = given.offsets[-1]
    out = Elements(np.zeros_like(given.offsets), np.empty(total, np.uint64))
    sizes = np.empty(len(given.offsets) - 1, np.int64)
    _rank(given, counts, out, sizes, np.empty(_LEVELS + 1, np.int64), np.empty(total + 1, np.int64))
    return Elements(out.offsets, out.keys[: out.offsets[-1]]), sizes


def sift_rounds(parts, share, run, threads):
    for room in (2, 4):
        living = sum(int(np.diff(offsets)[alive].sum()) for offsets, _, alive in parts)
        counts = np.zeros(min(room * living + 64, 2**32 - 1), np.uint8)
        edges = np.linspace(0, len(counts), threads + 1).astype(int).tolist()

        def tally(k):
            for part in parts:
                count(*part, counts, edges[k], edges[k + 1])

        run(tally, range(threads))
        run(lambda part: sift(*part, counts, share), parts)
    return counts
