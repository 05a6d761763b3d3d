"""Which items a probe could match at all, as a few ranges of one sort key.

An index sorted by that key skips the rest unread: other `within` values, distant times, the wrong
side of a reference set, and the members of a template that are certain to conflict.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from twinsift.arrays import Hashes, Ints, offsets_of, runs
from twinsift.kernels.setjoin import Ranges

_CROWD = 32  # A slot is worth sorting by once it tells an item from this many others.


@dataclass(frozen=True)
class Reach:
    """The key is an item's block, then its variant: its time, or its value in one chosen slot."""

    block: Ints
    visible: Ints
    """For each block, the blocks that its items may match, padded with -1."""
    variant: Ints
    variants: int = 1
    spans: Ranges | None = None
    """For each item, the variants that it may match. None means all."""

    @staticmethod
    def of_blocks(part: Ints, cell: Ints, reference: Ints, cross_only: bool) -> Reach:
        """Items meet within a part and in the same or the next cell of time. References do not."""
        cells = np.unique(cell, return_inverse=True)
        # Close the gaps between cells, but not so far that strangers become neighbours.
        place = np.cumsum(np.minimum(np.diff(cells[0], prepend=cells[0][:1]), 2))[cells[1]] + 1
        code = (part * (place.max(initial=0) + 2) + place) * 2 + reference
        codes, block = np.unique(code, return_inverse=True)
        steps = (0,) if len(cells[0]) == 1 else (-2, 0, 2)
        wanted = (codes // 2 * 2)[:, None] + [step + side for step in steps for side in (0, 1)]
        visible = np.minimum(np.searchsorted(codes, wanted), len(codes) - 1)
        same_side = wanted % 2 == codes[:, None] % 2
        visible[(codes[visible] != wanted) | (same_side & (cross_only | (wanted % 2 == 1)))] = -1
        return Reach(block, visible, np.zeros_like(block))

    @staticmethod
    def unlimited(size: int) -> Reach:
        """Every item may match every other."""
        return Reach(np.zeros(size, np.int64), np.zeros((1, 1), np.int64), np.zeros(size, np.int64))

    def timed(self, time: Ints, window: int) -> Reach:
        """Also keep apart the items of neighbouring cells that are too far apart."""
        times, variant = np.unique(time, return_inverse=True)
        low, high = (
            np.searchsorted(times, times - window),
            np.searchsorted(times, times + window, "right"),
        )
        spans = Ranges(np.arange(len(time) + 1), low[variant], high[variant])
        return replace(self, variant=variant, variants=len(times), spans=spans)

    def split(self, owners: Ints, slots: Hashes, values: Hashes) -> Reach:
        """Keep apart items with different values in a slot. Owners and their slots ascend."""
        filled = _about_how_many(slots) - _about_how_many(slots ^ values)
        # Each item is filed under the slot that tells it from the most others.
        order = np.flatnonzero(filled >= _CROWD)
        order = order[np.lexsort((-filled[order], owners[order]))]
        chosen = np.zeros(len(owners), np.bool_)
        chosen[order[np.diff(owners[order], prepend=-1) != 0]] = True
        used = np.flatnonzero(np.isin(slots, np.unique(slots[chosen])))
        owners, chosen = owners[used], chosen[used]
        slot, value = (np.unique(keys[used], return_inverse=True)[1] for keys in (slots, values))
        codes, own = np.unique(slot * len(used) + value, return_inverse=True)
        low, high = (np.searchsorted(codes, (slot + k) * len(used)) for k in (0, 1))
        variant = np.zeros_like(self.block)
        variant[owners[chosen]] = own[chosen] + 1
        # An item reaches everything but the other values of each of its slots.
        offsets = offsets_of(2 * np.bincount(owners, minlength=len(variant)) + 1)
        spans = Ranges(
            offsets, np.zeros(offsets[-1], np.int64), np.full(offsets[-1], len(codes) + 1)
        )
        at = 2 * np.arange(len(used)) + owners
        spans.high[at], spans.low[at + 1] = low + 1, own + 1
        spans.high[at + 1], spans.low[at + 2] = own + 2, high + 1
        return replace(self, variant=variant, variants=len(codes) + 1, spans=spans)

    def keys(self, items: Ints) -> Ints:
        """What to sort an index by."""
        return self.block[items] * self.variants + self.variant[items]

    def ranges(self, probes: Ints, keys: Ints) -> Ranges:
        """The places that each probe may match in an index with these ascending keys."""
        blocks = self.visible[self.block[probes]]
        probe, column = np.nonzero(blocks >= 0)
        low = blocks[probe, column] * self.variants
        high = low + self.variants
        if self.spans is not None:
            items = probes[probe]
            which, span = runs(self.spans.offsets[items], self.spans.offsets[items + 1])
            probe, base = probe[which], low[which]
            low, high = base + self.spans.low[span], base + self.spans.high[span]
        low, high = np.searchsorted(keys, low), np.searchsorted(keys, high)
        some = low < high
        counts = np.bincount(probe[some], minlength=len(probes))
        return Ranges(offsets_of(counts), low[some], high[some])


def _about_how_many(keys: Hashes) -> Ints:
    """For each key, how often it occurs. A rough count only makes for a worse choice of slot."""
    bins = (keys % np.uint64(2 * len(keys) + 1)).astype(np.int64)
    return np.bincount(bins)[bins]
