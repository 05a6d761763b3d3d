"""MinHash signatures, folded into one key for each band.

Each row of a signature has a hash function of its own, so rows agree independently, each with the
chance of the two sets' Jaccard, however small the sets are.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Codes, Hashes, offsets_of
from twinsift.kernels.elements import Elements
from twinsift.kernels.jit import ODD, kernel, mix, step

_HALF = np.uint64(32)
_LANES = 32  # A signature is padded to whole vector registers.


@step
def _hash(key: np.uint64, factor: np.uint32) -> np.uint32:
    """Keys are well mixed already, so one product is enough to put them in another order."""
    return np.uint32(np.uint32(key) * factor + np.uint32(key >> _HALF))


@kernel
def _band_keys(
    sets: Elements, bands: int, rows: int, factors: Codes, lowest: Codes, out: Hashes
) -> None:
    n = 0
    for item in range(len(sets.offsets) - 1):
        first, last = sets.offsets[item], sets.offsets[item + 1] - 1
        if last < first:
            continue
        for k in range(len(lowest)):
            lowest[k] = 0xFFFFFFFF
        for at in range(first, last + 1, 4):
            a, b = sets.keys[at], sets.keys[min(at + 1, last)]
            c, d = sets.keys[min(at + 2, last)], sets.keys[min(at + 3, last)]
            for k in range(len(lowest)):
                f = factors[k]
                lowest[k] = min(lowest[k], _hash(a, f), _hash(b, f), _hash(c, f), _hash(d, f))
        for band in range(bands):
            key = np.uint64(band + 1)
            for k in range(band * rows, (band + 1) * rows):
                key = key * ODD + np.uint64(lowest[np.uint64(k)])
            out[n] = mix(key)
            n += 1


def band_keys(sets: Elements, bands: int, rows: int) -> Elements:
    """`bands` keys for each set that is not empty. Two are equal if all their rows are."""
    counters = np.arange(1, -(-bands * rows // _LANES) * _LANES + 1, dtype=np.uint64)
    factors = np.asarray(mix(counters * ODD)).astype(np.uint32) | np.uint32(1)  # type: ignore[arg-type]
    offsets = offsets_of(bands * (np.diff(sets.offsets) > 0))
    keys = np.empty(offsets[-1], np.uint64)
    _band_keys(sets, bands, rows, factors, np.empty_like(factors), keys)
    return Elements(offsets, keys)
