"""The exact join of sets: for some probes, every indexed set whose overlap could be enough.

Sets of sizes n and m must share `alpha * (n + m) + beta * min(n, m)` elements. With the elements of
all sets in one order, the first that a matching pair shares lies within the *short prefix* of the
smaller set (enough for a partner of its own size) and within the *long prefix* of the larger
(enough for any partner). So short prefixes meet both kinds, and the rest of a long prefix meets
only short ones. Where prefixes rule out little, a scan of small bitmaps takes their place.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twinsift.arrays import Flags, Hashes, Ints, Ints32
from twinsift.kernels.jit import kernel, signed, step
from twinsift.kernels.machine import popcount, prefetch

EPSILON = 1e-6  # Bounds err towards more candidates; the caller applies the exact threshold.
_SCAN_WORDS = 4
_SCAN_BLOCK = 256
_POSTING_COST = 6  # One posting takes about as long as scanning this many bitmaps.
_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


class Sets(NamedTuple):
    """Set `s` has `sizes[s]` elements. Those that another set may have are ranked in `keys`."""

    offsets: Ints
    keys: Hashes
    sizes: Ints
    bitmaps: Hashes
    """Each key flips one bit of its set's row, so differing bits undercount differing keys."""
    alpha: float
    beta: float


class Index(NamedTuple):
    """Some sets, ready to be found. They are known by their place in `members`."""

    members: Ints
    items: Ints
    """What the caller calls each member."""
    starts: Ints
    postings: Hashes
    """Each list ascends. A posting is a place, and then 32 bits of the key to tell keys apart."""
    scan_bitmaps: Hashes
    scan_slack: NDArray[np.float32]


class Ranges(NamedTuple):
    """Probe `p` may match the places `low[r]` to `high[r]`, for each of its ranges `r`."""

    offsets: Ints
    low: Ints
    high: Ints


@step
def _needed(sets: Sets, n: int, m: int) -> int:
    return max(1, int(np.ceil(sets.alpha * (n + m) + sets.beta * min(n, m) - EPSILON)))


@step
def _prefix_ends(sets: Sets, member: int) -> tuple[int, int]:
    """Where the short and the long prefix end in `keys`."""
    n, end = sets.sizes[member], sets.offsets[member + 1]
    least = max(1, int(np.ceil(sets.alpha / (1 - sets.alpha) * n - EPSILON)))
    return end - _needed(sets, n, n) + 1, end - least + 1


@kernel
def _all_prefix_ends(sets: Sets, short: Ints, long: Ints) -> None:
    for member in range(len(short)):
        short[member], long[member] = _prefix_ends(sets, member)


def prefix_ends(sets: Sets) -> tuple[Ints, Ints]:
    """Where each set's short and long prefix end. That may be before the set's keys start."""
    short, long = np.empty((2, len(sets.sizes)), np.int64)
    _all_prefix_ends(sets, short, long)
    return short, long


@step
def _list_of(key: np.uint64, starts: Ints) -> int:
    """The list of the key's short prefixes. That of its long ones comes next."""
    return 2 * signed((key >> np.uint64(27) & _LOW) * np.uint64(len(starts) // 2) >> _HALF)


@kernel
def flip_bits(offsets: Ints, keys: Hashes, bitmaps: Hashes) -> None:
    """Fill in `Sets.bitmaps`."""
    last = np.uint64(bitmaps.shape[1] - 1)
    for member in range(len(offsets) - 1):
        for at in range(offsets[member], offsets[member + 1]):
            key = keys[np.uint64(at)]
            bitmaps[member, key >> np.uint64(6) & last] ^= np.uint64(1) << (key & np.uint64(63))


def make_sets(offsets: Ints, keys: Hashes, sizes: Ints, alpha: float, beta: float) -> Sets:
    """Add bitmaps, with about two bits for each key of an average set."""
    words = max(_SCAN_WORDS, 1 << (len(keys) // max(1, len(sizes)) // 32).bit_length())
    bitmaps = np.zeros((len(sizes), words), np.uint64)
    flip_bits(offsets, keys, bitmaps)
    return Sets(offsets, keys, sizes, bitmaps, alpha, beta)


@kernel
def _post(sets: Sets, members: Ints, starts: Ints, postings: Hashes, fill: bool) -> None:
    """Count each list's postings, or fill the lists backwards from their ends."""
    for place in range(len(members) - 1, -1, -1):
        short, long = _prefix_ends(sets, members[place])
        for at in range(sets.offsets[members[place]], long):
            which = _list_of(sets.keys[at], starts) + (at >= short)
            starts[which] += -1 if fill else 1
            if fill:
                postings[starts[which]] = np.uint64(place) << _HALF | sets.keys[at] & _LOW


def make_index(sets: Sets, members: Ints, items: Ints) -> Index:
    """Index these sets, in this order."""
    stored, sizes = np.diff(sets.offsets)[members], sets.sizes[members]
    expected = np.maximum(0, stored + 1 - sets.alpha / (1 - sets.alpha) * sizes).sum()
    starts = np.zeros(2 * int(expected // 4) + 3, np.int64)
    _post(sets, members, starts, np.empty(0, np.uint64), False)
    postings = np.empty(np.cumsum(starts, out=starts)[-1], np.uint64)
    _post(sets, members, starts, postings, True)
    folds = sets.bitmaps.reshape(len(sets.sizes), sets.bitmaps.shape[1] // _SCAN_WORDS, _SCAN_WORDS)
    folded = np.ascontiguousarray(np.bitwise_xor.reduce(folds, axis=1)[members].T)
    slack = (stored - (2 * sets.alpha) * sizes).astype(np.float32)
    return Index(members, items, starts, postings, folded, slack)


@step
def _seek(ascending: Hashes, low: int, high: int, wanted: np.uint64) -> int:
    """The first entry in `low:high` that is not below the wanted one."""
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@step
def _overlap(sets: Sets, x: int, y: int) -> int:
    """How many elements two sets share, or 0 as soon as that cannot be enough."""
    needed = _needed(sets, sets.sizes[x], sets.sizes[y])
    i, x_end, j, y_end = sets.offsets[x], sets.offsets[x + 1], sets.offsets[y], sets.offsets[y + 1]
    differing = 0
    for word in range(sets.bitmaps.shape[1]):
        differing += popcount(sets.bitmaps[x, word] ^ sets.bitmaps[y, word])
    if x_end - i + y_end - j - differing < 2 * needed:
        return 0
    if x_end - i > y_end - j:
        i, x_end, j, y_end = j, y_end, i, x_end
    shared, stride = 0, (y_end - j) // (x_end - i + 1)
    while i < x_end and j < y_end:
        mine, theirs = sets.keys[np.uint64(i)], sets.keys[np.uint64(j)]
        if mine == theirs:
            shared, i, j = shared + 1, i + 1, j + 1
        elif shared + min(x_end - i, y_end - j) < needed:
            return 0
        elif (
            stride > 16 and theirs < mine
        ):  # An excerpt is looked up in a book, not merged with it.
            j = _seek(sets.keys, j, y_end, mine)
        else:
            i, j = i + (mine < theirs), j + (theirs < mine)
    return shared if shared >= needed else 0


@kernel
def _overlaps(sets: Sets, a: Ints, b: Ints, out: Ints) -> None:
    for k in range(len(a)):
        out[k] = _overlap(sets, a[k], b[k])


def overlaps(sets: Sets, a: Ints, b: Ints) -> Ints:
    """The overlap of each pair of sets. It may be given as 0 where it is not enough."""
    out = np.empty(len(a), np.int64)
    _overlaps(sets, a, b, out)
    return out


@step
def _by_prefix(
    sets: Sets, index: Index, x: int, ranges: Ranges, p: int, limit: int, seen: Flags, found: Ints32
) -> tuple[int, bool]:
    """Collect the places that share a prefix key with set `x`, unless that reads over `limit`."""
    n = 0
    short, long = _prefix_ends(sets, x)
    for at in range(sets.offsets[x], long):
        # Both look-ups miss the cache, so they are started a few keys ahead.
        prefetch(index.starts, np.uint64(_list_of(sets.keys[min(at + 16, long - 1)], index.starts)))
        coming = _list_of(sets.keys[min(at + 8, long - 1)], index.starts)
        prefetch(index.postings, np.uint64(index.starts[coming]))
        tag, first = sets.keys[at] & _LOW, _list_of(sets.keys[at], index.starts)
        for which in range(first, first + 1 + (at < short)):
            for r in range(ranges.offsets[p], ranges.offsets[p + 1]):
                low, high = index.starts[which], index.starts[which + 1]
                if ranges.high[r] - ranges.low[r] < len(seen):
                    low = _seek(index.postings, low, high, np.uint64(ranges.low[r]) << _HALF)
                    high = _seek(index.postings, low, high, np.uint64(ranges.high[r]) << _HALF)
                limit -= high - low
                if limit < 0:
                    return n, False
                for k in range(low, high):
                    posting = index.postings[np.uint64(k)]
                    place = posting >> _HALF
                    if posting & _LOW == tag and not seen[place]:
                        seen[place], found[n] = True, place
                        n += 1
    return n, True


@step
def _by_scan(
    sets: Sets, index: Index, x: int, slack: float, ranges: Ranges, p: int, found: Ints32
) -> int:
    """Collect the places whose bitmaps are close enough to that of set `x`."""
    a = b = c = d = np.uint64(0)
    for word in range(0, sets.bitmaps.shape[1], _SCAN_WORDS):
        a, b = a ^ sets.bitmaps[x, word], b ^ sets.bitmaps[x, word + 1]
        c, d = c ^ sets.bitmaps[x, word + 2], d ^ sets.bitmaps[x, word + 3]
    bitmaps, allowed, n = index.scan_bitmaps, np.float32(slack + 0.5), 0
    for r in range(ranges.offsets[p], ranges.offsets[p + 1]):
        for start in range(ranges.low[r], ranges.high[r], _SCAN_BLOCK):
            # The first round only counts, so that it is vectorised. Few blocks need the second.
            for collect in (False, True):
                hits = 0
                for k in range(min(_SCAN_BLOCK, ranges.high[r] - start)):
                    y = np.uint64(start + k)
                    bits = popcount(bitmaps[0, y] ^ a) + popcount(bitmaps[1, y] ^ b)
                    bits += popcount(bitmaps[2, y] ^ c) + popcount(bitmaps[3, y] ^ d)
                    close = np.float32(np.int32(bits)) <= allowed + index.scan_slack[y]
                    hits += close
                    if collect:
                        found[n] = y
                        n += close
                if not hits:
                    break
    return n


@kernel
def _search(
    sets: Sets,
    index: Index,
    probes: Ints,
    after: Ints,
    ranges: Ranges,
    turn: Ints,
    budget: int,
    seen: Flags,
    found: Ints32,
    out: Ints,
) -> tuple[int, int]:
    n = 0
    for p in range(len(probes)):
        if n >= budget:
            return p, n
        x = probes[p]
        if x < 0:
            continue
        slack = sets.offsets[x + 1] - sets.offsets[x] - 2 * sets.alpha * sets.sizes[x]
        limit = 1 << 62
        if not sets.beta and slack < 12 * _SCAN_WORDS:  # Otherwise the bitmaps rule nothing out.
            limit = 0
            for r in range(ranges.offsets[p], ranges.offsets[p + 1]):
                limit += (ranges.high[r] - ranges.low[r]) // _POSTING_COST
        candidates, finished = _by_prefix(sets, index, x, ranges, p, limit, seen, found)
        for k in range(candidates):
            seen[found[k]] = False
        if not finished:
            candidates = _by_scan(sets, index, x, slack, ranges, p, found)
        for k in range(candidates):
            item = index.items[found[k]]
            if turn[item] > after[p]:
                out[n, 0], out[n, 1] = p, item
                n += _overlap(sets, x, index.members[found[k]]) > 0
    return len(probes), n


def search(
    sets: Sets, index: Index, probes: Ints, after: Ints, ranges: Ranges, turn: Ints, budget: int
) -> tuple[int, Ints]:
    """Find each probe's partners among the items whose `turn` is later than the probe's `after`.

    A probe is a set's number, or -1 for none. The search stops once it has `budget` pairs. It
    returns how many probes it finished, and a row for each pair: position in `probes`, and item.
    """
    size = len(index.members)
    seen, found = np.zeros(size, np.bool_), np.empty(size + 1, np.int32)
    out = np.empty((budget + size + 1, 2), np.int64)
    done, n = _search(sets, index, probes, after, ranges, turn, budget, seen, found, out)
    return done, out[:n]
