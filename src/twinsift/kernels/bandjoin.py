"""The approximate join of sets: the pairs that share a band key and overlap enough.

A set's band keys are themselves a set, of which a partner needs only one. So `setjoin` indexes
them whole, and what that index finds is checked against the real sets. Where a crowd of near misses
fills a probe's bands, its prefix is often the shorter way, so the two are tried in turn. That way
also finds pairs that share no band, which the caller rules out with `share`.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Hashes, Ints, Ints32
from twinsift.kernels.jit import kernel
from twinsift.kernels.setjoin import Index, Ranges, Sets, _by_prefix, _overlap, make_sets

_FIRST_LIMIT = 1024  # Of postings that a probe reads before it tries the other index.


def make_bands(offsets: Ints, keys: Hashes, sizes: Ints) -> Sets:
    """Ranked band keys, as sets that match if they have any in common."""
    return make_sets(offsets, keys, sizes, 0.0, 0.0)


@kernel
def _share(bands: Sets, a: Ints, b: Ints, out: Flags) -> None:
    for k in range(len(a)):
        i, i_end = bands.offsets[a[k]], bands.offsets[a[k] + 1]
        j, j_end = bands.offsets[b[k]], bands.offsets[b[k] + 1]
        while i < i_end and j < j_end and bands.keys[i] != bands.keys[j]:
            lower = bands.keys[i] < bands.keys[j]
            i, j = i + lower, j + 1 - lower
        out[k] = i < i_end and j < j_end


def share(bands: Sets, a: Ints, b: Ints) -> Flags:
    """Whether each pair of sets has a band key in common."""
    out = np.empty(len(a), np.bool_)
    _share(bands, a, b, out)
    return out


@kernel
def _search(
    sets: Sets,
    bands: Sets,
    by_band: Index,
    by_prefix: Index,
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
        tries, count, finished = 0, 0, False
        while not finished:
            keys, index = (sets, by_prefix) if tries % 2 else (bands, by_band)
            limit, tries = _FIRST_LIMIT << 3 * (tries // 2), tries + 1
            count, finished = _by_prefix(keys, index, x, ranges, p, limit, seen, found)
            for k in range(count):
                seen[found[k]] = False
        for k in range(count):
            item = by_band.items[found[k]]
            if turn[item] > after[p]:
                out[n, 0], out[n, 1] = p, item
                n += _overlap(sets, x, by_band.members[found[k]]) > 0
    return len(probes), n


def search(
    sets: Sets,
    bands: Sets,
    by_band: Index,
    by_prefix: Index,
    probes: Ints,
    after: Ints,
    ranges: Ranges,
    turn: Ints,
    budget: int,
) -> tuple[int, Ints]:
    """Like `setjoin.search`, with `bands` and `sets` numbered and indexed alike."""
    size = len(by_band.members)
    seen, found = np.zeros(size, np.bool_), np.empty(size + 1, np.int32)
    out = np.empty((budget + size + 1, 2), np.int64)
    done, n = _search(
        sets, bands, by_band, by_prefix, probes, after, ranges, turn, budget, seen, found, out
    )
    return done, out[:n]
